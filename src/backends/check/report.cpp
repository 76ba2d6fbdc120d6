// Names kernels, threads, lines and storage, and gives a remedy for each fault.
#include "backends/check/report.h"

#include <algorithm>

#include "core/fail.h"

namespace plait::check {
namespace {

using Extents = SmallVector<std::uint32_t, 3>;

// "7" along one axis, and "(1, 3)" along several.
std::string coordinates(std::uint32_t id, const Extents& extents) {
  if (extents.size() <= 1) return std::to_string(id);
  std::string text = ")";
  for (std::size_t axis = extents.size(); axis-- > 0; id /= extents[axis]) {
    text.insert(0, (axis == 0 ? "(" : ", ") + std::to_string(id % extents[axis]));
  }
  return text;
}

std::string_view verb(const ir::Instruction& access) {
  if (access.kind != ir::Kind::atomic) return access.kind == ir::Kind::load ? "reads" : "writes";
  if (access.atomic == ir::AtomicOp::load) return "atomically reads";
  return access.atomic == ir::AtomicOp::store ? "atomically writes" : "atomically updates";
}

// The access that a claim is about: the next, unless that was optimised away. Null if unknown.
const ir::Instruction* access_after(const ir::Program& program, const ir::Instruction& claim) {
  auto next = std::find(program.code.begin(), program.code.end(), claim);
  if (next == program.code.end()) return nullptr;
  for (std::uint64_t axis = claim.immediate; ++next != program.code.end();) {
    if (is_access(*next)) return next->line == claim.line ? &*next : nullptr;
    if (next->kind != ir::Kind::in_range) continue;
    if (next->immediate <= axis) return nullptr;
    axis = next->immediate;
  }
  return nullptr;
}

std::string gap_remedy(const Block::Writer& first_writer) {
  if (first_writer.description.empty()) return "Write it first.";
  return fmt::format(
      "The array was first written as {}, which left this element out. Write it there.",
      first_writer.description);
}

std::string_view race_remedy(const Event& earlier, const Race& race, bool is_global) {
  const Event& later = race.later;
  int atomics = static_cast<int>(earlier.instruction->kind == ir::Kind::atomic) +
                static_cast<int>(later.instruction->kind == ir::Kind::atomic);
  if (earlier.group != later.group) {
    return atomics == 2 ? "The second may come before the element has a value, since nothing "
                          "orders two groups. Give it its first value before the launch."
                        : "Nothing orders two groups. Give each its own elements, make both "
                          "accesses atomic, or use two launches.";
  }
  if (earlier.barriers != later.barriers) {
    return "The barrier between them orders only shared memory. Use one that orders global memory "
           "too.";
  }
  if (atomics == 2) {
    return "The second may come before the element has a value. Put a barrier between them.";
  }
  return is_global ? "Give each thread its own elements, make both accesses atomic, or put a "
                     "barrier that orders global memory between them."
                   : "Put a barrier between them, give each thread its own elements, or make both "
                     "accesses atomic.";
}

}  // namespace

void Reporter::out_of_bounds(const Event& access, std::int64_t index, std::uint64_t length) const {
  // Of a vector that straddles the end, the first element outside.
  std::int64_t outside = index < 0 ? index : std::max(index, static_cast<std::int64_t>(length));
  raise("out-of-bounds access",
        fmt::format("{}, but the length is {}", account(access, outside), length),
        "Correct the index, or skip the access where it is out of range.");
}

void Reporter::misaligned(const Event& access, std::int64_t index) const {
  raise("misaligned access",
        fmt::format("{}, as the first of a vector of {}", account(access, index),
                    access.instruction->width),
        "A vector must start at a multiple of its length.");
}

void Reporter::out_of_range(const Event& claim, std::int64_t index, std::int64_t extent) const {
  const ir::Instruction* access = access_after(launch_.program, *claim.instruction);
  raise("out-of-bounds access",
        fmt::format("{} uses index {} on axis {}{} at {}, but the extent is {}", actor(claim),
                    index, claim.instruction->immediate,
                    access != nullptr ? " of " + storage_name(access->immediate) : "",
                    ir::to_string(claim.instruction->line), extent),
        "Correct the index, or skip the access where it is out of range.");
}

void Reporter::unwritten(const Event& access, std::size_t element,
                         const Block::Writer& first_writer) const {
  bool is_shared =
      launch_.program.storage[access.instruction->immediate].space == ir::Space::shared;
  raise("read of unwritten memory",
        account(access, static_cast<std::int64_t>(element)) + ", but nothing has written it",
        is_shared ? "Write it first, with a barrier between if another thread does so."
                  : gap_remedy(first_writer));
}

void Reporter::race(const Event& earlier, const Race& race) const {
  const ir::Instruction& later = *race.later.instruction;
  auto element = static_cast<std::int64_t>(race.offset / itemsize(earlier.instruction->dtype));
  raise("data race",
        fmt::format("{}, and {} {} it at {}", account(earlier, element), actor(race.later),
                    verb(later), ir::to_string(later.line)),
        race_remedy(earlier, race, ir::is_global(launch_.program.storage[later.immediate].space)));
}

void Reporter::divergent(const Event& arrival, std::uint32_t absent, std::size_t arrived) const {
  const ir::Instruction& meeting = *arrival.instruction;
  std::uint32_t threads = launch_.program.group_size;
  bool is_barrier = meeting.kind == ir::Kind::barrier;
  std::string_view name =
      is_barrier ? "barrier" : (meeting.kind == ir::Kind::shuffle ? "shuffle" : "ballot");
  std::string fault = fmt::format("divergent {}", name);
  std::string arrives =
      fmt::format("{} reaches the {} at {}", actor(arrival), name, ir::to_string(meeting.line));
  if (absent >= threads) {
    raise(fault, fmt::format("{}, but its subgroup has only {} threads", arrives, arrived),
          fmt::format("Make the size of the group a multiple of {}.", ir::kSubgroupSize));
  }
  raise(fault,
        fmt::format("{}, but thread {} does not; only {} of the {}'s {} threads do", arrives,
                    thread_name(absent), arrived, is_barrier ? "group" : "subgroup",
                    is_barrier ? threads : ir::kSubgroupSize),
        "Move it out of the branch or loop that they take differently, and let none return before "
        "it.");
}

void Reporter::alias(std::size_t written, std::size_t other) const {
  raise("overlapping arguments",
        fmt::format("{} is written, and is the same memory as {}", storage_name(written),
                    storage_name(other)),
        "Pass it once, or pass a copy.");
}

Block::Writer Reporter::as_writer(std::size_t storage) const {
  return {fmt::format("{} of kernel \"{}\"", storage_name(storage), launch_.program.name),
          launch_.uses[storage].stored_bytes};
}

void Reporter::raise(std::string_view fault, const std::string& account,
                     std::string_view remedy) const {
  fail<KernelError>("kernel \"{}\": {}: {}. {}", launch_.program.name, fault, account, remedy);
}

std::string Reporter::thread_name(std::uint32_t thread) const {
  return coordinates(thread, launch_.program.group_shape);
}

std::string Reporter::actor(const Event& event) const {
  Extents groups;
  for (Bits count : launch_.parameters.first(launch_.program.group_shape.size())) {
    groups.push_back(static_cast<std::uint32_t>(count));
  }
  return fmt::format("thread {} of group {}", thread_name(event.thread),
                     coordinates(event.group, groups));
}

std::string Reporter::storage_name(std::size_t storage) const {
  const std::vector<ir::Storage>& all = launch_.program.storage;
  if (!all[storage].name.empty()) return all[storage].name;
  auto kind_of = [](const ir::Storage& s) -> std::string_view {
    if (ir::is_global(s.space)) return "buffer";
    return s.space == ir::Space::shared ? "shared array" : "local array";
  };
  std::string_view kind = kind_of(all[storage]);
  auto before = std::count_if(all.begin(), all.begin() + static_cast<std::ptrdiff_t>(storage),
                              [&](const ir::Storage& s) { return kind_of(s) == kind; });
  return fmt::format("{} {}", kind, before + 1);
}

std::string Reporter::account(const Event& access, std::int64_t element) const {
  const ir::Instruction& instruction = *access.instruction;
  return fmt::format("{} {} element {} of {} at {}", actor(access), verb(instruction), element,
                     storage_name(instruction.immediate), ir::to_string(instruction.line));
}

void report_unwritten_download(const Block::Writer& first_writer, std::size_t offset) {
  fail<KernelError>(
      "check: read of unwritten memory: the host reads {} {} of an array, but nothing has written "
      "it. {}",
      first_writer.description.empty() ? "byte" : "element", offset / first_writer.element_bytes,
      gap_remedy(first_writer));
}

}  // namespace plait::check
