// Steps whose store may reach one element many times.
#pragma once

#include "kernels/kernel_writer.h"
#include "kernels/tiling.h"

namespace plait::kernels {

Recipe scatter_add_recipe(const plan::Step& step, const Survey& survey,
                          const Capabilities& capabilities);

Recipe scatter_assign_recipe(const plan::Step& step, const Survey& survey,
                             const Capabilities& capabilities);

}  // namespace plait::kernels
