// Transfers go through pinned stages, which is faster than the driver's route for ordinary memory.
#include "backends/cuda/device_memory.h"

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "backends/cuda/waits.h"
#include "core/waits.h"

namespace plait::cuda {
namespace {

constexpr std::size_t kStageBytes = 2 << 20;

DevicePointer address_of(const void* block) { return reinterpret_cast<std::uintptr_t>(block); }

}  // namespace

// The stages of one transfer. Other threads may start transfers while it waits.
class DeviceMemory::Lease {
 public:
  explicit Lease(DeviceMemory& memory) : memory_(memory) {
    std::vector<Stages>& free = memory.free_stages_;
    if (free.empty()) {
      free.reserve(free.capacity() + 1);  // So that giving them all back cannot fail.
      free.push_back(memory.make_stages());
    }
    stages_ = free.back();
    free.pop_back();
  }
  ~Lease() { memory_.free_stages_.push_back(stages_); }
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;

  std::size_t size() const { return stages_.size(); }
  const Stage& operator[](std::size_t turn) const { return stages_[turn % size()]; }
  /// Waits until the GPU has finished with the stage.
  const Stage& idle(std::size_t turn) const {
    wait_for_event(memory_.stream_, (*this)[turn].done);
    return (*this)[turn];
  }

 private:
  DeviceMemory& memory_;
  Stages stages_;
};

DeviceMemory::DeviceMemory(const std::string& device, const Stream& stream)
    : Memory(device, INT64_MAX),
      stream_(stream),
      api_(stream.api),
      sharing_(stream),
      free_stages_{make_stages()} {}

DeviceMemory::Stages DeviceMemory::make_stages() const {
  Stream::Scope scope(stream_);
  Stages stages;
  for (Stage& stage : stages) {
    api_.check(api_.allocate_pinned(&stage.bytes, kStageBytes), "pinning host memory");
    api_.check(api_.create_event(&stage.done, kEventWithoutTiming), "creating an event");
  }
  return stages;
}

void DeviceMemory::upload(const void* from, const Buffer& to, std::size_t bytes) {
  Stream::Scope scope(stream_);
  Lease stages(*this);
  for (std::size_t done = 0; done < bytes; done += kStageBytes) {
    std::size_t size = std::min(kStageBytes, bytes - done);
    if (done > 0) checkpoint();
    const Stage& stage = stages.idle(turn_++);
    std::memcpy(stage.bytes, static_cast<const char*>(from) + done, size);
    api_.check(
        api_.copy_to_device(address_of(to.block()) + done, stage.bytes, size, stream_.handle),
        "uploading");
    api_.check(api_.record_event(stage.done, stream_.handle), "uploading");
  }
}

void DeviceMemory::download(const Buffer& from, std::size_t offset, void* to, std::size_t bytes) {
  Stream::Scope scope(stream_);
  Lease stages(*this);
  std::size_t pieces = (bytes + kStageBytes - 1) / kStageBytes;
  auto size_of = [&](std::size_t piece) {
    return std::min(kStageBytes, bytes - piece * kStageBytes);
  };
  for (std::size_t asked = 0, taken = 0; taken < pieces; ++taken) {
    if (taken > 0) checkpoint();
    // The stream orders these after any transfer that still uses the stage.
    for (; asked < std::min(pieces, taken + stages.size()); ++asked) {
      const Stage& stage = stages[asked];
      DevicePointer source = address_of(from.block()) + offset + asked * kStageBytes;
      api_.check(api_.copy_to_host(stage.bytes, source, size_of(asked), stream_.handle),
                 "downloading");
      api_.check(api_.record_event(stage.done, stream_.handle), "downloading");
    }
    std::memcpy(static_cast<char*>(to) + taken * kStageBytes, stages.idle(taken).bytes,
                size_of(taken));
  }
  sharing_.collect();
}

void DeviceMemory::copy(const Buffer& from, const Buffer& to, std::size_t bytes) {
  Stream::Scope scope(stream_);
  api_.check(
      api_.copy_on_device(address_of(to.block()), address_of(from.block()), bytes, stream_.handle),
      "copying");
}

void DeviceMemory::synchronize() {
  Stream::Scope scope(stream_);
  wait_for_stream(stream_);
  sharing_.collect();
}

void* DeviceMemory::allocate_block(std::size_t bytes) {
  Stream::Scope scope(stream_);
  DevicePointer address = 0;
  int status = api_.allocate(&address, bytes);
  if (status == kOutOfMemory) return nullptr;
  api_.check(status, "allocating");
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr): only a handle
}

void DeviceMemory::free_block(void* block, std::size_t /*bytes*/) noexcept {
  LongWork work;
  Stream::Scope scope(stream_);
  api_.synchronize_stream(stream_.handle);
  api_.free(address_of(block));
}

}  // namespace plait::cuda
