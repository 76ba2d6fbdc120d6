// The little of WebGPU that the driver needs, which wgpu-native or a browser can supply.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "ir/lower/lower.h"

namespace plait::webgpu {

enum class Hardware : std::uint8_t { discrete, integrated, unknown, software };  // Best first.

struct DeviceFacts {
  std::string description;
  Hardware hardware = Hardware::unknown;
  ir::Target target;
  std::uint64_t max_binding_bytes = 0;
  std::uint32_t max_storage_buffers = 0;
  std::uint32_t uniform_alignment = 0;
  std::uint32_t max_group_size = 0;
  bool cuts_loops = false;  // Whether it silently ends a thread's loops, as lavapipe does.
  /// Whether its compiler is known to leave `fma` and conversions as they are written, so that a
  /// probe of them speaks for every kernel.
  bool is_worth_probing = false;
  double nanoseconds_per_tick = 0;  // Of timestamps; 0 if there are no queries for them.
};

/// On a device that `cuts_loops`, every pipeline has a status word here, beside its other buffers.
inline constexpr std::uint32_t kStatusBinding = 100;

/// The most that one batch writes to the uniform buffer.
inline constexpr std::size_t kUniformBytes = std::size_t{64} << 10;

/// Objects of the API. Each may be destroyed while commands that use it are recorded or queued.
struct GpuBuffer {
  virtual ~GpuBuffer() = default;
};
struct Pipeline {
  virtual ~Pipeline() = default;
};
struct BindGroup {
  virtual ~BindGroup() = default;
};
struct QuerySet {
  virtual ~QuerySet() = default;
};

/// `upload` and `download` buffers are the ones that the host can map.
enum class Usage : std::uint8_t { storage, uniform, upload, download, queries };

/// Names a `submit`. 0 is before the first.
using Submission = std::uint64_t;

/// Offsets and sizes are multiples of 4. Failures are DeviceError.
class Device {
 public:
  virtual ~Device() = default;
  virtual const DeviceFacts& facts() const = 0;

  /// Null when the device is out of memory.
  virtual std::unique_ptr<GpuBuffer> create_buffer(Usage usage, std::size_t bytes) = 0;
  /// Binding 0 is a uniform buffer with a dynamic offset; one storage buffer follows for each
  /// element of `writable`.
  virtual std::unique_ptr<Pipeline> create_pipeline(const std::string& name,
                                                    const std::string& wgsl,
                                                    const std::vector<bool>& writable) = 0;
  virtual std::unique_ptr<BindGroup> create_bind_group(const Pipeline& pipeline,
                                                       const GpuBuffer& uniforms,
                                                       std::size_t uniform_bytes,
                                                       std::span<GpuBuffer* const> storage) = 0;

  /// These two record a command for the next `submit`.
  virtual void dispatch(const Pipeline& pipeline, const BindGroup& group,
                        std::uint32_t uniform_offset, std::uint32_t x, std::uint32_t y) = 0;
  virtual void copy(const GpuBuffer& from, std::size_t from_offset, const GpuBuffer& to,
                    std::size_t to_offset, std::size_t bytes) = 0;
  /// Takes effect after all that was submitted, but before the commands recorded since.
  virtual void write(const GpuBuffer& to, std::size_t offset, const void* from,
                     std::size_t bytes) = 0;
  /// Whether there is memory for a write of this size. There always is for a batch's uniforms.
  virtual bool can_write(std::size_t /*bytes*/) { return true; }
  virtual Submission submit() = 0;
  /// Follows the thread's `WaitPolicy`.
  virtual void wait(Submission submission) = 0;

  /// Maps the start of a buffer that submitted work has finished with.
  virtual std::byte* map(const GpuBuffer& buffer, std::size_t bytes) = 0;
  virtual void unmap(const GpuBuffer& buffer) = 0;

  /// Waits for all work, reads the status word, and sets it back to 0.
  virtual std::uint32_t take_status() { return 0; }

  virtual std::unique_ptr<QuerySet> create_query_set(std::uint32_t timestamps) = 0;
  /// These two record commands too. The first notes when all earlier ones have finished.
  virtual void write_timestamp(const QuerySet& set, std::uint32_t index) = 0;
  virtual void resolve_timestamps(const QuerySet& set, std::uint32_t count,
                                  const GpuBuffer& to) = 0;
};

/// At least 1. Throws DeviceError with the cause and a remedy if there is no adapter.
int adapter_count();

/// What an adapter below `adapter_count()` runs on.
Hardware adapter_hardware(int ordinal);

/// Opens an adapter; the best is 0. `baseline` asks for no optional feature and the default limits.
std::unique_ptr<Device> open_device(int ordinal, bool baseline);

}  // namespace plait::webgpu
