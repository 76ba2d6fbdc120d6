// Reductions and scans among the threads of a subgroup or a workgroup.
#pragma once

#include <functional>

#include "ir/exchange.h"

namespace plait::ir {

/// An associative operator on tuples, which need not commute: the first stands for earlier threads.
/// It sees only what threads passed in, and results of its own.
using Combine = std::function<Values(const Values& earlier, const Values& later)>;

// Tuples hold any dtypes. All the threads of the subgroup or workgroup must get to a call together.
// Each reduction gives all of them the same bits, and each scan is inclusive.

Values subgroup_reduce(const Values& mine, const Combine& combine);
Values subgroup_scan(const Values& mine, const Combine& combine);

/// The operations of a whole workgroup, of any size. Calls share their shared arrays, and may
/// follow each other, or repeat in a loop, with no barrier between. For each 32 bits of the widest
/// tuple, those take a word a subgroup with shuffles and else a word a thread, up to 4 KiB in all;
/// broadcasts take one more word.
class Workgroup {
 public:
  struct Prefix {
    Values before;  // As from `exclusive_scan`.
    Values total;   // What `scan` gives the last thread.
  };

  Workgroup(Builder& builder, bool fast_shuffles);

  /// The tuple of thread `thread` (uint32), which all must agree on.
  Values broadcast(const Values& mine, Value thread);
  Values reduce(const Values& mine, const Combine& combine);
  Values scan(const Values& mine, const Combine& combine);
  /// What `scan` gives the thread before, and `identity` for thread 0.
  Values exclusive_scan(const Values& mine, const Values& identity, const Combine& combine);
  /// The same, with the total at no further barrier.
  Prefix prefix(const Values& mine, const Values& identity, const Combine& combine);

 private:
  struct Scanned {
    Values inclusive;
    Values exclusive;  // Unspecified in thread 0.
    Values total;
  };

  Values reduce_by_shuffles(const Values& mine, const Combine& combine);
  Values reduce_in_memory(Values mine, const Combine& combine);
  Scanned scan_by_shuffles(const Values& mine, const Combine& combine);
  Values scan_in_memory(Values mine, const Combine& combine);
  /// Gives lane i of each subgroup the tuple of lane `giver` of subgroup i, or of the last one.
  Values from_each_subgroup(const Values& mine, int giver);

  Builder& builder_;
  int size_;
  bool shuffles_;
  int parts_;  // Subgroups with shuffles, and else threads.
  Exchange slot_for_each_part_;
  Exchange single_slot_;
};

}  // namespace plait::ir
