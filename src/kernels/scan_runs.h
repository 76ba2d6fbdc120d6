// Shares out the columns of a tile among threads, in runs of consecutive rows.
#pragma once

#include <functional>

#include "ir/exchange.h"
#include "kernels/team_scan.h"

namespace plait::kernels {

/// Each thread folds one run, and the column's team scans the totals of its runs. Neighbouring
/// threads take neighbouring columns, and runs have an odd length. Both keep the threads of a
/// subgroup in different banks.
class ScanRuns {
 public:
  /// The length of a run, for a column of `rows` and a team of `size`.
  template <class Number>
  static Number length_for(Number rows, Number size) {
    return (rows + size - 1) / size | 1;
  }

  /// Each of the `columns` has a team, and `rows` (uint32) rows.
  ScanRuns(TeamScan& teams, int columns, ir::Value rows);

  // These are uint32. Rows count in the order of the scan, and `end` may be below `first`.
  ir::Value column() const { return column_; }
  ir::Value first() const { return first_; }
  ir::Value end() const { return end_; }

  // The whole workgroup must get to these.
  /// Hands a run's tuple to the member that stands for it.
  ir::Values to_team(const ir::Values& tuple);
  ir::Values from_team(const ir::Values& tuple);
  /// Hands the tuple of a team's last member to all the runs of its column.
  ir::Values from_last(const ir::Values& tuple);

 private:
  TeamScan& teams_;
  ir::Builder& builder_;
  bool is_single_;
  ir::Exchange mail_;
  ir::Value column_;
  ir::Value first_;
  ir::Value end_;
  ir::Value agent_;
};

/// Visits the rows from `first` to `end`, `unroll` (a power of two) at a time and then singly.
void in_stretches(ir::Value first, ir::Value end, int unroll,
                  const std::function<void(ir::Value first, int count)>& visit);

}  // namespace plait::kernels
