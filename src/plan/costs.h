// Estimates whether storing a node is cheaper than computing it again.
#pragma once

#include <vector>

#include "plan/snapshot.h"

namespace plait::plan {

/// Work is counted for one element, in the units of `ir::OpInfo::cost`.
class Costs {
 public:
  /// `stored` marks the nodes that are known to get a buffer.
  Costs(const Snapshot& graph, const std::vector<bool>& stored);

  /// Whether computing an element takes clearly more than reading it.
  bool is_costly(int node) const;
  /// Whether to store a node that `uses` places would compute `evaluations` elements of in all.
  bool should_store(int node, double evaluations, std::size_t uses) const;
  /// The pending reduction that gives each element of `node` one of its results, or `kNone`.
  int reduction_behind(int node) const { return nodes_[node].reduction; }
  /// The largest stored node that `node` reads, or `kNone`.
  int largest_source(int node) const { return nodes_[node].source; }

 private:
  struct Estimate {
    double work;
    int reduction;
    int source;
  };

  const Snapshot& graph_;
  std::vector<Estimate> nodes_;
};

}  // namespace plait::plan
