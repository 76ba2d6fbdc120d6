// Random integer programs with every kind of control flow, and what one thread makes of them.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ir/builder.h"

namespace plait::test {

/// Records statements over `inputs` that always end, and returns an int64 that sums up all that
/// they did. Those of a kernel also use a local array, and may return early.
ir::Value record_random_code(ir::Builder& builder, const ir::Values& inputs, bool is_kernel,
                             unsigned seed);

struct Thread {
  std::uint32_t group = 0;
  std::uint32_t local = 0;
  std::span<const Bits> parameters;
  /// For each of the program's storages, its elements.
  std::vector<std::vector<Bits>>* storage = nullptr;
};

/// Runs a program of integers on its own, an instruction at a time, and returns its results.
std::vector<Bits> run_one_thread(const ir::Program& program, const Thread& thread);

}  // namespace plait::test
