// Checks of arguments. Each throws in the name of the public `function` that was called.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/backend.h"
#include "core/types.h"
#include "plait/index.h"

namespace plait::ops {

/// The most elements of an array. At any dtype its bytes stay far from overflowing an int64.
inline constexpr std::int64_t kMaxElements = std::int64_t{1} << 58;

void check_rank(const char* function, std::size_t rank);

/// Checks the rank, the signs, and the product of the extents other than 0.
void check_shape(const char* function, const Shape& shape);

void check_supported(const char* function, const Backend& device, DType dtype);
void check_same_device(const char* function, const Backend& a, const Backend& b);

/// The position of `axis`, which may count from the last, among `rank` axes.
std::size_t checked_axis(const char* function, std::int64_t axis, std::size_t rank);

/// The positions of `axes`, in the order given. None may repeat.
SmallVector<std::size_t> checked_axes(const char* function, const Axes& axes, std::size_t rank);

/// A set of an array's axes.
class AxisMask {
 public:
  AxisMask(const char* function, const Axes& axes, std::size_t rank);
  bool contains(std::size_t axis) const { return (bits_ >> axis & 1) != 0; }
  std::uint32_t bits() const { return bits_; }

 private:
  std::uint32_t bits_ = 0;
};

}  // namespace plait::ops
