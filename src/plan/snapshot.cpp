// Walks pending work without recursion, and keys it.
#include "plan/snapshot.h"

#include "graph/exposure.h"
#include "graph/siblings.h"
#include "plan/epilogues.h"
#include "plan/step.h"

namespace plait::plan {
namespace {

using graph::Kind;
using graph::Node;

constexpr std::size_t kTypicalNodes = 64;

// Fields of up to 8 bits each, as one word. Every call of a function hashes its nodes.
template <class... Fields>
std::uint64_t packed(Fields... fields) {
  static_assert(sizeof...(Fields) <= 8 && ((sizeof(Fields) == 1) && ...));
  std::uint64_t word = 0;
  ((word = word << 8 | static_cast<std::uint8_t>(fields)), ...);
  return word;
}

std::uint64_t paired(std::size_t high, std::size_t low) { return std::uint64_t{high} << 32 | low; }

// A bit for each input of what may be a ReLU that is 0.
std::uint8_t zeros_of(const Node& node) {
  std::uint8_t zeros = 0;
  for (std::size_t i = may_be_activation(node) ? node.input_count() : 0; i-- > 0;) {
    if (node.input(i).kind == Kind::constant && node.input(i).bits == 0) zeros |= 1U << i;
  }
  return zeros;
}

void add_attributes(KeyWriter& key, const Snapshot::Entry& entry) {
  const Node& node = *entry.node;
  switch (node.kind) {
    case Kind::stored: key.add(graph::has_foreign_bools(node)); break;
    case Kind::map:
      key.add(packed(node.op, node.function != nullptr, zeros_of(node)));
      if (node.function) key.add(node.function->digest.low, node.function->digest.high);
      break;
    case Kind::reduce: {
      node.reducer->add_to(key);
      key.add(node.reduced_axes, node.result, node.serial, entry.earlier_siblings);
      for (std::size_t i = 0; i < node.input_count(); ++i) {
        key.add(is_seed(node, node.input(i)) ? node.input(i).bits : ~Bits{0});
      }
      break;
    }
    case Kind::primitive:
      node.primitive->add_to(key);
      key.add(node.result, entry.earlier_siblings);
      break;
    case Kind::view:
    case Kind::gather:
    case Kind::scatter:
      key.add_list(node.strides);
      key.add(has_runtime_offset(node) ? node.offset % Address::kSlotAlignment : node.offset,
              node.update);
      for (const graph::IndexAxis& index : node.indexed) {
        key.add(index.extent, index.stride, index.bounds, index.from_end, index.axis,
                reinterpret_cast<std::uintptr_t>(index.function),
                reinterpret_cast<std::uintptr_t>(index.wording));
      }
      break;
    default: break;
  }
}

}  // namespace

bool has_runtime_offset(const Node& node) {
  return node.kind == Kind::scatter || node.input(0).kind == Kind::stored;
}

bool is_seed(const Node& reader, const Node& input) {
  return reader.input_count() > 1 && input.kind == Kind::constant &&
         (input.bits == 0 || input.bits == bits_from_integer(input.dtype, 1));
}

Snapshot::Snapshot(std::span<Node* const> roots) {
  auto clear_marks = [&] {
    for (Entry& entry : entries_) entry.node->mark = -1;
  };
  try {
    collect(roots);
  } catch (...) {
    clear_marks();
    throw;
  }
  clear_marks();
  find_references();
}

void Snapshot::collect(std::span<Node* const> roots) {
  struct Visit {
    Node* node;
    std::size_t next_input;
  };
  SmallVector<Visit, kTypicalNodes> stack;
  entries_.reserve(roots.empty() ? 0 : 2 * std::size_t{roots[0]->depth} + 1);  // That of a chain.
  for (Node* root : roots) {
    if (root->mark < 0) stack.push_back({root, 0});
    while (!stack.empty()) {
      Node& node = *stack.back().node;
      if (stack.back().next_input < node.input_count()) {
        Node& input = node.input(stack.back().next_input++);
        if (input.mark >= 0) continue;
        input.input_count() == 0 ? append(input, 0) : stack.push_back({&input, 0});
        continue;
      }
      stack.pop_back();
      append(node, 0);
      if (node.kind != Kind::primitive && (node.kind != Kind::reduce || node.serial)) continue;
      int earlier = 0;
      for (Node* sibling : graph::siblings_of(node)) append(*sibling, ++earlier);
    }
    entries_[root->mark].root = true;
  }
}

void Snapshot::append(Node& node, int earlier_siblings) {
  Entry& entry = entries_.emplace_back();
  entry.node = &node;
  entry.earlier_siblings = earlier_siblings;
  for (std::size_t i = 0; i < node.input_count(); ++i) entry.inputs.push_back(node.input(i).mark);
  node.mark = size() - 1;
  if (node.input_count() > 0) node.update_estimates();
}

void Snapshot::find_references() {
  for (int i = size(); i-- > 0;) {
    Entry& entry = entries_[i];
    const Node& node = *entry.node;
    entry.external = node.handle_count() > 0 || node.use_count() > entry.uses;
    entry.named = entry.named || entry.external;
    for (int input : entry.inputs) ++entries_[input].uses;
    if (node.kind == Kind::view && entry.named) entries_[entry.inputs[0]].named = true;
  }
  SmallVector<bool, kTypicalNodes> repeats(entries_.size(), false);
  for (int i = 0; i < size(); ++i) {
    Entry& entry = entries_[i];
    Kind kind = entry.node->kind;
    if (entry.inputs.empty() || entry.node->ends_step()) continue;
    for (int input : entry.inputs) repeats[i] = repeats[i] || repeats[input];
    if (kind == Kind::view) continue;
    entry.carried = entry.named && repeats[i];
    entry.reused = entry.named && entry.node->was_computed;
    repeats[i] = !entry.named && (repeats[i] || entry.node->was_computed);
  }
}

Digest Snapshot::key() const {
  static auto* const kWriter = new KeyWriter;  // Reused under the engine lock.
  KeyWriter& key = *kWriter;
  key.clear();
  for (const Entry& entry : entries_) {
    const Node& node = *entry.node;
    bool external = entry.external && !entry.inputs.empty();
    auto flags = static_cast<std::uint8_t>(entry.root | external << 1 | entry.carried << 2 |
                                           entry.reused << 3);
    auto rank = static_cast<std::uint8_t>(node.shape.size());
    std::size_t count = entry.inputs.size();
    key.add(paired(packed(node.kind, node.dtype, flags, rank), count));
    // A map has the shape of its inputs.
    for (int axis = 0; node.kind != Kind::map && axis < rank; ++axis) key.add(node.shape[axis]);
    for (std::size_t i = 0; i < count; i += 2) {
      key.add(paired(entry.inputs[i], i + 1 < count ? entry.inputs[i + 1] : 0));
    }
    add_attributes(key, entry);
  }
  return key.digest();
}

}  // namespace plait::plan
