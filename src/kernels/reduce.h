// Steps with a line: wide reductions, and the row form.
#pragma once

#include "kernels/kernel_writer.h"
#include "kernels/tiling.h"

namespace plait::kernels {

Recipe reduce_recipe(const plan::Step& step, const Survey& survey,
                     const Capabilities& capabilities);

}  // namespace plait::kernels
