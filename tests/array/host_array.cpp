// The loops and conversions of the reference array.
#include "array/host_array.h"

#include <algorithm>

#include "core/types.h"

namespace plait::test {

std::size_t HostArray::offset(const Integers& position) const {
  std::size_t skipped = position.size() - shape.size();
  std::int64_t total = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1) total = total * shape[axis] + position[skipped + axis];
  }
  return static_cast<std::size_t>(total);
}

std::int64_t product(const Integers& factors) {
  std::int64_t total = 1;
  for (std::int64_t factor : factors) total *= factor;
  return total;
}

std::int64_t fit(DType dtype, std::int64_t value) {
  if (dtype == bool_) return value != 0 ? 1 : 0;
  if (is_floating(dtype)) {
    // float64 stops where float32 does, so that a product of two elements fits an int64.
    std::int64_t limit = dtype == bfloat16 ? 1 << 8 : dtype == float16 ? 1 << 11 : 1 << 24;
    if (value > limit || value < -limit) throw Inexact();
    return value;
  }
  int unused = 64 - bit_width(dtype);
  std::uint64_t top = static_cast<std::uint64_t>(value) << unused;
  return is_signed_integer(dtype) ? static_cast<std::int64_t>(top) >> unused
                                  : static_cast<std::int64_t>(top >> unused);
}

void for_each_position(const Integers& shape, const std::function<void(const Integers&)>& visit) {
  Integers position(shape.size());
  for (std::int64_t left = product(shape); left > 0; --left) {
    visit(position);
    for (std::size_t axis = shape.size(); axis-- > 0 && ++position[axis] == shape[axis];) {
      position[axis] = 0;
    }
  }
}

HostArray generate(DType dtype, const Integers& shape,
                   const std::function<std::int64_t(const Integers&)>& element) {
  HostArray result = {dtype, shape, {}};
  for_each_position(shape, [&](const Integers& position) {
    result.elements.push_back(fit(dtype, element(position)));
  });
  return result;
}

HostArray convert(const HostArray& x, DType dtype) {
  HostArray result = {dtype, x.shape, x.elements};
  bool saturates = is_floating(x.dtype) && is_integer(dtype) && dtype != int64;
  std::int64_t lowest =
      is_signed_integer(dtype) && saturates ? -(1LL << (bit_width(dtype) - 1)) : 0;
  for (std::int64_t& element : result.elements) {
    element = saturates ? std::clamp(element, lowest, fit(dtype, lowest - 1)) : fit(dtype, element);
  }
  return result;
}

std::vector<Integers> reduction_groups(const HostArray& x, const Integers& axes) {
  HostArray kept = {x.dtype, x.shape, {}};
  for (std::int64_t axis : axes) kept.shape[axis] = 1;
  std::vector<Integers> groups(product(kept.shape));
  for_each_position(x.shape, [&](const Integers& at) { groups[kept.offset(at)].push_back(x[at]); });
  return groups;
}

}  // namespace plait::test
