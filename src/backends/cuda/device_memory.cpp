// Transfers go through pinned stages, which is faster than the driver's route for ordinary memory.
#include "backends/cuda/device_memory.h"

#include <algorithm>
#include <cstdint>
#include <cstring>

namespace plait::cuda {
namespace {

constexpr std::size_t kStageBytes = 2 << 20;

DevicePointer address_of(const void* block) { return reinterpret_cast<std::uintptr_t>(block); }

}  // namespace

DeviceMemory::DeviceMemory(const std::string& device, const Stream& stream)
    : Memory(device, INT64_MAX), stream_(stream), api_(stream.api) {
  Stream::Scope scope(stream_);
  for (Stage& stage : stages_) {
    api_.check(api_.allocate_pinned(&stage.bytes, kStageBytes), "pinning host memory");
    api_.check(api_.create_event(&stage.done, kEventWithoutTiming), "creating an event");
  }
}

DeviceMemory::Stage& DeviceMemory::idle_stage(std::size_t turn) {
  Stage& stage = stages_[turn % stages_.size()];
  api_.check(api_.synchronize_event(stage.done), "waiting for the device");
  return stage;
}

void DeviceMemory::upload(const void* from, const Buffer& to, std::size_t bytes) {
  Stream::Scope scope(stream_);
  for (std::size_t done = 0; done < bytes; done += kStageBytes) {
    std::size_t size = std::min(kStageBytes, bytes - done);
    Stage& stage = idle_stage(turn_++);
    std::memcpy(stage.bytes, static_cast<const char*>(from) + done, size);
    api_.check(
        api_.copy_to_device(address_of(to.block()) + done, stage.bytes, size, stream_.handle),
        "uploading");
    api_.check(api_.record_event(stage.done, stream_.handle), "uploading");
  }
}

void DeviceMemory::download(const Buffer& from, std::size_t offset, void* to, std::size_t bytes) {
  Stream::Scope scope(stream_);
  std::size_t pieces = (bytes + kStageBytes - 1) / kStageBytes;
  auto size_of = [&](std::size_t piece) {
    return std::min(kStageBytes, bytes - piece * kStageBytes);
  };
  for (std::size_t asked = 0, taken = 0; taken < pieces; ++taken) {
    // The stream orders these after any upload that still uses the stage.
    for (; asked < std::min(pieces, taken + stages_.size()); ++asked) {
      Stage& stage = stages_[asked % stages_.size()];
      DevicePointer source = address_of(from.block()) + offset + asked * kStageBytes;
      api_.check(api_.copy_to_host(stage.bytes, source, size_of(asked), stream_.handle),
                 "downloading");
      api_.check(api_.record_event(stage.done, stream_.handle), "downloading");
    }
    std::memcpy(static_cast<char*>(to) + taken * kStageBytes, idle_stage(taken).bytes,
                size_of(taken));
  }
}

void DeviceMemory::copy(const Buffer& from, const Buffer& to, std::size_t bytes) {
  Stream::Scope scope(stream_);
  api_.check(
      api_.copy_on_device(address_of(to.block()), address_of(from.block()), bytes, stream_.handle),
      "copying");
}

void DeviceMemory::synchronize() {
  Stream::Scope scope(stream_);
  api_.check(api_.synchronize_stream(stream_.handle), "waiting for the device");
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
  Stream::Scope scope(stream_);
  api_.synchronize_stream(stream_.handle);
  api_.free(address_of(block));
}

}  // namespace plait::cuda
