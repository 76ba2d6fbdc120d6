// Shuffles of whole words, and subgroup operations through shared memory for a target without them.
#include "ir/lower/passes.h"
#include "ir/lower/words.h"

namespace plait::ir {
namespace {

class SubgroupLowering {
 public:
  explicit SubgroupLowering(const Target& target) : is_native_(target.has_subgroups) {}

  std::optional<Value> operator()(Builder& builder, const Instruction& instruction,
                                  const Values& operands) {
    if (instruction.kind == Kind::ballot && !is_native_) return ballot(builder, operands[0]);
    if (instruction.kind != Kind::shuffle) return std::nullopt;
    DType dtype = instruction.dtype;
    auto move = [&](Value word) { return shuffle(builder, word, operands[1]); };
    if (itemsize(dtype) < 8) return from_bits(move(to_bits(operands[0], uint32)), dtype);
    Value bits = to_bits(operands[0], uint64);
    Value low = move(low_word(bits));
    return from_bits(join_words(low, move(high_word(bits))), dtype);
  }

 private:
  Value shuffle(Builder& builder, Value word, Value lane) {
    if (is_native_) return builder.shuffle(word, lane);
    if (!words_) words_ = builder.declare({Space::shared, uint32, builder.program().group_size});
    Value thread = builder.local_id();
    builder.store(*words_, thread, word);
    return read(builder, *words_, (thread & -kSubgroupSize) | (lane & (kSubgroupSize - 1)));
  }

  // Each lane keeps its own bit of its subgroup's word.
  Value ballot(Builder& builder, Value condition) {
    if (!ballots_) {
      auto subgroups = ceil_div(builder.program().group_size, kSubgroupSize);
      ballots_ = builder.declare({Space::shared, uint32, static_cast<std::uint32_t>(subgroups)});
    }
    Value subgroup = builder.local_id() / kSubgroupSize;
    Value bit = 1 << (builder.local_id() & (kSubgroupSize - 1));
    builder.atomic(AtomicOp::bit_and, *ballots_, subgroup, ~bit);
    builder.atomic(AtomicOp::bit_or, *ballots_, subgroup, select(condition, bit, 0));
    return read(builder, *ballots_, subgroup);
  }

  static Value read(Builder& builder, StorageId array, Value index) {
    builder.barrier();
    Value word = builder.load(array, uint32, index);
    builder.barrier();
    return word;
  }

  bool is_native_;
  std::optional<StorageId> words_;
  std::optional<StorageId> ballots_;
};

}  // namespace

Program lower_subgroups(const Program& program, const Target& target) {
  return rewrite(program, SubgroupLowering(target));
}

}  // namespace plait::ir
