// Maps whose arrays have different orders in memory.
#pragma once

#include <optional>

#include "kernels/recipe.h"
#include "kernels/tiling.h"

namespace plait::kernels {

/// Nothing where tiles in registers do as well.
std::optional<Recipe> box_map_recipe(const plan::Step& step, const Survey& survey,
                                     const Capabilities& capabilities);

}  // namespace plait::kernels
