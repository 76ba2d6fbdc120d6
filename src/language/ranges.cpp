// The range of each integer operation.
#include "language/ranges.h"

#include <algorithm>
#include <optional>

namespace plait::language {
namespace {

using ir::Op;
using Bound = Range::Bound;

Bound value_of(DType dtype, Bits bits) {
  return is_signed_integer(dtype) ? Bound{integer_from_bits(dtype, bits)} : Bound{bits};
}

// The result before it wraps, if there is anything to say. It is enough to know of the operands
// that indices are made of, which are mostly not negative.
std::optional<Range> exact(Op op, Range a, Range b) {
  bool natural = a.low >= 0 && b.low >= 0;
  bool small = natural && a.high <= INT64_MAX && b.high <= INT64_MAX;
  switch (op) {
    case Op::add: return Range{a.low + b.low, a.high + b.high};
    case Op::subtract: return Range{a.low - b.high, a.high - b.low};
    case Op::minimum: return Range{std::min(a.low, b.low), std::min(a.high, b.high)};
    case Op::maximum: return Range{std::max(a.low, b.low), std::max(a.high, b.high)};
    case Op::select: return Range{std::min(a.low, b.low), std::max(a.high, b.high)};
    case Op::multiply:
      if (small) return Range{a.low * b.low, a.high * b.high};
      break;
    case Op::divide:
      if (natural && b.low > 0) return Range{a.low / b.high, a.high / b.low};
      break;
    case Op::fmod:
      if (natural) return Range{0, std::min(a.high, std::max<Bound>(b.high - 1, 0))};
      break;
    case Op::bit_and:
      if (natural) return Range{0, std::min(a.high, b.high)};
      if (a.low >= 0 || b.low >= 0) return Range{0, a.low >= 0 ? a.high : b.high};
      break;
    case Op::shift_right:
      if (natural) return Range{0, a.high >> std::min<Bound>(b.low, 64)};
      break;
    default: break;
  }
  return std::nullopt;
}

}  // namespace

Range Range::of(DType dtype) {
  if (!is_integer(dtype)) return {0, 1};
  return {value_of(dtype, lowest_bits(dtype)), value_of(dtype, highest_bits(dtype))};
}

Range Ranges::of(ir::Id id) {
  while (ranges_.size() <= id) ranges_.push_back(derive(program_.code[ranges_.size()]));
  return ranges_[id];
}

void Ranges::assume(ir::Id id, Range range) {
  Range known = of(id);
  Range both{std::max(known.low, range.low), std::min(known.high, range.high)};
  // An empty range is that of code which never runs, and would upset the arithmetic above.
  if (both.low <= both.high) ranges_[id] = both;
}

Range Ranges::derive(const ir::Instruction& instruction) const {
  Range any = Range::of(instruction.dtype);
  if (!is_integer(instruction.dtype)) return any;
  if (instruction.kind == ir::Kind::constant) {
    Bound value = value_of(instruction.dtype, instruction.immediate);
    return {value, value};
  }
  if (instruction.kind == ir::Kind::local_id) return {0, program_.group_size - 1};
  if (instruction.kind != ir::Kind::compute) return any;

  const auto& x = instruction.operands;
  std::optional<Range> result;
  if (x.size() >= 2) {
    result = exact(instruction.op, ranges_[x[x.size() - 2]], ranges_[x.back()]);
  } else if (instruction.op == Op::cast && !is_floating(program_.code[x[0]].dtype)) {
    result = ranges_[x[0]];
  }
  return result && result->within(any) ? *result : any;
}

}  // namespace plait::language
