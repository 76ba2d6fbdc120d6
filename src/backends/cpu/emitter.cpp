// Records instructions, and broadcasts their operands.
#include "backends/cpu/emitter.h"

#include <algorithm>
#include <bit>

#include "backends/cpu/operations.h"

namespace plait::cpu {

using ir::Op;

Emitter::Emitter(const Tiling& tiling) : depths_{0} {
  code_.tiling = tiling;
  code_.blocks.emplace_back();
}

int Emitter::open_block(int parent) {
  code_.blocks.emplace_back();
  depths_.push_back(depths_[parent] + 1);
  return static_cast<int>(code_.blocks.size()) - 1;
}

int Emitter::open_loop(int parent, std::int64_t extent, int dim) {
  int body = open_block(parent);
  if (dim != kNone) dim_blocks_[dim] = body;
  code_.loops.push_back({extent, dim == kNone ? 1 : code_.tiling[dim].count, dim, body});
  return static_cast<int>(code_.loops.size()) - 1;
}

int Emitter::layout_block(Dims dims) const {
  // A tile that is short along its first dimension is a prefix of a full one. Any other is not.
  int block = kRoot;
  for (Dims rest = dims & (dims - 1); rest != 0; rest &= rest - 1) {
    block = inner(block, dim_blocks_[std::countr_zero(rest)]);
  }
  return block;
}

void Emitter::append(int block, const Instruction& instruction) {
  code_.blocks[block].push_back(instruction);
}

Lanes Emitter::declare(DType dtype, Dims dims, int block) {
  code_.registers.push_back({dtype, dims});
  return {static_cast<int>(code_.registers.size()) - 1, dtype, dims, block};
}

Lanes Emitter::define(DType dtype, int block, Instruction instruction) {
  Lanes result = declare(dtype, instruction.dims, block);
  instruction.out = result.reg;
  instruction.width = static_cast<std::uint8_t>(itemsize(dtype));
  append(block, instruction);
  return result;
}

Lanes Emitter::constant(DType dtype, Bits bits) {
  Lanes& known = constants_[{dtype, bits}];
  if (known.reg == kNone) {
    known =
        define(dtype, kRoot, {.opcode = Opcode::constant, .bits = bits, .map = fill_loop(dtype)});
  }
  return known;
}

Instruction Emitter::mapping(Op op, MapLoop loop, Dims dims, const LanesList& operands) {
  Instruction instruction{.opcode = Opcode::apply, .dims = dims, .op = op, .map = loop};

  for (std::size_t i = 0; i < operands.size(); ++i) {
    instruction.in[i] = operands[i].reg;
    if (operands[i].dims == 0) continue;
    instruction.steps[i] = static_cast<std::uint16_t>(kBlock * itemsize(operands[i].dtype));
  }
  return instruction;
}

Lanes Emitter::apply(Op op, DType dtype, const LanesList& operands) {
  Lanes last = operands.back();
  if (keeps_bits(op, last.dtype, dtype)) return {last.reg, dtype, last.dims, last.block};
  if (passes_through_float32(op, last.dtype, dtype)) return cast(cast(last, float32), dtype);
  Dims dims = 0;
  for (const Lanes& operand : operands) dims |= operand.dims;
  LanesList inputs = operands;
  int block = kRoot;
  for (Lanes& input : inputs) {
    if (input.dims != 0) input = expand(input, dims);
    block = inner(block, input.block);
  }
  return define(dtype, block, mapping(op, find_loop(op, last.dtype, dtype), dims, inputs));
}

Lanes Emitter::apply(Op op, const LanesList& operands) {
  return apply(op, ir::result_dtype(op, operands.back().dtype), operands);
}

Lanes Emitter::expand(Lanes x, Dims dims) {
  if (x.dims == dims) return x;
  int block = inner(x.block, layout_block(dims));
  auto [known, is_new] = expansions_.try_emplace({x.reg, dims, block});
  if (is_new) {
    Instruction instruction{.opcode = Opcode::expand, .dims = dims, .in = {x.reg, kNone, kNone}};
    instruction.move = move_loop(Move::copy, x.dtype);
    known->second =
        (x.dims == 0 ? variable(x, dims, block) : define(x.dtype, block, instruction)).reg;
  }
  return {known->second, x.dtype, dims, block};
}

Lanes Emitter::variable(Lanes initial, Dims dims, int block) {
  if (initial.dims != 0) initial = expand(initial, dims);
  MapLoop copy = arithmetic_loop(Op::copy, initial.dtype);
  return define(initial.dtype, block, mapping(Op::copy, copy, dims, {initial}));
}

// Makes the instruction that computes `value` write to `variable`, if nothing could tell.
bool Emitter::redirect(Lanes value, Lanes variable, int block) {
  if (value.dims != variable.dims || value.reg < variable.reg) return false;
  Block& instructions = code_.blocks[block];
  for (auto at = instructions.rbegin(); at != instructions.rend(); ++at) {
    if (at->opcode != Opcode::apply) return false;
    if (at->out == value.reg) {
      at->out = variable.reg;
      return true;
    }
    for (int reg : at->in) {
      if (reg == value.reg || reg == variable.reg) return false;
    }
  }
  return false;
}

void Emitter::assign(const LanesList& variables, LanesList values, int block) {
  auto count = [](const LanesList& list, Lanes x) {
    return std::count_if(list.begin(), list.end(), [&](Lanes y) { return x.reg == y.reg; });
  };
  for (Lanes& value : values) {
    if (count(variables, value) != 0) value = variable(value, value.dims, block);
  }
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (count(values, values[i]) == 1 && redirect(values[i], variables[i], block)) continue;
    variable(values[i], variables[i].dims, block);
    code_.blocks[block].back().out = variables[i].reg;
  }
}

}  // namespace plait::cpu
