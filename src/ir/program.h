// The typed, structured IR of kernels and of the scalar functions that they call.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/bits.h"
#include "core/hash.h"
#include "ir/op.h"

namespace plait::ir {

/// An instruction's place in `Program::code`, which also names its result. A result may be used
/// later in the block that made it, and in blocks nested there.
using Id = std::uint32_t;

enum class Kind : std::uint8_t {
  constant,   // `immediate` holds the bits.
  parameter,  // The launch or call argument at `immediate`; uniform in a kernel.
  local_id,   // uint32: the thread within its workgroup.
  group_id,   // uint32: the workgroup, uniform. Launches are one-dimensional.
  compute,    // `op` of the operands.

  // These access `Program::storage[immediate]` at operand 0, an index of any integer dtype that
  // counts elements of `dtype`. `width` adjacent elements move at once: a power of two, at most 16
  // bytes, of which the index is a multiple. Only global storage takes a `width` above 1.
  load,     // With `width` above 1, the result can only be passed to `extract`.
  extract,  // Element `immediate` of a wide load.
  store,    // Operands: the index, then `width` values.
  atomic,   // Operands: the index, the value and, to compare-exchange, the expected value.

  variable,  // Declares a variable, with operand 0 as its first value.
  get,       // Reads the variable in operand 0.
  set,       // Writes operand 1 to the variable in operand 0.

  if_,     // Opens a block that runs if operand 0 holds.
  else_,   // Closes the block of an `if_` and opens the other.
  loop,    // Opens a block that repeats until a `break_`.
  break_,  // Leaves the innermost loop.
  end,     // Closes a block.

  barrier,  // Waits for the workgroup, and orders its accesses to shared storage.
  shuffle,  // Operand 0 as lane operand 1 (uint32) of this subgroup has it. All lanes take part.
};

/// Relaxed read-modify-write operations on any dtype but the halves. `add` gives no result, which
/// lets a target build it from narrower atomics; the others give the old value and take 32- and
/// 64-bit integers.
enum class AtomicOp : std::uint8_t {
  add,
  fetch_add,
  minimum,
  maximum,
  bit_and,
  bit_or,
  bit_xor,
  exchange,
  compare_exchange,  // Never fails spuriously.
};

struct Instruction {
  Kind kind;
  DType dtype = bool_;  // Of the result, or of the elements stored.
  Op op = Op::copy;
  AtomicOp atomic = AtomicOp::add;
  std::uint8_t width = 1;
  std::uint64_t immediate = 0;
  SmallVector<Id, 3> operands = {};

  friend bool operator==(const Instruction&, const Instruction&) = default;
};

enum class Space : std::uint8_t {
  input,   // A buffer that nothing writes during the launch.
  output,  // A buffer that may be read and written, and overlaps no other.
  shared,  // An array for each workgroup, with unspecified first contents.
  local,   // An array for each thread, likewise.
};

constexpr bool is_global(Space space) { return space == Space::input || space == Space::output; }

/// Buffers have no dtype: each access names its own. A bool takes one byte, which holds 0 or 1.
/// Threads may store to neighbouring bytes at once.
struct Storage {
  Space space;
  DType dtype = bool_;       // Shared and local arrays only.
  std::uint32_t length = 0;  // Likewise.
};

/// A kernel, or a scalar function: one with `results` that uses no storage, ids or barriers.
struct Program {
  std::string name;  // An identifier, for profilers.
  std::uint32_t group_size = 1;
  std::vector<DType> parameters;
  std::vector<Storage> storage;  // A launch binds the global ones in this order.
  std::vector<Instruction> code;
  std::vector<Id> results;
  Digest digest;  // Of all the above.

  DType result_dtype(std::size_t i) const { return code[results[i]].dtype; }
};

/// Removes the instructions that affect nothing, and sets the digest.
void finalize(Program& program);

/// The cost of one pass over the code, in the units of `OpInfo::cost`.
int cost(const Program& program);

}  // namespace plait::ir
