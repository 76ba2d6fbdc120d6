// Operations that are done both on a device and on the reference array.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "array/host_array.h"

namespace plait::test {

/// An array, the elements that it should have, and the expression that made it. Each operation
/// below works out its reference first, so one that throws Inexact has done nothing.
struct Mirrored {
  HostArray host;
  Array array;
  std::string text;
};

/// The `count` positions `first`, `first + step`, ... of one axis.
struct Range {
  std::int64_t first;
  std::int64_t count;
  std::int64_t step;
};

enum class Binary { add, subtract, multiply, minimum, maximum, less, equal };
enum class Reduction { sum, prod, min, max, argmin, argmax, any, all, mean, var };

Mirrored upload(const HostArray& host);
Mirrored constant(DType dtype, const Integers& shape, std::int64_t value);
/// `arange` in the given shape.
Mirrored counting(const Integers& shape);

Mirrored slice(const Mirrored& x, const std::vector<Range>& ranges);
Mirrored permute(const Mirrored& x, const Integers& axes);
Mirrored reshape(const Mirrored& x, const Integers& shape);
Mirrored broadcast(const Mirrored& x, const Integers& shape);
Mirrored concat(const Mirrored& a, const Mirrored& b, int axis);

Mirrored cast(const Mirrored& x, DType dtype);
/// `b` broadcasts to the shape of `a`, and has its dtype, which is not bool.
Mirrored combine(Binary op, const Mirrored& a, const Mirrored& b);
Mirrored choose(const Mirrored& condition, const Mirrored& a, const Mirrored& b);

/// Keeps the axes. `x` is not unsigned. A mean or variance is scaled and rounded to whole numbers.
Mirrored reduce(Reduction op, const Mirrored& x, const Integers& axes);

/// With `IndexMode::raise`, the indices must be in range, here and in `scatter`.
Mirrored take(const Mirrored& x, const Mirrored& indices, int axis, IndexMode mode);
/// `indices` has shape (n, k).
Mirrored scatter(const Mirrored& target, const Mirrored& indices, const Mirrored& updates,
                 ScatterOptions options);
/// `target.at(ranges) = values`, or `+=`. Returns the statement.
std::string write(Mirrored& target, const std::vector<Range>& ranges, const Mirrored& values,
                  Combine op);

}  // namespace plait::test
