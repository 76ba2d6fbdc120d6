// Writes to part of an array, in place where that changes no other array.
#pragma once

#include "graph/node.h"

namespace plait::plan {

/// Replaces `target` by a node that has `values` at `region`, a view of it with no repeats.
/// `values` has the region's shape and the target's dtype. The write can go in place only if
/// `target` is the one handle on its node. If it throws, `target` keeps its old value.
void write(graph::NodeRef& target, const graph::Layout& region, graph::NodeRef values);

}  // namespace plait::plan
