// The monitor that looks for faults in one launch.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "backends/check/journal.h"
#include "backends/check/launch.h"
#include "backends/check/races.h"
#include "backends/check/report.h"

namespace plait::check {

/// Throws a `Race` for a race, and KernelError for any other fault. Unless committed, it undoes
/// the launch's writes when destroyed.
class Checker : public cpu::Monitor {
 public:
  explicit Checker(const Launch& launch);

  void begin_group(std::uint32_t group) override;
  void access(const ir::Instruction& instruction, std::span<const std::uint8_t> active,
              std::span<const std::int64_t> indices) override;
  void in_range(const ir::Instruction& instruction, std::span<const std::uint8_t> active,
                std::span<const std::int64_t> indices,
                std::span<const std::int64_t> extents) override;
  void converge(const ir::Instruction& instruction, std::span<const std::uint8_t> active) override;

  void commit();

 protected:
  /// What `thread` is now about to do.
  Event event(const ir::Instruction& instruction, std::uint32_t thread) const;
  const Reporter& reporter() const { return reporter_; }

 private:
  // What is known of one storage.
  struct Shadow {
    std::size_t bytes = 0;
    Block* block = nullptr;                   // If global.
    std::unique_ptr<Journal> journal;         // If global, and the program writes to it.
    std::vector<History> shared;              // By element.
    std::vector<std::uint8_t> local_written;  // By element, and then by thread.
  };

  // One instruction, as the threads of a group run it.
  struct Accesses {
    const ir::Instruction& instruction;
    std::span<const std::uint8_t> active;
    std::span<const std::int64_t> indices;
  };

  void check_aliases() const;
  std::size_t check_bounds(const Accesses& accesses, const Shadow& shadow) const;
  void check_input(const Accesses& accesses, const Shadow& shadow) const;
  void check_output(const Accesses& accesses, Shadow& shadow);
  void check_shared(const Accesses& accesses, Shadow& shadow);
  void check_local(const Accesses& accesses, Shadow& shadow);
  [[noreturn]] void fail_unwritten(const Accesses& accesses, std::uint32_t thread) const;

  const Launch& launch_;
  Reporter reporter_;
  std::vector<Shadow> shadows_;
  Races global_races_;
  Races shared_races_;
  unsigned accesses_ = 0;
  std::uint32_t group_ = 0;
  std::uint64_t barriers_ = 0;         // That this group has passed.
  std::uint64_t global_barriers_ = 0;  // Those of them that order global memory.
};

}  // namespace plait::check
