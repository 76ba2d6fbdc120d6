// One thread for each element, with generic types and run-time scalars.
#include <plait/kernel.h>

#include "kernels.h"

namespace examples {

using namespace plait::kernel;

Array convert(const Array& x, plait::DType dtype) {
  constexpr auto kTypes = types<bool, std::uint8_t, std::int32_t, float>;
  static const Kernel kConvert("convert", kTypes, kTypes,
                               []<class From, class To>(In<From> in, Out<To> out) {
                                 Int i = global_id();
                                 out[i] = cast<To>(in[i]);
                               });
  Array result = plait::empty_like(x, {.dtype = dtype});
  kConvert({.threads = x.size()}, x, result);
  return result;
}

Array clamp(const Array& x, plait::Scalar low, plait::Scalar high) {
  static const Kernel kClamp("clamp", types<std::int32_t, float>,
                             []<class T>(In<T> in, Out<T> out, Value<T> least, Value<T> most) {
                               Int i = global_id();
                               Var<T> value = in[i];
                               if_(value < least, [&] { value = least; });
                               if_(value > most, [&] { value = most; });
                               out[i] = value;
                             });
  Array result = plait::empty_like(x);
  kClamp({.threads = x.size()}, x, result, low, high);
  return result;
}

}  // namespace examples
