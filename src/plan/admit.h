// Keeps pending work bounded, so that no program needs a hand-placed `eval`.
#pragma once

#include "graph/node.h"

namespace plait::plan {

/// Returns a node that was just made, after evaluating it if the work behind it has grown too deep
/// or keeps too much memory alive, or if fusion is off.
graph::NodeRef admit(graph::NodeRef node);

}  // namespace plait::plan
