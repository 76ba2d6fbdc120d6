// Reductions and scans among the threads of a subgroup or a workgroup.
#pragma once

#include <functional>

#include "ir/builder.h"

namespace plait::ir {

/// An associative operator on tuples, which need not commute: the first stands for earlier threads.
/// It sees only what threads passed in, and results of its own.
using Combine = std::function<Values(const Values& earlier, const Values& later)>;

// Tuples hold any dtypes. All the threads of the subgroup or workgroup must get to a call together.
// Each reduction gives all of them the same bits, and each scan is inclusive.

/// The tuple of lane `lane` (uint32, below 32).
Values subgroup_shuffle(const Values& mine, Value lane);
Values subgroup_reduce(const Values& mine, const Combine& combine);
Values subgroup_scan(const Values& mine, const Combine& combine);

/// The operations of a whole workgroup, of any size. Calls share their shared arrays, and may
/// follow each other, or repeat in a loop, with no barrier between.
class Workgroup {
 public:
  Workgroup(Builder& builder, bool fast_shuffles);

  /// The tuple of thread `thread` (uint32), which all must agree on.
  Values broadcast(const Values& mine, Value thread);
  Values reduce(const Values& mine, const Combine& combine);
  Values scan(const Values& mine, const Combine& combine);
  /// What `scan` gives the thread before, and `identity` for thread 0.
  Values exclusive_scan(const Values& mine, const Values& identity, const Combine& combine);

 private:
  Builder& builder_;
  bool fast_shuffles_;
};

}  // namespace plait::ir
