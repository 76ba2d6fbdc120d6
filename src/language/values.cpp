// Constants, operations and variables of the kernel language.
#include <string_view>
#include <unordered_map>

#include "language/recorder.h"
#include "ops/convert.h"

namespace plait::detail::record {
namespace {

using language::Recorder;

// Public headers name operations by text, so that the table of them stays private.
ir::Op op_named(std::string_view name) {
  static const auto* const kOps = new std::unordered_map<std::string_view, ir::Op>{
#define PLAIT_ENTRY(op, arity, operands, result, cost) {#op, ir::Op::op},
      PLAIT_OPS(PLAIT_ENTRY)
#undef PLAIT_ENTRY
  };
  return kOps->at(name);
}

}  // namespace

Symbol constant(DType dtype, const Scalar& number) {
  Recorder& recorder = Recorder::current();
  Bits bits = ops::scalar_bits(recorder.name().c_str(), number, dtype);
  return recorder.symbol(recorder.builder.constant(dtype, bits));
}

Symbol apply(const char* op, DType result, std::initializer_list<Symbol> operands) {
  Recorder& recorder = Recorder::current();
  return recorder.symbol(recorder.builder.compute(op_named(op), result, recorder.values(operands)));
}

Symbol shift_count(Symbol count, DType dtype) {
  Recorder& recorder = Recorder::current();
  ir::Value value = recorder.value(count);
  if (recorder.ranges.of(value.id()).within(language::Range::of(dtype)) ||
      bit_width(value.dtype()) <= bit_width(dtype)) {
    return recorder.symbol(cast(value, dtype));
  }
  // Narrowing alone could wrap a count that shifts everything out to one that does not.
  return recorder.symbol(cast(minimum(cast(value, unsigned_like(value.dtype())), 64), dtype));
}

Symbol variable(Symbol initial) {
  Recorder& recorder = Recorder::current();
  return recorder.variable(recorder.value(initial));
}

Symbol read(Symbol variable) {
  Recorder& recorder = Recorder::current();
  return recorder.symbol(recorder.value(variable));
}

void assign(Symbol variable, Symbol value) {
  Recorder& recorder = Recorder::current();
  recorder.assign(variable, recorder.value(value));
}

std::size_t checked_lane(std::int64_t lane, std::size_t count) {
  if (static_cast<std::size_t>(lane) >= count) {
    Recorder::current().refuse<IndexError>("a Vec of {} has no element {}", count, lane);
  }
  return static_cast<std::size_t>(lane);
}

}  // namespace plait::detail::record
