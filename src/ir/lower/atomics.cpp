// Atomics on any dtype, from atomics on words.
#include "ir/lower/passes.h"
#include "ir/lower/words.h"

namespace plait::ir {
namespace {

// What the element holds after the operation.
Value combine(AtomicOp op, Value old, const Values& operands) {
  Value value = operands[0];
  switch (op) {
    case AtomicOp::add:
    case AtomicOp::fetch_add: return old + value;
    case AtomicOp::minimum: return minimum(old, value);
    case AtomicOp::maximum: return maximum(old, value);
    case AtomicOp::bit_and: return old & value;
    case AtomicOp::bit_or: return old | value;
    case AtomicOp::bit_xor: return old ^ value;
    case AtomicOp::load: return old;
    case AtomicOp::store:
    case AtomicOp::exchange: return value;
    case AtomicOp::compare_exchange: return select(old == operands[1], value, old);
  }
  return {};
}

// Whether the operation on a word gives the right bits for an element that fills the word.
bool same_on_word(AtomicOp op, DType dtype, DType word) {
  if (dtype == word) return true;
  return is_integer(dtype) && op != AtomicOp::minimum && op != AtomicOp::maximum;
}

}  // namespace

Value Words::atomic(AtomicOp op, Value index, const Values& operands) const {
  DType dtype = operands[0].dtype();
  if (dtype == bool_) {
    // A sum of bools is their OR.
    builder_->if_(operands[0], [&] { store(index, {builder_->integer(bool_, 1)}); });
    return {};
  }
  if (layout_.is_local) {
    Value old = load(dtype, index, 1)[0];
    store(index, {combine(op, old, operands)});
    return old;
  }
  Place place = locate(dtype, index);
  if (pitch(dtype) > bit_width(layout_.word)) {
    add_with_carry(place.word, operands[0]);
    return {};
  }
  if (pitch(dtype) < bit_width(layout_.word) || !same_on_word(op, dtype, layout_.word)) {
    return retry_until_stored(op, place, operands);
  }
  Values bits;
  for (Value operand : operands) bits.push_back(to_bits(operand, bits_dtype()));
  return from_bits(word_atomic(op, place.word, bits), dtype);
}

Value Words::word_atomic(AtomicOp op, Value word, const Values& operands) const {
  Value value = bitcast(operands[0], layout_.word);
  Value old =
      op == AtomicOp::compare_exchange
          ? builder_->compare_exchange(storage_, word, bitcast(operands[1], layout_.word), value)
          : builder_->atomic(op, storage_, word, value);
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
  Value others = ~(builder_->constant(bits_dtype(), bit_mask(dtype)) << place.bit);
  Variable seen(load_words(place.word, 1)[0]);
  builder_->loop([&] {
    Value expected = seen.get();
    Value element = combine(op, from_bits(expected >> place.bit, dtype), operands);
    Value desired = (expected & others) | (to_bits(element, bits_dtype()) << place.bit);
    Value found = word_atomic(AtomicOp::compare_exchange, place.word, {desired, expected});
    builder_->break_if(found == expected);
    seen.set(found);
  });
  return from_bits(seen.get() >> place.bit, dtype);
}

}  // namespace plait::ir
