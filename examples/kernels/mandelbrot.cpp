// A loop whose length differs from thread to thread, with an early return.
#include <plait/kernel.h>

#include "kernels.h"

namespace examples {

using namespace plait::kernel;

Array mandelbrot(std::int64_t height, std::int64_t width, int limit) {
  static const Kernel kMandelbrot("mandelbrot", [](Out<std::int32_t> steps, Int most) {
    Int row = global_id(0);
    Int column = global_id(1);
    Float c_real = cast<float>(column) * 3 / cast<float>(steps.shape(1)) - 2;
    Float c_imaginary = cast<float>(row) * 3 / cast<float>(steps.shape(0)) - 1.5;
    Var<float> real = 0;
    Var<float> imaginary = 0;
    for_(0, most, [&](Int step) {
      Float next_real = real * real - imaginary * imaginary + c_real;
      imaginary = 2 * real * imaginary + c_imaginary;
      real = next_real;
      if_(real * real + imaginary * imaginary > 4, [&] {
        steps(row, column) = step;
        return_();
      });
    });
    steps(row, column) = most;
  });
  Array result = plait::empty({height, width}, {.dtype = plait::int32});
  kMandelbrot({.threads = result.shape()}, result, limit);
  return result;
}

}  // namespace examples
