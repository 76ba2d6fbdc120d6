// Numbers the runs, and passes tuples between them and their teams.
#include "kernels/scan_runs.h"

namespace plait::kernels {

ScanRuns::ScanRuns(TeamScan& teams, int columns, ir::Value rows)
    : teams_(teams),
      builder_(teams.writer().builder),
      is_single_(columns == 1),
      mail_(builder_, kGroupSize) {
  ir::Value run = builder_.local_id() / teams.count();
  column_ = builder_.local_id() - run * teams.count();
  ir::Value length = length_for(rows, teams.size());
  first_ = run * length;
  end_ = minimum(first_ + length, rows);
  agent_ = select(run < teams.size(), column_ * teams.size() + run, builder_.local_id());
}

ir::Values ScanRuns::to_team(const ir::Values& tuple) {
  if (is_single_) return tuple;
  return mail_.pass(tuple, agent_, builder_.integer(bool_, 1), {builder_.local_id()})[0];
}

ir::Values ScanRuns::from_team(const ir::Values& tuple) {
  if (is_single_) return tuple;
  return mail_.pass(tuple, builder_.local_id(), builder_.integer(bool_, 1), {agent_})[0];
}

ir::Values ScanRuns::from_last(const ir::Values& tuple) {
  return mail_.pass(tuple, teams_.team(), teams_.is_last(), {column_})[0];
}

void in_stretches(ir::Value first, ir::Value end, int unroll,
                  const std::function<void(ir::Value first, int count)>& visit) {
  ir::Builder& builder = first.builder();
  ir::Value rest = first;
  if (unroll > 1) {
    rest = first + ((maximum(end, first) - first) & -unroll);
    builder.for_(first, rest, unroll, [&](ir::Value row) { visit(row, unroll); });
  }
  builder.for_(rest, end, 1, [&](ir::Value row) { visit(row, 1); });
}

}  // namespace plait::kernels
