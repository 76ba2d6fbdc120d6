// Integers that are linear in a lane's coordinates, as ids and most addresses are. Arithmetic on
// them costs the same for any number of lanes, and their bounds settle most comparisons.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "backends/cpu/loops/lanes.h"

namespace plait::cpu::workgroups {

struct Range {
  std::int64_t low;
  std::int64_t high;

  bool contains(const Range& other) const { return other.low >= low && other.high <= high; }
};

/// The values of a dtype that a ramp may take, which leave room for sums. Floats have none.
constexpr Range ramp_range(DType dtype) {
  constexpr int kMostBits = 60;
  if (is_floating(dtype)) return {1, 0};
  if (dtype == bool_) return {0, 1};
  bool is_signed = is_signed_integer(dtype);
  std::int64_t end = std::int64_t{1} << std::min(bit_width(dtype) - (is_signed ? 1 : 0), kMostBits);
  return {is_signed ? -end : 0, end - 1};
}

/// Exact in every lane: a result that would wrap in any is no ramp. An axis of one lane has step 0.
struct Ramp {
  std::int64_t first;
  Range range;
  PerAxis steps;

  bool is_flat() const { return range.low == range.high; }

  void set_flat(std::int64_t value) {
    first = value;
    range = {value, value};
    steps = {};
  }

  /// Works out the range from the rest.
  void bound(const PerAxis& extents) {
    Range found{first, first};
    for (int axis = 0; axis < kLaneAxes; ++axis) {
      std::int64_t reach = steps[axis] * (extents[axis] - 1);
      found.low += std::min<std::int64_t>(reach, 0);
      found.high += std::max<std::int64_t>(reach, 0);
    }
    range = found;
  }
};

/// Operations on ramps. Each returns whether its result is one, which it then leaves in `out`.
class RampArithmetic {
 public:
  /// `out` must be neither operand.
  RampArithmetic(Ramp& out, const Range& allowed, const PerAxis& extents)
      : out_(out), allowed_(allowed), extents_(extents) {}

  /// An operation of one operand takes it twice.
  [[gnu::always_inline]] bool apply(ir::Op op, const Ramp& a, const Ramp& b) {
    using ir::Op;
    const Range& x = a.range;
    const Range& y = b.range;
    bool flat = a.is_flat() && b.is_flat();
    bool apart = x.high < y.low || y.high < x.low;
    switch (op) {
      case Op::cast: return take(a);
      case Op::negative: return scale(a, -1);
      case Op::add: return a.is_flat() ? shift(b, a.first) : sum(a, b, 1);
      case Op::subtract: return sum(a, b, -1);
      case Op::multiply: return a.is_flat() ? scale(b, a.first) : b.is_flat() && scale(a, b.first);
      case Op::divide: return b.is_flat() && divide(a, b.first, false);
      case Op::fmod: return b.is_flat() && divide(a, b.first, true);
      case Op::shift_left: return is_count(b) && scale(a, std::int64_t{1} << b.first);
      case Op::shift_right: return is_count(b) && divide(a, std::int64_t{1} << b.first, false);
      case Op::minimum: return x.high <= y.low ? take(a) : y.high <= x.low && take(b);
      case Op::maximum: return x.low >= y.high ? take(a) : y.low >= x.high && take(b);
      case Op::less: return x.high < y.low ? give(1) : x.low >= y.high && give(0);
      case Op::less_equal: return x.high <= y.low ? give(1) : x.low > y.high && give(0);
      case Op::equal: return apart ? give(0) : flat && give(1);
      case Op::not_equal: return apart ? give(1) : flat && give(0);
      case Op::bit_not: return flat && allowed_.high == 1 && give(a.first ^ 1);
      case Op::bit_or: return flat && give(a.first | b.first);
      case Op::bit_xor: return flat && give(a.first ^ b.first);
      case Op::bit_and:
        if (flat) return give(a.first & b.first);
        return b.is_flat() && std::has_single_bit(static_cast<std::uint64_t>(b.first + 1)) &&
               divide(a, b.first + 1, true);
      case Op::multiply_high:
        return flat && give(static_cast<std::int64_t>(
                           static_cast<std::uint64_t>(a.first) * b.first >> bit_width(uint32)));
      default: return false;
    }
  }

 private:
  static bool is_count(const Ramp& b) {
    return b.is_flat() && b.first >= 0 && b.first < bit_width(int64) - 1;
  }

  bool fits() const { return allowed_.contains(out_.range); }

  bool give(std::int64_t value) {
    out_.set_flat(value);
    return fits();
  }

  bool take(const Ramp& a) { return shift(a, 0); }

  bool shift(const Ramp& a, std::int64_t by) {
    out_.first = a.first + by;
    out_.range = {a.range.low + by, a.range.high + by};
    out_.steps = a.steps;
    return fits();
  }

  bool sum(const Ramp& a, const Ramp& b, std::int64_t sign) {
    if (b.is_flat()) return shift(a, sign * b.first);
    out_.first = a.first + sign * b.first;
    for (int axis = 0; axis < kLaneAxes; ++axis)
      out_.steps[axis] = a.steps[axis] + sign * b.steps[axis];
    out_.bound(extents_);
    return fits();
  }

  bool scale(const Ramp& a, std::int64_t factor) {
    std::int64_t low = 0, high = 0;
    if (__builtin_mul_overflow(a.range.low, factor, &low) ||
        __builtin_mul_overflow(a.range.high, factor, &high)) {
      return false;
    }
    out_.range = {std::min(low, high), std::max(low, high)};
    if (!fits()) return false;
    out_.first = a.first * factor;
    for (int axis = 0; axis < kLaneAxes; ++axis) out_.steps[axis] = a.steps[axis] * factor;
    return true;
  }

  // Both results are ramps if each axis moves only one of them, and no remainder carries.
  bool divide(const Ramp& a, std::int64_t divisor, bool wants_remainder) {
    if (divisor <= 0 || a.range.low < 0) return false;
    Ramp quotient{a.first / divisor, {}, {}};
    Ramp remainder{a.first % divisor, {}, {}};
    for (int axis = 0; axis < kLaneAxes; ++axis) {
      std::int64_t step = a.steps[axis];
      if (step != 0 && step % divisor == 0) {
        quotient.steps[axis] = step / divisor;
      } else {
        remainder.steps[axis] = step;
      }
    }
    quotient.bound(extents_);
    remainder.bound(extents_);
    return Range{0, divisor - 1}.contains(remainder.range) &&
           take(wants_remainder ? remainder : quotient);
  }

  Ramp& out_;
  const Range& allowed_;
  const PerAxis& extents_;
};

}  // namespace plait::cpu::workgroups
