// Scatter-adds of float32 that accumulate in float64, so that long sums neither drift nor stall.
#pragma once

#include <memory>

#include "core/memory.h"
#include "plan/executor.h"

namespace plait::cpu {

/// Whether `step` is a float32 scatter-add with many more updates than its target has elements.
bool wants_wide_sums(const plan::Step& step);

/// Such a step, made to add into float64 sums that take the place of its target.
plan::Step widen_sums(plan::Step step);

/// Does `step` by running `widened` on scratch space, and then adding each sum to the target.
std::unique_ptr<plan::PreparedStep> with_wide_sums(const plan::Step& step,
                                                   std::unique_ptr<plan::PreparedStep> widened,
                                                   Memory& memory);

}  // namespace plait::cpu
