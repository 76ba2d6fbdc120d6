// The threads of a workgroup that share a row, and how they pool their accumulators.
#pragma once

#include "ir/exchange.h"
#include "kernels/evaluator.h"

namespace plait::kernels {

/// How many threads share a row is a launch argument, so one kernel serves every row length.
///
/// Where order matters, a row's threads form teams of consecutive lanes. Each team is within one
/// subgroup, so it can merge often and cheaply.
class Lanes {
 public:
  /// 2^`bits` threads a row, in teams of 2^`team_bits`. If `adjacent`, they are neighbours;
  /// otherwise neighbours take neighbouring rows.
  Lanes(KernelWriter& writer, int bits, int team_bits, bool adjacent);

  // These are indices.
  ir::Value count() const { return cast(count_, writer_.index_dtype()); }
  ir::Value lane() const { return cast(lane_, writer_.index_dtype()); }
  /// This thread's row within the workgroup.
  ir::Value row() const { return cast(row_, writer_.index_dtype()); }
  ir::Value team_size() const { return cast(team_size_, writer_.index_dtype()); }
  ir::Value team() const { return cast(lane_ >> team_bits_, writer_.index_dtype()); }
  ir::Value place_in_team() const { return lane() & (team_size() - 1); }

  // Every thread of the workgroup must get to each of these.

  /// Merges the tuples of a row's threads in any order, and gives each the same bits.
  ir::Values merge(const ir::Program& function, const ir::Values& mine);
  /// Merges the tuples of a team in order. Only its first thread gets the result.
  ir::Values merge_team(const ir::Program& function, const ir::Values& mine);
  /// Merges the tuples of the teams' first threads in order, and gives all threads the same bits.
  ir::Values merge_teams(const ir::Program& function, const ir::Values& mine);

 private:
  // These start from every `spacing`th lane, and keep order.
  void merge_in_subgroup(const ir::Program& function, const Accumulators& total, ir::Value spacing,
                         ir::Value lanes, int most);
  void merge_by_shuffles(const ir::Program& function, const Accumulators& total, ir::Value spacing);
  void merge_neighbours(const ir::Program& function, const Accumulators& total, ir::Value spacing);

  void merge_halves(const ir::Program& function, const Accumulators& total);

  KernelWriter& writer_;
  bool by_shuffles_;
  bool has_teams_;
  ir::Exchange exchange_;  // A slot for each subgroup if `by_shuffles_`, and else for each thread.
  ir::Value count_;
  ir::Value lane_;
  ir::Value row_;
  ir::Value pitch_;  // Between the threads of a row.
  ir::Value team_bits_;
  ir::Value team_size_;
};

}  // namespace plait::kernels
