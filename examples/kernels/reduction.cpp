// One reduction kernel that takes its operator as an argument.
#include <plait/kernel.h>

#include <functional>

#include "kernels.h"

namespace examples {

using namespace plait::kernel;

namespace {

using Operator = Function<float(float, float)>;

// Each workgroup folds its own elements in a tree. `group_reduce` does the same in one call.
void fold_groups(In<float> in, Out<float> totals, Float identity, const Operator& op) {
  Shared<float> partial(group_size());
  Int t = local_id();
  partial[t] = in.get_or(identity, global_id());
  barrier();
  for (int half = group_size() / 2; half > 0; half /= 2) {
    if_(t < half, [&] { partial[t] = op(partial[t], partial[t + half]); });
    barrier();
  }
  if_(t == 0, [&] { totals[group_id()] = partial[0]; });
}

Array tree_reduce(const Array& x, float identity, const Operator& op) {
  constexpr int kGroupSize = 256;
  static const Kernel kFold("fold_groups", fold_groups);
  Array rest = plait::reshape(x, {-1});
  do {
    std::int64_t groups = (rest.size() - 1) / kGroupSize + 1;
    Array totals = plait::empty(groups, {.device = x.device()});
    kFold({.groups = groups, .group_size = kGroupSize}, rest, totals, identity, op);
    rest = totals;
  } while (rest.size() > 1);
  return rest(0);
}

}  // namespace

Array tree_sum(const Array& x) { return tree_reduce(x, 0, std::plus{}); }

Array tree_product(const Array& x) { return tree_reduce(x, 1, std::multiplies{}); }

}  // namespace examples
