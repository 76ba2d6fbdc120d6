// The interpreter: loops, element-wise instructions, loads and stores.
#include "backends/cpu/machine.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <span>

#include "backends/cpu/thread_pool.h"

namespace plait::cpu {
namespace {

static_assert(std::endian::native == std::endian::little,
              "An element is the first bytes of its Bits");

// A trip takes from tens of nanoseconds to a few hundred microseconds.
constexpr std::uint32_t kTripsPerCheckpoint = 128;

using Strides = std::array<std::int64_t, kMaxDims>;

// Along a shorter side, starting a loop takes longer than running it.
constexpr std::int64_t kShortSide = 8;

constexpr std::uintptr_t kSmallestPage = 4096;

std::uintptr_t page_of(const std::byte* address) {
  return reinterpret_cast<std::uintptr_t>(address) / kSmallestPage;
}

// On an AMD Zen, it made a sum and a stencil a fifth slower.
bool prefetching_pays() {
#ifdef __x86_64__
  static const bool kPays = (__builtin_cpu_init(), !__builtin_cpu_is("amd"));
  return kPays;
#else
  return true;
#endif
}

void fill(const Instruction& instruction, std::byte* out, const void* element) {
  instruction.map(out, {{static_cast<const std::byte*>(element)}, {}}, 1);
}

// A plain copy may go in any order. The last side should be long, and the one before it should
// finish the cache lines that the last one opens.
void order_for_copy(std::span<Side> sides) {
  if (sides.back().count < kShortSide)
    std::swap(sides.back(), *std::ranges::max_element(sides, {}, &Side::count));
  std::span<Side> outer = sides.first(sides.size() - 1);
  auto reach = [](const Side& side) { return std::max(std::abs(side.to), std::abs(side.from)); };
  std::swap(outer.back(), *std::ranges::min_element(outer, {}, reach));
}

// Hands the last two sides of a box to the instruction's loop.
void move_box(const Instruction& instruction, std::byte* to, const std::byte* from,
              const std::int64_t* offsets, const Side* sides, int rank) {
  if (rank == 2) return instruction.move(to, from, offsets, sides[0], sides[1]);
  for (std::int64_t i = 0; i < sides->count; ++i) {
    move_box(instruction, to + i * sides->to * instruction.width,
             from + i * sides->from * instruction.width, offsets + i * sides->offsets, sides + 1,
             rank - 1);
  }
}

}  // namespace

std::size_t Machine::workspace_bytes(const Code& code) {
  return code.scratch_bytes + code.loops.size() * sizeof(std::int64_t) +
         code.registers.size() * sizeof(std::byte*);
}

Machine::Machine(const Code& code, const plan::StepArguments& arguments, std::byte* workspace)
    : code_(code), arguments_(arguments), scratch_(workspace) {
  coordinates_ = reinterpret_cast<std::int64_t*>(workspace + code.scratch_bytes);
  lanes_at_ = reinterpret_cast<std::byte**>(coordinates_ + code.loops.size());
  for (std::size_t reg = 0; reg < code.registers.size(); ++reg) {
    lanes_at_[reg] = scratch_ + code.registers[reg].offset;
  }
  for (std::size_t dim = 0; dim < code.tiling.size(); ++dim) counts_[dim] = code.tiling[dim].count;
  count_lanes();
}

void Machine::run_rows(std::int64_t first, std::int64_t last) {
  run_nest(code_.rows, first, last, [](std::int64_t /*done*/) {});
}

void Machine::run_part(const Split& split, std::int64_t tile, std::size_t pass, std::int64_t part) {
  split_ = &split;
  tile_ = tile;
  pass_ = pass;
  part_ = part;
  run_rows(tile, tile + 1);
}

void Machine::seek(std::int64_t trip) {
  const SmallVector<int>& loops = code_.rows.loops;
  std::size_t moved = has_run_head_ ? loops.size() : 0;  // The outermost loop that has to.
  run_head();
  for (std::size_t level = loops.size(); level-- > 0;) {
    const Loop& loop = code_.loops[loops[level]];
    std::int64_t coordinate = trip % loop.trips() * loop.step;
    trip /= loop.trips();
    if (level < moved && coordinate != coordinates_[loops[level]]) moved = level;
    coordinates_[loops[level]] = coordinate;
  }
  for (std::size_t level = moved + 1; level < loops.size(); ++level) leave(loops[level]);
  for (; moved < loops.size(); ++moved) enter(loops[moved], coordinates_[loops[moved]]);
}

void Machine::run_lanes(std::int64_t count) {
  run_head();
  set_count(0, count);
  run_block(code_.innermost(code_.rows));
}

void Machine::run_head() {
  if (!has_run_head_) run_block(code_.rows.head);
  has_run_head_ = true;
}

void Machine::count_lanes() {
  lanes_[0] = 1;
  for (Dims dims = 1; dims < Dims{1} << code_.tiling.size(); ++dims) {
    lanes_[dims] = lanes_[dims & (dims - 1)] * counts_[std::countr_zero(dims)];
  }
  lanes_[0] = kBlock;
}

void Machine::set_count(int dim, std::int64_t count) {
  if (dim == kNone || counts_[dim] == count) return;
  counts_[dim] = count;
  count_lanes();
}

void Machine::enter(int loop, std::int64_t coordinate) {
  if (++trips_ % kTripsPerCheckpoint == 0) ThreadPool::checkpoint();
  const Loop& entered = code_.loops[loop];
  coordinates_[loop] = coordinate;
  set_count(entered.dim, std::min(entered.step, entered.extent - coordinate));
  run_block(entered.body);
}

void Machine::leave(int loop) { set_count(code_.loops[loop].dim, code_.loops[loop].step); }

void Machine::run_block(int block) {
  for (const Instruction& instruction : code_.blocks[block]) {
    int item = instruction.item;
    switch (instruction.opcode) {
      case Opcode::constant:
        fill(instruction, lanes_at_[instruction.out], &instruction.bits);
        break;
      case Opcode::scalar:
        fill(instruction, lanes_at_[instruction.out], &arguments_.scalars[item]);
        break;
      case Opcode::origin: {
        std::int64_t position = origin(code_.accesses[instruction.access]);
        fill(instruction, lanes_at_[instruction.out], &position);
        break;
      }
      case Opcode::ramp: {
        auto* out = reinterpret_cast<Bits*>(lanes_at_[instruction.out]);
        for (Bits i = 0, count = lanes_[instruction.dims]; i < count; ++i)
          out[i] = i * instruction.bits;
        break;
      }
      case Opcode::apply: apply(instruction); break;
      case Opcode::expand: expand(instruction); break;
      case Opcode::load: load(instruction); break;
      case Opcode::store: store(instruction); break;
      case Opcode::load_panel:
      case Opcode::store_panel: move_panel(instruction); break;
      case Opcode::column:
        lanes_at_[instruction.out] =
            lanes_at_[instruction.in[0]] + origin(code_.accesses[instruction.access]);
        break;
      case Opcode::check: check(instruction); break;
      case Opcode::when:
        if (find_lane(instruction, true) != nullptr) run_block(item);
        break;
      case Opcode::repeat:
        while (find_lane(instruction, true) != nullptr) run_block(item);
        break;
      case Opcode::loop:
        for (std::int64_t i = 0; i < code_.loops[item].extent; ++i) enter(item, i);
        break;
      case Opcode::pass:
        run_pass(item);
        if (split_ != nullptr && pass_ == static_cast<std::size_t>(item)) return;
        break;
      case Opcode::accumulate: accumulate(code_.folds[item]); break;
      case Opcode::yield: break;
    }
  }
}

void Machine::apply(const Instruction& instruction) {
  MapInputs inputs;
  for (int i = 0; i < 3; ++i) {
    inputs.data[i] = lanes_at_[std::max(instruction.in[i], 0)];
    inputs.step[i] = instruction.steps[i];
  }
  std::byte* out = lanes_at_[instruction.out];
  if (instruction.access != kNone) {
    const Access& access = code_.accesses[instruction.access];
    out = address(access, origin(access), instruction.width);
  }
  std::int64_t lanes = lanes_[instruction.dims];
  std::int64_t whole = lanes / kBlock;
  std::int64_t rest = lanes % kBlock;
  if (rest == 0 || !instruction.exact)
    return instruction.map(out, inputs, whole + (rest != 0 ? 1 : 0));

  instruction.map(out, inputs, whole);
  for (int i = 0; i < 3; ++i) inputs.data[i] += whole * inputs.step[i];
  alignas(kCacheLine) std::byte last[kBlock * sizeof(Bits)];
  instruction.map(last, inputs, 1);
  std::memcpy(out + whole * kBlock * instruction.width, last, rest * instruction.width);
}

const std::byte* Machine::find_lane(const Instruction& instruction, bool value) const {
  const void* found =
      std::memchr(lanes_at_[instruction.in[0]], value ? 1 : 0, lanes_[instruction.dims]);
  return static_cast<const std::byte*>(found);
}

void Machine::check(const Instruction& instruction) const {
  const std::byte* failed = find_lane(instruction, false);
  if (failed == nullptr) return;
  const auto* faults = reinterpret_cast<const std::int32_t*>(lanes_at_[instruction.in[1]]);
  auto* table = static_cast<std::int32_t*>(arguments_.fault_table->block());
  std::atomic_ref<std::int32_t>(table[arguments_.scalars[instruction.item]])
      .store(faults[failed - lanes_at_[instruction.in[0]]], std::memory_order_relaxed);
}

std::int64_t Machine::origin(const Access& access) const {
  std::int64_t position = access.offset;
  if (access.offset_slot != kNone)
    position += static_cast<std::int64_t>(arguments_.scalars[access.offset_slot]);
  for (const Access::Move& move : access.moves) position += coordinates_[move.loop] * move.stride;
  return position;
}

std::byte* Machine::address(const Access& access, std::int64_t position, std::int64_t width) const {
  return static_cast<std::byte*>(arguments_.buffers[access.buffer]->block()) + position * width;
}

// A processor's own prefetcher stops at each page, and rests while a tile is being worked on.
void Machine::prefetch_next(const Access& access, std::int64_t position, std::int64_t lanes,
                            std::int64_t width) const {
  if (access.size * width < kUncachedBytes || access.moves.empty() || !prefetching_pays()) return;
  Access::Move innermost = access.innermost_move();
  position += innermost.stride * code_.loops[innermost.loop].step;
  if (position < 0 || position + lanes > access.size) return;
  const std::byte* next = address(access, position, width);
  // Into the second level, as the first is full of registers.
  for (std::int64_t i = 0; i < lanes * width; i += kCacheLine) __builtin_prefetch(next + i, 0, 2);
}

void Machine::load(const Instruction& instruction) {
  const Access& access = code_.accesses[instruction.access];
  std::int64_t position = origin(access);
  std::byte*& out = lanes_at_[instruction.out];
  if (instruction.dims == 0) {
    if (instruction.in[1] != kNone)
      position += *reinterpret_cast<const std::int64_t*>(lanes_at_[instruction.in[1]]);
    return fill(instruction, out, address(access, position, instruction.width));
  }
  std::byte* from = address(access, position, instruction.width);
  std::int64_t lanes = lanes_[instruction.dims];
  std::int64_t padded = round_up(lanes, kBlock);
  // Between the rows of borrowed memory there may be pages that cannot be read.
  if (access.dense && position + padded <= access.size &&
      (!arguments_.buffers[access.buffer]->is_shared() ||
       page_of(from + lanes * instruction.width - 1) ==
           page_of(from + padded * instruction.width - 1))) {
    out = from;
    return prefetch_next(access, position, lanes, instruction.width);
  }
  out = scratch_ + code_.registers[instruction.out].offset;
  if (instruction.item != kNone) {
    const Access& target = code_.accesses[instruction.item];
    out = address(target, origin(target), instruction.width);
  }
  move(instruction, out, from, lane_strides(instruction.out), access.strides);
}

void Machine::store(const Instruction& instruction) {
  const Access& access = code_.accesses[instruction.access];
  std::byte* to = address(access, origin(access), instruction.width);
  const std::byte* from = lanes_at_[instruction.in[0]];
  if (!access.dense)
    return move(instruction, to, from, access.strides, lane_strides(instruction.in[0]));
  std::memcpy(to, from, (instruction.dims == 0 ? 1 : lanes_[instruction.dims]) * instruction.width);
}

void Machine::move_panel(const Instruction& instruction) const {
  const Access& access = code_.accesses[instruction.access];
  std::byte* elements = address(access, origin(access), instruction.width);
  int panel = std::max(instruction.out, instruction.in[0]);
  std::int64_t columns = code_.registers[panel].columns;
  auto pitch = static_cast<std::int64_t>(code_.bytes(panel) / instruction.width);
  std::int64_t lanes = lanes_[instruction.dims];
  std::int64_t stride = access.strides[std::countr_zero(instruction.dims)];
  if (instruction.opcode == Opcode::load_panel) {
    instruction.move(lanes_at_[panel], elements, nullptr, {columns, pitch, 1, 0},
                     {lanes, 1, stride, 0});
  } else {
    instruction.move(elements, lanes_at_[panel], nullptr, {columns, 1, pitch, 0},
                     {lanes, stride, 1, 0});
  }
}

void Machine::expand(const Instruction& instruction) {
  move(instruction, lanes_at_[instruction.out], lanes_at_[instruction.in[0]],
       lane_strides(instruction.out), lane_strides(instruction.in[0]));
}

Strides Machine::lane_strides(int reg) const {
  Strides strides{};
  std::int64_t stride = 1;
  for (Dims dims = reg == kNone ? 0 : code_.registers[reg].dims; dims != 0;) {
    int dim = std::bit_width(dims) - 1;
    strides[dim] = stride;
    stride *= counts_[dim];
    dims ^= Dims{1} << dim;
  }
  return strides;
}

void Machine::move(const Instruction& instruction, std::byte* to, const std::byte* from,
                   const Strides& to_strides, const Strides& from_strides) const {
  int offsets = instruction.in[1];
  Strides offset_strides = lane_strides(offsets);
  std::array<Side, kMaxDims + 2> sides;
  sides[0] = sides[1] = {1, 0, 0, 0};
  int end = 2;
  for (Dims dims = instruction.dims; dims != 0; dims &= dims - 1) {
    int dim = std::countr_zero(dims);
    Side side{counts_[dim], to_strides[dim], from_strides[dim], offset_strides[dim]};
    const Side& outer = sides[end - 1];
    bool continues = end > 2 && outer.to == side.to * side.count &&
                     outer.from == side.from * side.count &&
                     outer.offsets == side.offsets * side.count;
    if (continues) side.count *= sides[--end].count;
    sides[end++] = side;
  }
  int rank = std::max(2, end - 2);
  if (rank > 2 && offsets == kNone) order_for_copy(std::span(sides).subspan(2, rank));
  move_box(instruction, to, from,
           offsets == kNone ? nullptr : reinterpret_cast<const std::int64_t*>(lanes_at_[offsets]),
           &sides[end - rank], rank);
}

}  // namespace plait::cpu
