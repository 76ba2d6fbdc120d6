// The sorts.
#include "bindings.h"
#include "function.h"
#include "named_tuple.h"
#include "plait/sort.h"

namespace plait::python {
namespace {

const std::string kOptions = "axis: SupportsIndex = -1, descending: bool = False";
const std::string kOrderDoc =
    " Equal elements keep their order in either direction. -0 equals +0, and NaN is greater than "
    "any number.";

SortOptions options_of(const Call& call) { return {.descending = call["descending"].flag()}; }

void define_sort(nb::module_& module, const std::string& name, const std::string& doc,
                 Array (*function)(const Array&, detail::Int, const SortOptions&)) {
  define(module, name + "(x: Array, /, *, " + kOptions + ", stable: bool = True) -> Array",
         doc + kOrderDoc + " `stable=False` changes nothing.", [function](const Call& call) {
           call["stable"].flag();  // It must still be a bool.
           return function(call["x"].array(), call["axis"].integer(), options_of(call));
         });
}

}  // namespace

void bind_sorting(nb::module_& module) {
  define_sort(module, "sort", "Each line of `x` along `axis`, in order.", sort);
  define_sort(module, "argsort",
              "The int64 indices along `axis` from which `sort` takes its elements.", argsort);

  NamedTuple result(module, "SortByKeyResult", "What `sort_by_key` gives.",
                    {{"keys", "The keys, in order."}, {"values", "The value of each of those."}});
  define(module,
         "sort_by_key(keys: Array, values: Array, /, *, " + kOptions + ") -> SortByKeyResult",
         "Sorts `keys` along `axis`, and moves each of `values` with its key. The two broadcast "
         "together." +
             kOrderDoc,
         [result](const Call& call) {
           SortByKeyResult sorted = sort_by_key(call["keys"].array(), call["values"].array(),
                                                call["axis"].integer(), options_of(call));
           return result({sorted.keys, sorted.values});
         });
}

}  // namespace plait::python
