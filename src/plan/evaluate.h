// Turns pending nodes into stored ones. These functions take the engine lock themselves.
#pragma once

#include <span>
#include <string>

#include "graph/node.h"

namespace plait::plan {

/// Starts the work behind `roots`, which may be on several devices. A view of a stored node counts
/// as evaluated. If it throws, every node keeps its value.
void evaluate(std::span<const graph::NodeRef> roots);

/// Like `evaluate` for nodes of one device, but gives even a view a buffer of its own.
void store(std::span<graph::Node* const> roots);

/// Evaluates `node`, waits, and writes its elements in row-major order. Throws IndexError if it
/// used an index that was out of range. If it throws, it may have written some elements.
void read(const graph::NodeRef& node, void* destination);

/// Throws IndexError if the stored `node` used an index that was out of range. It waits only if
/// such a check is still unread.
void raise_faults(graph::Node& node);

/// The steps that `evaluate` would run for `node`, and their code. Runs nothing.
std::string explain(const graph::NodeRef& node);

/// Whether operations are fused. It starts as PLAIT_FUSE says.
bool fusion_enabled();
void set_fusion_enabled(bool enabled);

}  // namespace plait::plan
