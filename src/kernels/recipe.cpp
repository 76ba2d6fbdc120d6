// Picks the algorithm for a step.
#include "kernels/recipe.h"

#include "kernels/box_map.h"
#include "kernels/box_reduce.h"
#include "kernels/map.h"
#include "kernels/primitives.h"
#include "kernels/reduce.h"
#include "kernels/scatter.h"

namespace plait::kernels {

int Recipe::add_scratch(const plan::Step& step, std::int64_t bytes) {
  scratch.push_back(bytes);
  return static_cast<int>(step.buffers.size() + scratch.size()) - 1;
}

Recipe recipe_for(const plan::Step& step, const Capabilities& capabilities) {
  if (step.primitive) {
    auto for_algorithm = [&]<class Algorithm>(const Algorithm& algorithm) {
      if constexpr (std::is_same_v<Algorithm, graph::RoutinePtr>) {
        return recipe_for(*algorithm, step, capabilities);
      } else {
        return recipe_for(algorithm, Lines(step), capabilities);
      }
    };
    return std::visit(for_algorithm, step.primitive->primitive->algorithm);
  }
  Survey survey(step);
  const plan::Store& store = step.stores[0];
  if (step.scatters() && store.update != graph::Update::place) {
    return store.update == graph::Update::assign
               ? scatter_assign_recipe(step, survey, capabilities)
               : scatter_combine_recipe(step, survey, capabilities);
  }
  if (auto recipe = box_reduce_recipe(step, survey, capabilities)) return std::move(*recipe);
  if (auto recipe = box_map_recipe(step, survey, capabilities)) return std::move(*recipe);
  bool walks_line = (plan::set_of(step.line) & ~survey.tiling().unrolled) != 0;
  return walks_line ? reduce_recipe(step, survey, capabilities)
                    : map_recipe(step, survey, capabilities);
}

}  // namespace plait::kernels
