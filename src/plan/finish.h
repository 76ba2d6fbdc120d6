// Turns a draft into a step.
#pragma once

#include "plan/draft.h"

namespace plait::plan {

/// Orders the values and merges equal ones, then merges every pair of axes that can be one, so that
/// arrays of any rank share a few kernels.
BoundStep finish(const Draft& draft);

}  // namespace plait::plan
