// Walks from an array to the pending work that reads it.
#include "plan/readers.h"

#include <algorithm>
#include <unordered_set>
#include <vector>

#include "core/counters.h"
#include "graph/exposure.h"
#include "plait/errors.h"
#include "plan/evaluate.h"

namespace plait::plan {

using graph::Node;

// Memory may grow by this share between two searches, which keeps their total cost linear.
constexpr std::int64_t kGrowthShare = 4;

namespace {

// The reduction that is all that comes of `node`, if there is one, and else the node. Storing the
// first spares a copy of the slice that it reads.
Node* least_of(Node* node) {
  auto passes_on = [](const Node& it) {
    return (it.kind == graph::Kind::view || it.kind == graph::Kind::map) &&
           it.handle_count() == 0 && it.use_count() == 1;
  };
  Node* last = node;
  while (passes_on(*last)) last = last->first_use()->reader;
  return last->kind == graph::Kind::reduce && last->bytes() < node->bytes() ? last : node;
}

}  // namespace

std::int64_t bytes_kept() { return counters().bytes_in_use + counters().bytes_borrowed; }

void store_small_readers(const Node& array, const Node* writer) {
  std::int64_t allowance = array.bytes() / 2;
  std::int64_t total = 0;
  std::vector<Node*> small;
  std::vector<const Node*> large = {&array};
  std::unordered_set<const Node*> seen = {writer};
  while (!large.empty()) {
    const Node* node = large.back();
    large.pop_back();
    for (const graph::Edge* use = node->first_use(); use != nullptr; use = use->next) {
      Node* reader = least_of(use->reader);
      if (!seen.insert(reader).second) continue;
      // Storing both parts of a complex array, each a view of half of its pairs, would free
      // nothing.
      bool is_half = reader->kind == graph::Kind::view && reader->bytes() == allowance;
      if (reader->bytes() <= allowance && !is_half && !graph::is_window(*reader)) {
        total += reader->bytes();
        if (total > array.bytes()) return;
        small.push_back(reader);
      } else if (reader->handle_count() > 0) {
        return;
      } else {
        large.push_back(reader);
      }
    }
  }
  if (small.empty()) return;
  try {
    store(small);
  } catch (const MemoryError&) {
    return;  // Nobody has asked for these yet. Whoever does will get the error.
  } catch (const DeviceError&) {
    return;  // Likewise, and the caller may be working on another device.
  }
}

void release_pinned_arrays() {
  static std::int64_t low_mark = 0;
  std::int64_t in_use = bytes_kept();
  low_mark = std::min(low_mark, in_use);
  if (in_use - low_mark < std::max(kPinnedAllowance, low_mark / kGrowthShare)) return;
  std::vector<graph::NodeRef> unnamed;
  for (Node* node : Node::large_stored()) {
    if (node->handle_count() == 0) unnamed.emplace_back(node);
  }
  for (graph::NodeRef& node : unnamed) {
    store_small_readers(*node);
    node = {};
  }
  low_mark = bytes_kept();
}

}  // namespace plait::plan
