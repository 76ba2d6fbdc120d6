// Runs a launch once, or after a race a second time to find the earlier access.
#include "backends/check/launch.h"

#include <algorithm>

#include "backends/check/checker.h"

namespace plait::check {
namespace {

// Histories are small because they do not say which thread or line did what. The interpreter
// repeats itself exactly, so this can look out for the earlier access of a race that is known.
class Witness final : public Checker {
 public:
  Witness(const Launch& launch, const Race& race)
      : Checker(launch),
        race_(race),
        is_global_(ir::is_global(launch.program.storage[race.later.instruction->immediate].space)) {
  }

  void access(const ir::Instruction& instruction, std::span<const std::uint8_t> active,
              std::span<const std::int64_t> indices) override {
    // Of the atomic stores to a cell, the one that counts as the first is met first.
    if (instruction.immediate == race_.later.instruction->immediate &&
        (Touch(instruction, false).effects & race_.effects) != 0) {
      std::size_t size = itemsize(instruction.dtype);
      for (std::uint32_t thread = 0; thread < active.size(); ++thread) {
        std::size_t within = race_.offset - static_cast<std::size_t>(indices[thread]) * size;
        if (active[thread] == 0 || within >= size * instruction.width) continue;
        Event earlier = event(instruction, thread);
        if (is_unordered(earlier, race_.later)) reporter().race(earlier, race_);
      }
    }
    Checker::access(instruction, active, indices);
  }

 private:
  bool is_unordered(const Event& a, const Event& b) const {
    if (a.group != b.group) return is_global_;
    return a.phase == b.phase && a.thread != b.thread;
  }

  Race race_;
  bool is_global_;
};

}  // namespace

std::vector<StorageUse> storage_uses(const ir::Program& program) {
  std::vector<StorageUse> uses(program.storage.size());
  for (const ir::Instruction& instruction : program.code) {
    if (!is_access(instruction)) continue;
    StorageUse& use = uses[instruction.immediate];
    std::size_t size = itemsize(instruction.dtype);
    std::size_t bytes = size * instruction.width;
    use.cell_bytes = use.cell_bytes == 0 ? bytes : std::min(use.cell_bytes, bytes);
    if ((Touch(instruction, true).effects & (kWrite | kAtomicWrite)) != 0) use.stored_bytes = size;
  }
  return uses;
}

void run_checked(const Launch& launch, const cpu::Interpreter& interpreter, std::byte* workspace) {
  SmallVector<std::byte*, 16> addresses;
  for (const Buffer* buffer : launch.buffers) {
    addresses.push_back(buffer->block() != nullptr ? Block::of(*buffer).data() : nullptr);
  }
  cpu::Interpreter::Arguments arguments{.buffers = {addresses.data(), addresses.size()},
                                        .parameters = launch.parameters,
                                        .alone = true};
  auto run = [&](Checker&& checker) {
    interpreter.run(arguments, 0, launch.groups, workspace, &checker);
    checker.commit();
  };
  try {
    run(Checker(launch));
  } catch (const Race& race) {
    run(Witness(launch, race));
  }
}

}  // namespace plait::check
