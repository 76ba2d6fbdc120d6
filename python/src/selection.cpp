// The functions that pick elements, search for them, and take their differences.
#include "bindings.h"
#include "function.h"
#include "named_tuple.h"
#include "plait/scan.h"
#include "plait/search.h"
#include "plait/select.h"

namespace plait::python {
namespace {

const std::string kWaits = " The call waits, as the shapes depend on the data.";
const std::string kEquality = " -0 equals +0, and every NaN is distinct." + kWaits;

Result coordinates(const Call& call) {
  nb::list arrays;
  for (Array& along : nonzero(call["x"].array())) arrays.append(Variable::wrap(std::move(along)));
  return nb::object(nb::tuple(arrays));
}

void bind_picks(nb::module_& module) {
  define(module, "nonzero(x: Array, /) -> tuple[Array, ...]",
         "For each axis of `x`, the coordinates of its non-zero elements, in row-major order." +
             kWaits,
         coordinates);

  NamedTuple partition(module, "PartitionResult", "What `stable_partition` gives.",
                       {{"values", "The elements, with the chosen ones first on each line."},
                        {"counts", "For each line, how many of its elements were chosen."}});
  define(module,
         "stable_partition(x: Array, mask: ArrayLike, /, *, axis: SupportsIndex = -1) -> "
         "PartitionResult",
         "Each line of `x` along `axis`, with the elements at which `mask` holds before the "
         "others. Both groups keep their order. `mask` broadcasts to the shape of `x`.",
         [partition](const Call& call) {
           auto [values, counts] =
               stable_partition(call["x"].array(), call["mask"].array(), call["axis"].integer());
           return partition({values, counts});
         });

  NamedTuple runs(
      module, "RunLengthResult", "What `run_length_encode` gives.",
      {{"values", "The first element of each run."}, {"counts", "The length of each run."}});
  define(module, "run_length_encode(x: Array, /) -> RunLengthResult",
         "The runs of equal elements of `x`, in row-major order." + kEquality,
         [runs](const Call& call) {
           auto [values, counts] = run_length_encode(call["x"].array());
           return runs({values, counts});
         });
}

void bind_unique(nb::module_& module) {
  using Field = NamedTuple::Field;
  const Field values{"values", "The distinct elements, in ascending order."};
  const Field indices{"indices", "The row-major position at which each value first occurs."};
  const Field inverse{"inverse_indices", "For each element, the index of its value."};
  const Field counts{"counts", "How often each value occurs."};

  define(module, "unique_values(x: Array, /) -> Array",
         "The distinct elements of `x`, in ascending order." + kEquality,
         [](const Call& call) { return unique_values(call["x"].array()); });

  NamedTuple counted(module, "UniqueCountsResult", "What `unique_counts` gives.", {values, counts});
  define(module, "unique_counts(x: Array, /) -> UniqueCountsResult",
         "The distinct elements of `x`, and how often each occurs." + kEquality,
         [counted](const Call& call) {
           UniqueCountsResult result = unique_counts(call["x"].array());
           return counted({result.values, result.counts});
         });

  NamedTuple inverted(module, "UniqueInverseResult", "What `unique_inverse` gives.",
                      {values, inverse});
  define(module, "unique_inverse(x: Array, /) -> UniqueInverseResult",
         "The distinct elements of `x`, and the indices that rebuild `x` from them." + kEquality,
         [inverted](const Call& call) {
           UniqueInverseResult result = unique_inverse(call["x"].array());
           return inverted({result.values, result.inverse_indices});
         });

  NamedTuple all(module, "UniqueAllResult", "What `unique_all` gives.",
                 {values, indices, inverse, counts});
  define(module, "unique_all(x: Array, /) -> UniqueAllResult",
         "All that `unique_counts` and `unique_inverse` give, and where each value first occurs." +
             kEquality,
         [all](const Call& call) {
           UniqueAllResult result = unique_all(call["x"].array());
           return all({result.values, result.indices, result.inverse_indices, result.counts});
         });
}

Result search(const Call& call) {
  SearchSortedOptions options{.side = static_cast<Side>(call["side"].choice({"left", "right"})),
                              .axis = call["axis"].integer()};
  if (!call["sorter"].is_none()) options.sorter = call["sorter"].indices();
  return searchsorted(call["x1"].array(), call["x2"].operand(), options);
}

void bind_searches(nb::module_& module) {
  define(module,
         "searchsorted(x1: Array, x2: ArrayLike, /, *, side: Literal['left', 'right'] = 'left', "
         "sorter: ArrayLike | None = None, axis: SupportsIndex = -1) -> Array",
         "The places at which to insert `x2` so that `x1` stays in ascending order: before equal "
         "elements, or on their 'right'. `sorter` has the indices that put `x1` in order, if it is "
         "not. If `x1` has several axes, each line along `axis` has its own values, as in "
         "`take_along_axis`.",
         search);
  define(module, "isin(x1: ArrayLike, x2: ArrayLike, /, *, invert: bool = False) -> Array",
         "Whether each element of `x1` equals one of `x2`, which has any shape and order; with "
         "`invert`, the opposite. NaN equals nothing.",
         [](const Call& call) {
           return isin(call["x1"].operand(), call["x2"].operand(), {call["invert"].flag()});
         });
  define(module,
         "merge(x1: Array, x2: ArrayLike, /, *, axis: SupportsIndex = -1, "
         "descending: bool = False) -> Array",
         "What `sort` would make of the two arrays joined along `axis`, if each is in that order "
         "already. Of equal elements, those of `x1` come first.",
         [](const Call& call) {
           return merge(call["x1"].array(), call["x2"].array(), call["axis"].integer(),
                        {call["descending"].flag()});
         });
}

Result differences(const Call& call) {
  DiffOptions options{.n = call["n"].integer()};
  if (!call["prepend"].is_none()) options.prepend = call["prepend"].operand();
  if (!call["append"].is_none()) options.append = call["append"].operand();
  return diff(call["x"].array(), call["axis"].integer(), options);
}

}  // namespace

void bind_selection(nb::module_& module) {
  bind_picks(module);
  bind_unique(module);
  bind_searches(module);
  define(module,
         "diff(x: Array, /, *, axis: SupportsIndex = -1, n: SupportsIndex = 1, "
         "prepend: ArrayLike | None = None, append: ArrayLike | None = None) -> Array",
         "Each element less the one before it along `axis`, or for bool whether the two differ, "
         "`n` times over. `prepend` and `append` are joined to `x` first; a number stands for one "
         "slice.",
         differences);
}

}  // namespace plait::python
