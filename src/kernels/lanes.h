// The threads of a workgroup that share a row, and how they pool their accumulators.
#pragma once

#include <map>
#include <utility>

#include "kernels/evaluator.h"

namespace plait::kernels {

/// How many threads share a row is a launch argument, so one kernel serves every row length.
class Lanes {
 public:
  /// 2^`bits` threads a row. If `adjacent`, they are neighbours; otherwise neighbours take
  /// neighbouring rows.
  Lanes(KernelWriter& writer, int bits, bool adjacent);

  // These are indices.
  ir::Value count() const { return cast(count_, writer_.index_dtype()); }
  ir::Value lane() const { return cast(lane_, writer_.index_dtype()); }
  /// This thread's row within the workgroup.
  ir::Value row() const { return cast(row_, writer_.index_dtype()); }

  /// Merges the tuples of a row's threads, and gives each the same bits. Every thread of the
  /// workgroup must get here.
  ir::Values merge(const ir::Program& function, const ir::Values& mine);

 private:
  // A shared array for each accumulator of a tuple.
  struct Exchange {
    void put(ir::Value index, const ir::Values& tuple) const;
    ir::Values get(ir::Value index) const;

    std::vector<ir::StorageId> arrays;
    std::vector<DType> dtypes;
  };

  Exchange exchange_for(const ir::Values& tuple, int length);
  void merge_by_shuffles(const ir::Program& function, const Accumulators& total);
  void merge_by_tree(const ir::Program& function, const Accumulators& total);

  KernelWriter& writer_;
  bool adjacent_;
  ir::Value count_;
  ir::Value lane_;
  ir::Value row_;
  ir::Value pitch_;  // Between the threads of a row.
  std::map<std::pair<DType, std::size_t>, ir::StorageId> arrays_;
};

}  // namespace plait::kernels
