// A naive array on the host, the reference for random programs.
//
// Elements of every dtype are whole numbers, and floats stay small enough to be exact. A right
// result is then the same in any order of evaluation, and needs no tolerance.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "plait/plait.h"

namespace plait::test {

using Integers = std::vector<std::int64_t>;

/// Thrown where a device could rightly round a result.
struct Inexact {};

struct HostArray {
  DType dtype;
  Integers shape;
  Integers elements;  // Row-major.

  int ndim() const { return static_cast<int>(shape.size()); }
  /// Where `position` is in `elements`. It broadcasts, so the position may have more axes.
  std::size_t offset(const Integers& position) const;
  std::int64_t operator[](const Integers& position) const { return elements[offset(position)]; }
};

std::int64_t product(const Integers& factors);

/// What an element of `dtype` holds for `value`. Integers wrap; floats may throw Inexact.
std::int64_t fit(DType dtype, std::int64_t value);

/// Visits the positions of `shape` in row-major order.
void for_each_position(const Integers& shape, const std::function<void(const Integers&)>& visit);

/// The array whose elements are `fit(dtype, element(position))`.
HostArray generate(DType dtype, const Integers& shape,
                   const std::function<std::int64_t(const Integers&)>& element);

HostArray convert(const HostArray& x, DType dtype);

/// The elements that each result of a reduction over `axes` combines, both in row-major order.
std::vector<Integers> reduction_groups(const HostArray& x, const Integers& axes);

}  // namespace plait::test
