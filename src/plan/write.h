// Writes to part of an array, in place where that changes no other array.
#pragma once

#include <vector>

#include "graph/make.h"

namespace plait::plan {

/// Replaces `target` by a node that has `values` at `region`, a view of it with no repeats.
/// `values` has the region's shape and the target's dtype. The write can go in place only if
/// `target` is the one handle on its node. If it throws, `target` keeps its old value.
/// With `indices`, or to add, the arguments are those of `graph::scatter`.
void write(graph::NodeRef& target, const graph::Layout& region, graph::NodeRef values,
           std::vector<graph::Indices> indices = {}, graph::Update update = graph::Update::assign);

}  // namespace plait::plan
