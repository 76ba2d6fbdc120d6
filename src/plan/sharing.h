// Frees memory that others may write to of the pending work that reads it. The caller holds the
// engine lock.
#pragma once

#include <functional>

#include "graph/node.h"

namespace plait::plan {

/// Starts or redirects all pending work that reads the stored node `shared`, so that only views are
/// left on it.
void finish_reading(const graph::Node& shared);

/// Does that for every exposed node that `is_wanted`.
void finish_reading_exposed(const std::function<bool(const graph::Node&)>& is_wanted);

/// The values of `node` in a new buffer, which holds the repeats of a broadcast only once.
graph::NodeRef stored_copy(graph::Node& node);

/// Whether a handle other than one refers to the stored node `base` or to a view of it.
bool has_several_names(const graph::Node& base);

}  // namespace plait::plan
