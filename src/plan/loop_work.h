// Counts the loop iterations and the code that a step takes in one thread.
#pragma once

#include <functional>

#include "plan/step.h"

namespace plait::plan {

/// The most iterations that a plan leaves to one thread, if a workgroup shares each unsplit line.
inline constexpr std::int64_t kMaxPlannedIterations = 16 << 10;

/// Whether a device may need a loop for a scalar function.
bool may_loop(const ir::Program& function);

/// For one element of the line. A value that several loops need is computed in each of them, unless
/// it does not vary there. Counts that are far beyond any limit stop early.
struct LoopWork {
  /// `unrolled` axes need no loop, and `tile` gives how many elements over some axes a thread
  /// takes.
  explicit LoopWork(const Step& step, AxisSet unrolled = 0,
                    const std::function<int(AxisSet)>& tile = nullptr);

  std::int64_t iterations = 0;  // Of serial reductions, scalar functions and looping operations.
  std::int64_t line_loops = 0;  // Wide reductions, and stores over the line.
  /// The cost of the copies, beyond the first, of values that several loops compute.
  std::int64_t repeated_code = 0;
};

}  // namespace plait::plan
