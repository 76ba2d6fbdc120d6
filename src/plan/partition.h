// Cuts pending work into steps that fit a device.
#pragma once

#include <vector>

#include "plan/draft.h"
#include "plan/executor.h"
#include "plan/snapshot.h"

namespace plait::plan {

/// Steps that store every root, in the order in which they must run. Once a step has stored a node,
/// later ones load it. Needs no device.
std::vector<BoundStep> partition(const Snapshot& graph, const PlanLimits& limits);

}  // namespace plait::plan
