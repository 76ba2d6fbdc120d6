// Frees an array of its pending readers, so that a write can reuse its buffer.
#include "plan/write.h"

#include <unordered_set>
#include <utility>
#include <vector>

#include "core/counters.h"
#include "core/engine_lock.h"
#include "graph/make.h"
#include "plan/evaluate.h"

namespace plait::plan {
namespace {

using graph::Kind;
using graph::Node;
using graph::NodeRef;

// Stores the nearest small results of `array`, if that ends all pending reads of it and takes less
// room than a copy.
void store_small_readers(const Node& array) {
  std::int64_t allowance = array.bytes() / 2;
  std::int64_t total = 0;
  std::vector<Node*> small;
  std::vector<const Node*> large = {&array};
  std::unordered_set<const Node*> seen;
  while (!large.empty()) {
    const Node* node = large.back();
    large.pop_back();
    for (const graph::Edge* use = node->first_use(); use != nullptr; use = use->next) {
      Node* reader = use->reader;
      if (!seen.insert(reader).second) continue;
      if (reader->bytes() <= allowance) {
        total += reader->bytes();
        small.push_back(reader);
      } else if (reader->handle_count() > 0) {
        return;
      } else {
        large.push_back(reader);
      }
    }
  }
  if (!small.empty() && total <= array.bytes()) store(small);
}

bool is_reshape(const Node& node) {
  return node.kind == Kind::view && node.size == node.input(0).size &&
         node.layout().is_contiguous();
}

}  // namespace

void write(NodeRef& target, const graph::Layout& region, NodeRef values) {
  EngineLock lock;
  if (values->size == 0) return;
  graph::Layout whole = graph::Layout::row_major(target->shape);
  if (values->size == target->size && region.is_contiguous()) {
    target = graph::view(values, whole);
    return;
  }
  // A reshape has its source's positions, so the write can go to the source.
  NodeRef base = is_reshape(*target) ? NodeRef(&target->input(0)) : target;
  if (base->kind != Kind::stored) {
    if (base->kind == Kind::view) counters().bytes_copied += base->bytes();
    Node* root = base.get();
    store({&root, 1});
  }
  target = base;
  base = {};
  try {
    if (target->handle_count() == 1 && target->use_count() > 0) store_small_readers(*target);
    target = graph::scatter(target, region, {}, values, graph::Update::assign);
  } catch (...) {
    target = graph::view(target, whole);
    throw;
  }
  target = graph::view(target, whole);
  values = {};
  evaluate({&target, 1});
}

}  // namespace plait::plan
