// A local array, which takes run-time indices, and a small vector, which stays in registers.
#include <plait/kernel.h>

#include "kernels.h"

namespace examples {

using namespace plait::kernel;

Array median_of_nine(const Array& rows) {
  constexpr int kCount = 9;
  static const Kernel kMedian("median_of_nine", [](In<float> in, Out<float> out) {
    Local<float> sorted(kCount);
    for_(0, kCount, [&](Int k) {
      Float value = in(global_id(), k);
      Var place = k;
      while_([&] { return place > 0; },
             [&] {
               if_(sorted[place - 1] <= value, [] { break_(); });
               sorted[place] = sorted[place - 1];
               place -= 1;
             });
      sorted[place] = value;
    });
    out[global_id()] = sorted[kCount / 2];
  });
  Array medians = plait::empty(rows.shape(0), {.device = rows.device()});
  kMedian({.threads = medians.shape()}, rows, medians);
  return medians;
}

Array normalize(const Array& rows) {
  static const Kernel kNormalize("normalize", [](In<float> in, Out<float> out) {
    Vec<float, 4> v = load_vector<4>(in, global_id());
    store_vector(out, global_id(), v / sqrt(dot(v, v)));
  });
  Array result = plait::empty_like(rows);
  kNormalize({.threads = rows.shape(0)}, rows, result);
  return result;
}

}  // namespace examples
