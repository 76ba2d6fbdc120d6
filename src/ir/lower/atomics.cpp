// Atomics on any dtype, from atomics on words.
#include "ir/lower/atomic_forms.h"
#include "ir/lower/passes.h"
#include "ir/lower/words.h"

namespace plait::ir {
namespace {

// What the element holds after the operation.
Value combine(AtomicOp op, Value old, const Values& operands) {
  if (std::optional<Op> like = like_op(op)) return apply(*like, {old, operands[0]});
  if (op != AtomicOp::compare_exchange) return operands[0];
  DType bits = unsigned_like(old.dtype());
  return select(to_bits(old, bits) == to_bits(operands[1], bits), operands[0], old);
}

}  // namespace

Value Words::atomic(AtomicOp op, DType dtype, Value index, const Values& operands) const {
  op = plain_form(op, dtype);
  if (layout_.is_local) {
    Value old = load(dtype, index, 1)[0];
    if (op != AtomicOp::load) store(index, {combine(op, old, operands)});
    return old;
  }
  Place place = locate(dtype, index);
  if (pitch(dtype) > bit_width(layout_.word)) {
    add_with_carry(place.word, operands[0]);
    return {};
  }
  if (!works_on_word(op, dtype)) return retry_until_stored(op, place, operands);
  Values bits;
  for (Value operand : operands) bits.push_back(to_bits(operand, bits_dtype()) << place.bit);
  if (op == AtomicOp::bit_and) bits[0] = bits[0] | other_bits(dtype, place);
  return from_bits(word_atomic(op, place.word, bits) >> place.bit, dtype);
}

bool Words::works_on_word(AtomicOp op, DType dtype) const {
  bool has_no_neighbours = pitch(dtype) == bit_width(layout_.word);
  switch (op) {
    case AtomicOp::load:
    case AtomicOp::bit_and:
    case AtomicOp::bit_or:
    case AtomicOp::bit_xor: return true;
    case AtomicOp::store:
    case AtomicOp::exchange: return has_no_neighbours;
    case AtomicOp::add:
    case AtomicOp::fetch_add:
      return dtype == layout_.word || (has_no_neighbours && is_integer(dtype));
    // Padding may hold the carries of earlier sums.
    case AtomicOp::compare_exchange: return itemsize(dtype) == itemsize(layout_.word);
    default: return dtype == layout_.word;
  }
}

Value Words::other_bits(DType dtype, const Place& place) const {
  return ~(builder_->constant(bits_dtype(), bit_mask(unsigned_like(dtype))) << place.bit);
}

Value Words::word_atomic(AtomicOp op, Value word, const Values& operands) const {
  Values typed = {word};
  for (Value operand : operands) typed.push_back(bitcast(operand, layout_.word));
  Value old = builder_->emit({.kind = Kind::atomic,
                              .dtype = layout_.word,
                              .atomic = op,
                              .immediate = static_cast<std::uint64_t>(storage_)},
                             typed);
  return bitcast(old, bits_dtype());
}

// Each thread passes on the carry that it caused, so the sum is right once all have finished.
void Words::add_with_carry(Value word, Value value) const {
  Value low = low_word(value);
  Value old = word_atomic(AtomicOp::fetch_add, word, {low});
  Value high = high_word(value) + cast(old + low < old, uint32);
  builder_->if_(high != 0, [&] { word_atomic(AtomicOp::add, word + 1, {high}); });
}

Value Words::retry_until_stored(AtomicOp op, const Place& place, const Values& operands) const {
  DType dtype = operands[0].dtype();
  Value others = other_bits(dtype, place);
  Variable seen(word_atomic(AtomicOp::load, place.word, {}));
  builder_->loop([&] {
    Value expected = seen.get();
    Value element = combine(op, from_bits(expected >> place.bit, dtype), operands);
    Value desired = (expected & others) | (to_bits(element, bits_dtype()) << place.bit);
    builder_->break_if(desired == expected);  // As for most bids for a minimum or a maximum.
    Value found = word_atomic(AtomicOp::compare_exchange, place.word, {desired, expected});
    builder_->break_if(found == expected);
    seen.set(found);
  });
  return from_bits(seen.get() >> place.bit, dtype);
}

}  // namespace plait::ir
