// Compares each element with the one before it.
#include "ops/runs.h"

#include <tuple>

#include "graph/make.h"
#include "ir/builder.h"
#include "ir/remembered.h"
#include "ops/access.h"
#include "ops/primitives.h"
#include "plait/complex.h"
#include "plait/elementwise.h"
#include "plait/indexing.h"

namespace plait::ops {
namespace {

// Unlike a concatenation of slices, a gather fuses into its readers.
Array nearest(const Array& x, const Array& places) { return take(x, places, 0, {IndexMode::clip}); }

Array differ(const Array& a, const Array& b) {
  if (is_complex(a.dtype())) return differ(real(a), real(b)) | differ(imag(a), imag(b));
  return is_floating(a.dtype()) ? (order_keys(a) != order_keys(b)) | isnan(a) : a != b;
}

ir::Reducer record_restarting(const ir::Reducer& plain) {
  ir::Builder builder("restarting " + plain.combine.name);
  ir::Values flags;
  ir::Values both;
  for (int side = 0; side < 2; ++side) {
    flags.push_back(builder.argument(bool_));
    for (DType dtype : plain.dtypes) both.push_back(builder.argument(dtype));
  }
  ir::Reducer flagged{{bool_}, {0}, {}, {}};
  ir::Values totals = builder.call(plain.combine, both);
  ir::Values results = {flags[0] | flags[1]};
  for (std::size_t i = 0; i < totals.size(); ++i) {
    flagged.dtypes.push_back(plain.dtypes[i]);
    flagged.identity.push_back(plain.identity[i]);
    results.push_back(select(flags[1], both[totals.size() + i], totals[i]));
  }
  flagged.combine = builder.finish(results);
  return flagged;
}

}  // namespace

Array run_heads(const Array& x) {
  Array places = first_integers(Access::node(x)->device, x.size());
  return (places == 0) | differ(x, nearest(x, places - 1));
}

Array run_offsets(const Array& x) {
  Array places = first_integers(Access::node(x)->device, x.size() + 1);
  if (x.size() == 0) return places;
  Array is_edge =
      (places == 0) | (places == x.size()) | differ(nearest(x, places), nearest(x, places - 1));
  return selected(is_edge, {places})[0];
}

ir::ReducerPtr restarting(const ir::ReducerPtr& plain) {
  return ir::remembered(std::tuple{plain}, [&] { return record_restarting(*plain); });
}

}  // namespace plait::ops
