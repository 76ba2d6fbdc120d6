// Reductions whose operands have several orders in memory, or short runs.
#pragma once

#include <optional>

#include "kernels/recipe.h"
#include "kernels/tiling.h"

namespace plait::kernels {

/// Nothing where another method does as well.
std::optional<Recipe> box_reduce_recipe(const plan::Step& step, const Survey& survey,
                                        const Capabilities& capabilities);

}  // namespace plait::kernels
