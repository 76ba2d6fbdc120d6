// Turns a kernel into a routine: sizes the batch, lays out its arrays, and lifts work out of loops.
#include <algorithm>
#include <map>
#include <stdexcept>
#include <utility>

#include "backends/cpu/operations.h"
#include "backends/cpu/workgroups/routine.h"
#include "core/fail.h"

namespace plait::cpu::workgroups {
namespace {

using ir::Kind;
using ir::Op;

// Groups join a batch only while their shared and local arrays fit in this.
constexpr std::int64_t kBatchArrayBytes = 64 << 10;

// The outermost levels of code: that which runs once, and that which runs for each batch.
constexpr std::size_t kOnce = 0;
constexpr std::size_t kBatch = 1;

// What the translation needs to know of the code ahead.
struct Survey {
  explicit Survey(const ir::Program& kernel) : last_read(kernel.code.size()), ends(last_read) {
    std::vector<ir::Id> open;
    for (ir::Id id = 0; id < kernel.code.size(); ++id) {
      const ir::Instruction& instruction = kernel.code[id];
      for (std::size_t i = instruction.kind == Kind::set ? 1 : 0; i < instruction.operands.size();
           ++i) {
        last_read[instruction.operands[i]] = id;
      }
      if (instruction.kind == Kind::if_ || instruction.kind == Kind::loop) open.push_back(id);
      if (instruction.kind == Kind::end) {
        ends[open.back()] = id;
        open.pop_back();
      }
    }
  }

  std::vector<ir::Id> last_read;  // 0 if nothing reads the result.
  std::vector<ir::Id> ends;       // Of each `if_` and `loop`.
};

// Whether a thread might spin until another workgroup acts, which one in lockstep with it cannot.
bool may_wait(const ir::Program& kernel, const Survey& survey) {
  ir::Id loop_end = 0;
  for (ir::Id id = 0; id < kernel.code.size(); ++id) {
    const ir::Instruction& instruction = kernel.code[id];
    if (instruction.kind == Kind::loop) loop_end = std::max(loop_end, survey.ends[id]);
    if (instruction.kind == Kind::atomic && id < loop_end && survey.last_read[id] != 0 &&
        ir::is_global(kernel.storage[instruction.immediate].space)) {
      return true;
    }
  }
  return false;
}

std::int64_t groups_that_fit(const ir::Program& kernel) {
  std::int64_t bytes = 1;
  for (const ir::Storage& storage : kernel.storage) {
    std::int64_t copies = storage.space == ir::Space::local ? kernel.group_size : 1;
    bytes += copies * storage.length * static_cast<std::int64_t>(itemsize(storage.dtype));
  }
  return std::max<std::int64_t>(
      std::min(Mask::kMaxLanes / kernel.group_size, kBatchArrayBytes / bytes), 1);
}

class Translator {
 public:
  Translator(const ir::Program& kernel, bool monitored)
      : kernel_(kernel), monitored_(monitored), survey_(kernel), values_(kernel.code.size()) {}

  Routine run() {
    choose_extents();
    lay_out_storage();
    if (!monitored_) find_tallies();
    for (DType dtype : {uint8, uint16, uint32, uint64})
      routine_.loops[std::countr_zero(itemsize(dtype))] = lane_loops(dtype, uint32);
    routine_.narrow = narrow_loop();
    find_origins();

    for (ir::Id id = 0; id < kernel_.code.size(); ++id) values_[id] = translate(id);
    for (std::vector<Instruction>& block : levels_) {
      routine_.body = static_cast<int>(routine_.code.size());
      routine_.code.insert(routine_.code.end(), block.begin(), block.end());
      routine_.code.push_back({Opcode::stop});
    }
    link(routine_);
    return std::move(routine_);
  }

 private:
  struct Value {
    int reg = kUnused;
    DType dtype = bool_;
    std::size_t level = 0;  // In `levels_`.
    bool per_group = false;
    std::size_t mask = 0;  // For a variable, the place in `masks_` of the block that declares it.
  };
  using Values = SmallVector<Value, 3>;

  // An entry of the stack of masks.
  struct Block {
    bool is_loop = false;  // The outer of a loop's two.
    ir::Id end = 0;
    std::size_t branch_level = kOnce;  // Of the innermost `if_` at or around it.
  };

  void choose_extents() {
    if (kernel_.group_size > Mask::kMaxLanes) {
      fail<ValueError>("{}: a workgroup has {} threads, but the host runs at most {}", kernel_.name,
                       kernel_.group_size, Mask::kMaxLanes);
    }
    PerAxis& extents = routine_.extents;
    extents.back() = kernel_.group_size;
    const auto& shape = kernel_.group_shape;
    std::copy(shape.begin(), shape.end(), extents.end() - shape.size());
    if (routine_.group_size() != kernel_.group_size) extents = {1, 1, 1, kernel_.group_size};
    if (!monitored_ && !may_wait(kernel_, survey_)) extents[0] = groups_that_fit(kernel_);
  }

  void lay_out_storage() {
    std::size_t buffers = 0;
    for (const ir::Storage& storage : kernel_.storage) {
      if (ir::is_global(storage.space)) {
        routine_.storage.push_back({storage.space, buffers++});
        continue;
      }
      routine_.storage.push_back({storage.space, routine_.array_bytes});
      auto width = static_cast<std::int64_t>(itemsize(storage.dtype));
      routine_.array_bytes += round_up(copies(storage) * storage.length * width, kCacheLine);
    }
  }

  std::int64_t copies(const ir::Storage& array) const {
    return array.space == ir::Space::local ? routine_.lanes() : routine_.extents[0];
  }

  void find_tallies() {
    std::map<int, Tallied> candidates;  // With no storage once they are ruled out.
    for (ir::Id id = 0; id < kernel_.code.size(); ++id) {
      const ir::Instruction& i = kernel_.code[id];
      if (i.kind != Kind::load && i.kind != Kind::store && i.kind != Kind::atomic) continue;
      auto storage = static_cast<int>(i.immediate);
      Tallied& first =
          candidates.try_emplace(storage, Tallied{storage, i.atomic, i.dtype}).first->second;
      bool suits = i.kind == Kind::atomic && survey_.last_read[id] == 0 && Tally::suits(i.atomic) &&
                   i.atomic == first.op && i.dtype == first.dtype &&
                   ir::is_global(kernel_.storage[storage].space);
      if (!suits) first.storage = kUnused;
    }
    for (const auto& [storage, tallied] : candidates) {
      if (tallied.storage == kUnused) continue;
      routine_.storage[storage].tally = static_cast<int>(routine_.tallies.size());
      routine_.tallies.push_back(tallied);
    }
  }

  Value translate(ir::Id id) {
    const ir::Instruction& instruction = kernel_.code[id];
    DType dtype = instruction.dtype;
    Values operands;
    for (ir::Id operand : instruction.operands) operands.push_back(values_[operand]);
    switch (instruction.kind) {
      case Kind::constant: return constant(dtype, instruction.immediate);
      case Kind::parameter:
        return define({.opcode = Opcode::parameter,
                       .dtype = dtype,
                       .per_group = true,
                       .immediate = instruction.immediate},
                      {}, kOnce);
      case Kind::local_id: return local_id();
      case Kind::group_id:
        return define({.opcode = Opcode::group_id, .dtype = uint32, .per_group = true}, {}, kBatch);
      case Kind::compute: return compute(instruction.op, dtype, operands);
      case Kind::load:
      case Kind::store:
      case Kind::atomic: return access(instruction, operands);
      case Kind::extract:
        operands[0].reg += static_cast<int>(instruction.immediate);
        return operands[0];
      case Kind::in_range: watch(instruction, operands); break;
      case Kind::variable:
      case Kind::get: return define({Opcode::copy, operands[0].dtype}, operands, here());
      case Kind::set: set(instruction.operands[0], operands[1]); break;
      case Kind::if_:
        append({Opcode::if_}, operands, here());
        push({.branch_level = here()});
        break;
      case Kind::else_: append({Opcode::else_}, {}, here()); break;
      case Kind::loop:
        levels_.push_back({{Opcode::loop}});
        push({true, survey_.ends[id]});
        push({});
        break;
      case Kind::break_: leave(innermost_loop()); break;
      case Kind::continue_: leave(innermost_loop() + 1); break;
      case Kind::return_: leave(0); break;
      case Kind::end: close(); break;
      case Kind::barrier: watch(instruction, {}); break;  // Lanes in lockstep need no more.
      case Kind::shuffle:
      case Kind::ballot:
        watch(instruction, {});
        return define({instruction.kind == Kind::shuffle ? Opcode::shuffle : Opcode::ballot, dtype},
                      operands, here());
    }
    return {};
  }

  std::size_t here() const { return levels_.size() - 1; }

  void append(Instruction instruction, const Values& inputs, std::size_t level) {
    instruction.range = ramp_range(instruction.dtype);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      instruction.in[i] = inputs[i].reg;
      instruction.widths[i] = static_cast<std::uint8_t>(itemsize(inputs[i].dtype));
    }
    levels_[level].push_back(instruction);
  }

  Value define(Instruction instruction, const Values& inputs, std::size_t level) {
    instruction.out = routine_.registers++;
    append(instruction, inputs, level);
    return {instruction.out, instruction.dtype, level, instruction.per_group, masks_.size() - 1};
  }

  Value constant(DType dtype, Bits bits) {
    auto [known, is_new] = constants_.try_emplace({dtype, bits});
    if (is_new) {
      known->second =
          define({.opcode = Opcode::constant, .dtype = dtype, .per_group = true, .immediate = bits},
                 {}, kOnce);
    }
    return known->second;
  }

  Value local_id() { return define({Opcode::local_id, uint32}, {}, kOnce); }
  Value cast(Value x, DType dtype) { return x.dtype == dtype ? x : compute(Op::cast, dtype, {x}); }

  // No operation traps, so each can run as far out as its operands allow.
  Value compute(Op op, DType dtype, const Values& operands) {
    DType from = operands.back().dtype;
    if (passes_through_float32(op, from, dtype)) return cast(cast(operands[0], float32), dtype);
    Instruction instruction{Opcode::apply, dtype, op, true};
    std::size_t level = kOnce;
    for (const Value& operand : operands) {
      level = std::max(level, operand.level);
      instruction.per_group = instruction.per_group && operand.per_group;
    }
    if (keeps_bits(op, from, dtype)) {
      instruction.opcode = Opcode::reinterpret;
      return define(instruction, operands, level);
    }
    instruction.map = find_loop(op, from, dtype);
    if (op == Op::select) {
      instruction.opcode = Opcode::select;
      // Outside its branch, a guard on an address might fail in some lanes, and leave no ramp.
      if (is_integer(dtype)) level = std::max(level, masks_.back().branch_level);
    } else if (from == bool_ && (op == Op::bit_and || op == Op::bit_or)) {
      instruction.opcode = Opcode::logic;
    } else if (!is_floating(from) && !is_floating(dtype)) {
      instruction.opcode = Opcode::integer;
    }
    return define(instruction, operands, level);
  }

  void watch(const ir::Instruction& instruction, const Values& inputs) {
    if (!monitored_) return;
    Values wide;
    for (const Value& input : inputs) wide.push_back(cast(input, int64));
    append({.opcode = Opcode::watch, .item = static_cast<int>(routine_.watched.size())}, wide,
           here());
    routine_.watched.push_back(instruction);
  }

  // Where each lane's copy of each array starts. The groups' shared arrays follow each other.
  // Local ones interleave, so that the lanes of one element are adjacent.
  void find_origins() {
    origins_.resize(kernel_.storage.size());
    bool is_batched = routine_.extents[0] > 1;
    for (std::size_t i = 0; i < origins_.size(); ++i) {
      const ir::Storage& storage = kernel_.storage[i];
      bool is_local = storage.space == ir::Space::local;
      if (ir::is_global(storage.space) || (!is_local && !is_batched)) continue;
      DType dtype = counting_dtype(copies(storage) * storage.length);
      Value place = is_batched ? define({Opcode::place, dtype}, {}, kBatch) : constant(dtype, 0);
      origins_[i] = times(place, is_local ? kernel_.group_size : storage.length);
      if (is_local) origins_[i] = plus(origins_[i], local_id());
    }
  }

  Value times(Value x, std::int64_t factor) {
    return compute(Op::multiply, x.dtype, {x, constant(x.dtype, factor)});
  }
  Value plus(Value x, Value y) { return compute(Op::add, x.dtype, {x, cast(y, x.dtype)}); }

  Value locate(std::size_t storage, Value index) {
    const Value& origin = origins_[storage];
    if (origin.reg == kUnused)
      return itemsize(index.dtype) < itemsize(int32) ? cast(index, int32) : index;
    if (kernel_.storage[storage].space == ir::Space::local)
      index = times(cast(index, origin.dtype), routine_.lanes());
    return plus(origin, index);
  }

  // A wide access becomes one for each element. Those of a load have consecutive registers.
  Value access(const ir::Instruction& instruction, Values operands) {
    watch(instruction, {operands[0]});
    DType dtype = instruction.dtype;
    Value index = locate(instruction.immediate, operands[0]);
    Instruction made{.opcode = Opcode::atomic,
                     .dtype = dtype,
                     .item = static_cast<int>(routine_.accesses.size())};
    routine_.accesses.push_back(
        {static_cast<int>(instruction.immediate), lane_loops(dtype, index.dtype)});
    if (instruction.kind == Kind::atomic) {
      routine_.accesses.back().atomic = atomic_loops(instruction.atomic, dtype);
      operands[0] = cast(index, int64);
      return define(made, operands, here());
    }
    made.opcode = instruction.kind == Kind::load ? Opcode::load : Opcode::store;
    Value first{routine_.registers, dtype, here()};
    for (; made.immediate < instruction.width; ++made.immediate) {
      if (made.opcode == Opcode::load) {
        define(made, {index}, here());
      } else {
        append(made, {index, operands[made.immediate + 1]}, here());
      }
    }
    return first;
  }

  void set(ir::Id id, Value value) {
    const Value& variable = values_[id];
    // Lanes that have left a loop do not miss a variable that is read nowhere after it. So a
    // counter stays uniform however many of them break.
    std::size_t readers = variable.mask + 1;
    while (readers < masks_.size() && !masks_[readers].is_loop) ++readers;
    if (readers == masks_.size() || survey_.last_read[id] > masks_[readers].end)
      readers = variable.mask;
    append({.opcode = Opcode::set,
            .dtype = variable.dtype,
            .out = variable.reg,
            .levels = levels_above(readers)},
           {value}, here());
  }

  int levels_above(std::size_t mask) const { return static_cast<int>(masks_.size() - 1 - mask); }

  void push(Block block) {
    block.branch_level = std::max(block.branch_level, masks_.back().branch_level);
    masks_.push_back(block);
    routine_.masks = std::max(routine_.masks, static_cast<int>(masks_.size()));
  }

  std::size_t innermost_loop() const {
    for (std::size_t mask = masks_.size(); mask-- > 0;) {
      if (masks_[mask].is_loop) return mask;
    }
    fail<std::logic_error>("{} has a break or a continue outside any loop", kernel_.name);
  }

  void leave(std::size_t outermost) {
    append({.opcode = Opcode::leave, .levels = levels_above(outermost)}, {}, here());
  }

  void close() {
    masks_.pop_back();
    if (!masks_.back().is_loop) return append({Opcode::end}, {}, here());
    masks_.pop_back();
    append({Opcode::repeat}, {}, here());
    std::vector<Instruction> body = std::move(levels_.back());
    levels_.pop_back();
    levels_.back().insert(levels_.back().end(), body.begin(), body.end());
  }

  const ir::Program& kernel_;
  bool monitored_;
  Survey survey_;
  Routine routine_;
  std::vector<Value> values_;
  std::vector<Value> origins_;  // By storage. None if indices need no change.
  std::map<std::pair<DType, Bits>, Value> constants_;
  // The code that runs once, that for each batch, and that of each open loop. A loop joins its
  // parent only when it is complete, so what the parent gains until then comes before it.
  std::vector<std::vector<Instruction>> levels_{2};
  std::vector<Block> masks_{1};
};

}  // namespace

Routine translate(const ir::Program& kernel, bool monitored) {
  return Translator(kernel, monitored).run();
}

}  // namespace plait::cpu::workgroups
