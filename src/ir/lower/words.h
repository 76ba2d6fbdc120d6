// Elements of any dtype in a buffer or an array that holds only words.
#pragma once

#include "ir/builder.h"

namespace plait::ir {

/// How one storage is declared on the target.
struct WordLayout {
  DType word = uint32;     // Another dtype only where atomics need it.
  int lanes = 1;           // The words of a vector. Every store covers whole vectors.
  bool is_padded = false;  // Whether each element narrower than a word has one to itself.
  bool is_local = false;
};

/// Records the accesses to one storage. Indices are uint32, and count elements as the IR's do.
class Words {
 public:
  Words(Builder& builder, StorageId storage, WordLayout layout)
      : builder_(&builder), storage_(storage), layout_(layout) {}

  Values load(DType dtype, Value index, int width) const;
  void store(Value index, const Values& values) const;
  /// `operands` are those of the instruction, after its index.
  Value atomic(AtomicOp op, DType dtype, Value index, const Values& operands) const;

 private:
  /// Where an element starts.
  struct Place {
    Value word;  // Its index.
    Value bit;   // Within the word, as `bits_dtype()`.
  };

  DType bits_dtype() const { return unsigned_like(layout_.word); }
  /// The bits from the start of one element to the start of the next.
  int pitch(DType dtype) const;
  Place locate(DType dtype, Value index) const;
  Values load_words(Value first, int count) const;
  /// Whether the same operation on the word around an element does the job.
  bool works_on_word(AtomicOp op, DType dtype) const;
  /// A mask of the rest of the word around an element.
  Value other_bits(DType dtype, const Place& place) const;
  /// One of the target's own atomics, on the bits of a word.
  Value word_atomic(AtomicOp op, Value word, const Values& operands) const;
  void add_with_carry(Value word, Value value) const;
  Value retry_until_stored(AtomicOp op, const Place& place, const Values& operands) const;

  Builder* builder_;
  StorageId storage_;
  WordLayout layout_;
};

/// An element's bits, zero-extended or truncated to an unsigned dtype.
Value to_bits(Value element, DType bits_dtype);

/// The element in the low end of `bits`.
Value from_bits(Value bits, DType dtype);

}  // namespace plait::ir
