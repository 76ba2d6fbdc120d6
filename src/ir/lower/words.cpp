// Loads and stores of any dtype and width, as loads and stores of words.
#include "ir/lower/words.h"

#include <algorithm>
#include <bit>

#include "ir/lower/passes.h"

namespace plait::ir {

Value to_bits(Value element, DType bits_dtype) {
  DType dtype = element.dtype();
  return cast(dtype == bool_ ? element : bitcast(element, unsigned_like(dtype)), bits_dtype);
}

Value from_bits(Value bits, DType dtype) {
  Value own = cast(bits, unsigned_like(dtype));
  return dtype == bool_ ? own != 0 : bitcast(own, dtype);
}

int Words::pitch(DType dtype) const { return bit_width(layout_.is_padded ? layout_.word : dtype); }

Words::Place Words::locate(DType dtype, Value index) const {
  int word_bits = bit_width(layout_.word);
  if (pitch(dtype) >= word_bits) {
    return {index * (pitch(dtype) / word_bits), builder_->integer(bits_dtype(), 0)};
  }
  auto per_word = static_cast<unsigned>(word_bits / pitch(dtype));
  return {index >> std::countr_zero(per_word),
          cast((index & (per_word - 1)) * pitch(dtype), bits_dtype())};
}

Values Words::load_words(Value first, int count) const {
  int step = count >= layout_.lanes ? layout_.lanes : 1;
  Values words;
  for (int i = 0; i < count; i += step) {
    for (Value word : builder_->load(storage_, layout_.word, first + i, step)) {
      words.push_back(bitcast(word, bits_dtype()));
    }
  }
  return words;
}

Values Words::load(DType dtype, Value index, int width) const {
  int word_bits = bit_width(layout_.word);
  int bits = pitch(dtype) * width;
  Place place = locate(dtype, index);
  Values words = load_words(place.word, std::max(bits / word_bits, 1));
  if (bits < word_bits) words[0] = words[0] >> place.bit;
  Values elements;
  for (int start = 0; start < bits; start += pitch(dtype)) {
    auto word = static_cast<std::size_t>(start / word_bits);
    elements.push_back(from_bits(pitch(dtype) > word_bits ? join_words(words[word], words[word + 1])
                                                          : words[word] >> (start % word_bits),
                                 dtype));
  }
  return elements;
}

void Words::store(Value index, const Values& values) const {
  DType dtype = values[0].dtype();
  int word_bits = bit_width(layout_.word);
  int bits = 0;
  Values words;
  for (Value value : values) {
    if (pitch(dtype) > word_bits) {
      words.push_back(low_word(to_bits(value, uint64)));
      words.push_back(high_word(to_bits(value, uint64)));
    } else if (bits % word_bits == 0) {
      words.push_back(to_bits(value, bits_dtype()));
    } else {
      words.back() = words.back() | (to_bits(value, bits_dtype()) << (bits % word_bits));
    }
    bits += pitch(dtype);
  }

  Place place = locate(dtype, index);
  if (bits < word_bits) {
    // Other threads own the rest of the word. Only bits that end as 0 are cleared, so threads that
    // store the same value to one element do not disturb each other either.
    Value zeros = words[0] ^ ((Bits{1} << bits) - 1);
    word_atomic(AtomicOp::bit_and, place.word, {~(zeros << place.bit)});
    word_atomic(AtomicOp::bit_or, place.word, {words[0] << place.bit});
    return;
  }
  for (Value& word : words) word = bitcast(word, layout_.word);
  for (auto vector = words.begin(); vector != words.end(); vector += layout_.lanes) {
    builder_->store(storage_, place.word + (vector - words.begin()),
                    Values(vector, vector + layout_.lanes));
  }
}

}  // namespace plait::ir
