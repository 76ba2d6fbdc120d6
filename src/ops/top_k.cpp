// The best few elements of each line.
#include <utility>

#include "core/fail.h"
#include "graph/complex.h"
#include "ops/check.h"
#include "ops/operands.h"
#include "ops/primitives.h"
#include "plait/sort.h"

namespace plait {

TopKResult top_k(const Array& x, detail::Int k, detail::Int axis, const TopKOptions& options) {
  const Shape& shape = ops::node_of("top_k", x).shape;
  graph::check_real("top_k", x.dtype());
  std::size_t along = ops::checked_axis("top_k", axis, shape.size());
  std::int64_t count = k;
  if (count < 0 || count > shape[along]) {
    fail<ValueError>("top_k: k is {}, but must be from 0 to {}, the extent of axis {} of shape {}",
                     count, shape[along], along, shape);
  }
  ops::Arrays results = ops::top({.k = count, .descending = options.largest}, x, along);
  return {std::move(results[0]), std::move(results[1])};
}

}  // namespace plait
