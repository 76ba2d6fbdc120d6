// Picks the algorithm for a step.
#include "kernels/recipe.h"

#include "kernels/map.h"
#include "kernels/reduce.h"
#include "kernels/scatter.h"

namespace plait::kernels {

Recipe recipe_for(const plan::Step& step, const Capabilities& capabilities) {
  Survey survey(step);
  const plan::Store& store = step.stores[0];
  if (!store.address.terms.empty()) {
    return store.update == graph::Update::add ? scatter_add_recipe(step, survey, capabilities)
                                              : scatter_assign_recipe(step, survey, capabilities);
  }
  bool walks_line = (plan::set_of(step.line) & ~survey.tiling().unrolled) != 0;
  return walks_line ? reduce_recipe(step, survey, capabilities)
                    : map_recipe(step, survey, capabilities);
}

}  // namespace plait::kernels
