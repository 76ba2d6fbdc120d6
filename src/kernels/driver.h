// What the GPU algorithms need of a device.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "core/backend.h"
#include "ir/program.h"

namespace plait::plan {
class PreparedStep;
struct Step;
}  // namespace plait::plan

namespace plait::kernels {

/// Every device runs workgroups of 256 threads, and every dtype that `BackendInfo` admits.
struct Capabilities {
  int max_buffers = 0;  // That one kernel may bind.
  int max_group_size = 256;
  int shared_bytes = 0;             // For one workgroup.
  int multiprocessors = 0;          // An estimate, where the API does not tell.
  bool fast_shuffles = false;       // Otherwise subgroup operations go through shared memory.
  bool fast_multiply_high = false;  // Whether it beats a division.
  bool has_64_bit_atomics = false;  // Otherwise 64-bit integers have only `AtomicOp::add`.
  bool narrow_stores = false;       // Otherwise a store of less than 4 bytes takes two atomics.
  bool checks = false;              // As in `plan::KernelLimits`.
  /// Whether one kernel can address 2^31 elements or more, and has 64-bit atomics for them.
  bool wide_indices = false;
  /// Whether a workgroup may spin, with 64-bit atomics or narrower, on what one with a lower number
  /// is going to write.
  bool forward_progress = false;
  /// The size of the widest float that one instruction adds to a buffer. Wider ones take a loop.
  int float_atomic_bytes = 0;
  /// Whether the device has its own way to add those in shared memory, faster than a loop.
  bool has_shared_float_atomics = false;
  bool exact_fma = false;  // Whether `fma` rounds only once.
};

/// A compiled program. It may be destroyed while its launches are still queued.
class Kernel {
 public:
  explicit Kernel(std::size_t its_code_bytes) : code_bytes(its_code_bytes) {}
  virtual ~Kernel() = default;

  const std::size_t code_bytes;  // Of the binary or the text that the device was given.
};

/// The most loop iterations, nested ones included, that a thread may run. lavapipe silently ends
/// loops after this many.
inline constexpr std::int64_t kMaxLoopIterations = 65535;

/// A GPU's API. Failures are DeviceError or MemoryError, never an abort.
class Driver : public Backend {
 public:
  virtual const Capabilities& capabilities() const = 0;
  /// The program in the device's language, after lowering what the device lacks.
  virtual std::string source(const ir::Program& program) const = 0;
  virtual std::unique_ptr<Kernel> compile(const ir::Program& program) = 0;
  /// Queues `groups` workgroups, from 1 to 2^31 - 1. `buffers` and `parameters` are in the
  /// program's order; the program may leave some of them unused.
  virtual void launch(Kernel& kernel, std::uint32_t groups, std::span<const Buffer* const> buffers,
                      std::span<const Bits> parameters) = 0;
  /// The step of a routine as calls into a library, or null where kernels should do it.
  virtual std::unique_ptr<plan::PreparedStep> prepare_routine(const plan::Step& step);
};

}  // namespace plait::kernels
