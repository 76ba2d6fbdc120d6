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

constexpr std::size_t kTypicalNodes = 16;

void add_attributes(KeyWriter& key, const Node& node) {
  switch (node.kind) {
    case Kind::stored: key.add(graph::has_foreign_bools(node)); break;
    case Kind::map:
      key.add(node.op, node.function != nullptr);
      if (node.function) key.add(node.function->digest.low, node.function->digest.high);
      for (std::size_t i = 0; may_be_activation(node) && i < node.input_count(); ++i) {
        key.add(node.input(i).kind == Kind::constant && node.input(i).bits == 0);
      }
      break;
    case Kind::reduce: {
      node.reducer->add_to(key);
      key.add(node.reduced_axes, node.result, node.serial);
      for (std::size_t i = 0; i < node.input_count(); ++i) {
        key.add(is_seed(node, node.input(i)) ? node.input(i).bits : ~Bits{0});
      }
      break;
    }
    case Kind::primitive:
      node.primitive->add_to(key);
      key.add(node.result);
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
  entries_.reserve(kTypicalNodes);
  for (Node* root : roots) {
    if (root->mark < 0) stack.push_back({root, 0});
    while (!stack.empty()) {
      Node& node = *stack.back().node;
      if (stack.back().next_input < node.input_count()) {
        Node& input = node.input(stack.back().next_input++);
        if (input.mark < 0) stack.push_back({&input, 0});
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
  Entry entry{.node = &node, .inputs = {}, .earlier_siblings = earlier_siblings};
  for (std::size_t i = 0; i < node.input_count(); ++i) entry.inputs.push_back(node.input(i).mark);
  entries_.push_back(entry);
  node.mark = size() - 1;
  node.update_estimates();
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
    key.add(node.kind, node.dtype,
            entry.root | external << 1 | entry.carried << 2 | entry.reused << 3 |
                entry.earlier_siblings << 4);
    key.add_list(node.shape);
    key.add_list(entry.inputs);
    add_attributes(key, node);
  }
  return key.digest();
}

}  // namespace plait::plan
