// Runs a kernel on the host, a few workgroups at a time, with a lane for each thread.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "ir/program.h"

namespace plait::cpu {

/// Sees what the threads of a workgroup are about to do, and may throw to stop them. Spans have an
/// element for each thread, and `active` is 1 for those that run the instruction.
class Monitor {
 public:
  virtual ~Monitor() = default;
  virtual void begin_group(std::uint32_t group) = 0;
  /// A load, a store or an atomic. Indices count elements, and are sign-extended if signed.
  virtual void access(const ir::Instruction& instruction, std::span<const std::uint8_t> active,
                      std::span<const std::int64_t> indices) = 0;
  /// A `Kind::in_range`.
  virtual void in_range(const ir::Instruction& instruction, std::span<const std::uint8_t> active,
                        std::span<const std::int64_t> indices,
                        std::span<const std::int64_t> extents) = 0;
  /// A barrier, a shuffle or a ballot that some thread has reached.
  virtual void converge(const ir::Instruction& instruction,
                        std::span<const std::uint8_t> active) = 0;
};

/// A kernel in the form that the host runs. The threads of a workgroup move in lockstep under
/// masks, so one that waits for another of its group other than at a barrier waits for ever.
class Interpreter {
 public:
  /// The arguments of a launch, in the program's order.
  struct Arguments {
    std::span<std::byte* const> buffers;
    std::span<const Bits> parameters;
    bool alone = false;  // No other thread runs groups of the launch, so atomics can be plain.
  };

  /// If `monitored`, a monitor sees every access that the kernel names, one group after another.
  Interpreter(const ir::Program& kernel, bool monitored);
  ~Interpreter();

  /// The scratch space that one call of `run` needs, aligned to a cache line.
  std::size_t workspace_bytes() const;
  /// How many groups share the lanes. A call of `run` is best given a multiple of this.
  std::uint32_t batch_size() const;
  /// Runs groups `first` to `last - 1`. Threads may call it at once, each with its own workspace.
  void run(const Arguments& arguments, std::uint32_t first, std::uint32_t last,
           std::byte* workspace, Monitor* monitor = nullptr) const;
  std::string listing() const;

 private:
  struct Code;
  std::unique_ptr<const Code> code_;
};

}  // namespace plait::cpu
