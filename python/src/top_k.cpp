// The best few elements of each line.
#include "bindings.h"
#include "function.h"
#include "named_tuple.h"
#include "plait/sort.h"

namespace plait::python {

void bind_top_k(nb::module_& module) {
  NamedTuple result(module, "TopKResult", "What `top_k` gives.",
                    {{"values", "The best elements of each line, best first."},
                     {"indices", "Where along the axis each value was, as int64."}});
  define(module,
         "top_k(x: Array, /, k: SupportsIndex, axis: SupportsIndex = -1, largest: bool = True) -> "
         "TopKResult",
         "The `k` greatest, or least, elements of each line along `axis`: what a stable sort would "
         "start with. So ties go to the lowest index, and NaN is greater than any number.",
         [result](const Call& call) {
           TopKResult top = top_k(call["x"].array(), call["k"].integer(), call["axis"].integer(),
                                  {.largest = call["largest"].flag()});
           return result({top.values, top.indices});
         });
}

}  // namespace plait::python
