// A scan in the form of a map, so that it can be tiled like one.
#pragma once

#include <vector>

#include "kernels/evaluator.h"
#include "kernels/lines.h"

namespace plait::kernels {

/// It has a store for each result that is needed, whose value the kernel supplies. The axis of the
/// line belongs to no list, and one of the rows may be split in two.
plan::Step as_map(const Lines& lines);

/// Does those stores. `results` has the accumulators for each point of the rows.
void write_results(Evaluator& at, const plan::PrimitiveCall& call,
                   const std::vector<ir::Values>& results);

}  // namespace plait::kernels
