// Either stores the results that read shared memory, or gives them a copy to read: the smaller.
#include "plan/sharing.h"

#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "graph/exposure.h"
#include "graph/make.h"
#include "plan/evaluate.h"

namespace plait::plan {
namespace {

using graph::Edge;
using graph::Kind;
using graph::Node;
using graph::NodeRef;

// The uses of `base` and of its views. Those by anything but a view are reads.
std::vector<const Edge*> uses_through_views(const Node& base) {
  std::vector<const Edge*> uses;
  auto add_uses = [&](const Node& node) {
    for (const Edge* use = node.first_use(); use != nullptr; use = use->next) uses.push_back(use);
  };
  add_uses(base);
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows
  for (std::size_t i = 0; i < uses.size(); ++i) {
    if (uses[i]->reader->kind == Kind::view) add_uses(*uses[i]->reader);
  }
  return uses;
}

// What copying all that `reads` read would take, without overflow.
double bytes_to_copy(const std::vector<const Edge*>& reads) {
  double bytes = 0;
  std::unordered_set<const Node*> seen;
  for (const Edge* read : reads) {
    const Node& window = *read->input;
    if (!seen.insert(&window).second) continue;
    std::int64_t count = window.kind == Kind::view ? window.layout().distinct_count() : window.size;
    bytes += static_cast<double>(count) * static_cast<double>(itemsize(window.dtype));
  }
  return bytes;
}

// The nearest named results of `reads`, if together they take no more than `allowance`. All pending
// work leads to a name, so storing them ends the reads.
std::optional<std::vector<Node*>> named_results(const std::vector<const Edge*>& reads,
                                                double allowance) {
  std::vector<Node*> named;
  std::vector<const Edge*> stack = reads;
  std::unordered_set<const Node*> seen;
  while (!stack.empty()) {
    Node* node = stack.back()->reader;
    stack.pop_back();
    if (!seen.insert(node).second) continue;
    if (node->handle_count() > 0) {
      allowance -= static_cast<double>(node->bytes());
      if (allowance < 0) return std::nullopt;
      named.push_back(node);
      continue;
    }
    for (const Edge* use = node->first_use(); use != nullptr; use = use->next) stack.push_back(use);
  }
  return named;
}

}  // namespace

void finish_reading(const Node& shared) {
  std::vector<const Edge*> reads = uses_through_views(shared);
  std::erase_if(reads, [](const Edge* use) { return use->reader->kind == Kind::view; });
  if (reads.empty()) return;
  if (auto results = named_results(reads, bytes_to_copy(reads))) return store(*results);

  std::unordered_map<const Node*, NodeRef> copies;
  for (const Edge* read : reads) {
    if (!copies.contains(read->input)) copies.emplace(read->input, stored_copy(*read->input));
  }
  for (const Edge* read : reads) read->reader->redirect(*read, *copies.at(read->input));
}

void finish_reading_exposed(const std::function<bool(const Node&)>& is_wanted) {
  // Handles, since finishing the reads of one node may free another.
  std::vector<NodeRef> exposed;
  for (Node* node : graph::Exposure::nodes()) {
    if (node->use_count() > 0 && is_wanted(*node)) exposed.emplace_back(node);
  }
  for (const NodeRef& node : exposed) finish_reading(*node);
}

NodeRef stored_copy(Node& node) {
  NodeRef distinct(&node);
  if (node.kind == Kind::view) {
    graph::Layout layout = node.layout();
    for (std::size_t axis = 0; axis < layout.shape.size(); ++axis) {
      if (layout.strides[axis] == 0) layout.shape[axis] = 1;
    }
    distinct = graph::view(NodeRef(&node.input(0)), layout);
  }
  NodeRef copy = graph::map(ir::Op::copy, node.dtype, {&distinct, 1});
  Node* root = copy.get();
  store({&root, 1});

  graph::Layout repeated = graph::Layout::row_major(copy->shape);
  for (std::size_t axis = 0; axis < repeated.shape.size(); ++axis) {
    if (repeated.shape[axis] == 1) repeated.strides[axis] = 0;
  }
  repeated.shape = node.shape;
  return graph::view(copy, repeated);
}

bool has_several_names(const Node& base) {
  std::size_t names = base.handle_count();
  for (const Edge* use : uses_through_views(base)) {
    if (use->reader->kind == Kind::view) names += use->reader->handle_count();
  }
  return names > 1;
}

}  // namespace plait::plan
