// Transfers go through pinned stages, which is faster than the driver's route for ordinary memory.
#include "backends/cuda/device_memory.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>

#include "backends/cuda/waits.h"
#include "core/waits.h"
#include "plait/errors.h"

namespace plait::cuda {
namespace {

constexpr std::size_t kStageBytes = 2 << 20;
// One thread copies at a fraction of the link's speed, and waking several pays only for large
// pieces. Pinning is slow, so these stages are made when a transfer first can fill two.
constexpr std::size_t kLargeStageBytes = 16 << 20;
constexpr std::size_t kMinTaskBytes = 512 << 10;
constexpr std::size_t kTasksPerStage = 8;

DevicePointer address_of(const void* block) { return reinterpret_cast<std::uintptr_t>(block); }

}  // namespace

// The stages of one transfer. Other threads may start transfers while it waits.
class DeviceMemory::Lease {
 public:
  Lease(DeviceMemory& memory, std::size_t transfer_bytes)
      : stage_bytes(memory.prepare_stages(transfer_bytes)),
        memory_(memory),
        free_(stage_bytes == kStageBytes ? memory.free_stages_ : memory.free_large_stages_) {
    stages_ = free_.back();
    free_.pop_back();
  }
  ~Lease() { free_.push_back(stages_); }
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;

  std::size_t size() const { return stages_.size(); }
  const Stage& operator[](std::size_t turn) const { return stages_[turn % size()]; }
  /// Waits until the GPU has finished with the stage.
  const Stage& idle(std::size_t turn) const {
    wait_for_event(memory_.stream_, (*this)[turn].done);
    return (*this)[turn];
  }

  const std::size_t stage_bytes;

 private:
  DeviceMemory& memory_;
  std::vector<Stages>& free_;
  Stages stages_;
};

DeviceMemory::DeviceMemory(const std::string& device, const Stream& stream,
                           cpu::ThreadPool& threads)
    : Memory(device, INT64_MAX),
      stream_(stream),
      api_(stream.api),
      sharing_(stream),
      threads_(threads),
      pinned_(stream) {
  make_stages(kStageBytes, free_stages_);
}

// Only a device that fails to open is ever destroyed.
DeviceMemory::~DeviceMemory() {
  for (const Stages& stages : free_stages_) destroy(stages);
  for (const Stages& stages : free_large_stages_) destroy(stages);
}

void DeviceMemory::make_stages(std::size_t bytes, std::vector<Stages>& sets) const {
  Stream::Scope scope(stream_);
  Stages stages;
  try {
    for (Stage& stage : stages) {
      void* pinned = nullptr;
      api_.check(api_.allocate_pinned(&pinned, bytes), "pinning host memory");
      stage.bytes = pinned;
      Handle event = nullptr;
      api_.check(api_.create_event(&event, kEventWithoutTiming), "creating an event");
      stage.done = event;
    }
    sets.reserve(sets.capacity() + 1);  // So that giving them all back cannot fail.
  } catch (...) {
    destroy(stages);
    throw;
  }
  sets.push_back(stages);
}

void DeviceMemory::destroy(const Stages& stages) const noexcept {
  Stream::Scope scope(stream_);
  for (const Stage& stage : stages) {
    if (stage.bytes != nullptr) api_.free_pinned(stage.bytes);
    if (stage.done != nullptr) api_.destroy_event(stage.done);
  }
}

std::size_t DeviceMemory::prepare_stages(std::size_t transfer_bytes) {
  if (transfer_bytes >= 2 * kLargeStageBytes) {
    try {
      if (free_large_stages_.empty()) make_stages(kLargeStageBytes, free_large_stages_);
      return kLargeStageBytes;
    } catch (const MemoryError&) {
      // Small ones are only slower, and results must stay readable once memory has run out.
    }
  }
  if (free_stages_.empty()) make_stages(kStageBytes, free_stages_);
  return kStageBytes;
}

void DeviceMemory::copy_on_host(const void* from, void* to, std::size_t bytes) {
  if (bytes < 2 * kMinTaskBytes) return void(std::memcpy(to, from, bytes));
  std::size_t share = std::max(kMinTaskBytes, std::bit_ceil(bytes) / kTasksPerStage);
  threads_.run(static_cast<std::int64_t>((bytes + share - 1) / share),
               [&](std::int64_t task, int /*thread*/) {
                 std::size_t first = static_cast<std::size_t>(task) * share;
                 std::memcpy(static_cast<char*>(to) + first, static_cast<const char*>(from) + first,
                             std::min(share, bytes - first));
               });
}

// A small upload is better staged, as the host need not wait then. A direct copy cannot be
// abandoned, so the wait for earlier work, which can, comes before it.
bool DeviceMemory::can_go_directly(const void* host, std::size_t bytes) {
  if (bytes < kStageBytes || !pinned_.holds(host, bytes)) return false;
  wait_for_stream(stream_);
  return true;
}

void DeviceMemory::finish_direct_copy(int status, const char* doing) {
  api_.check(status, doing);
  WaitPolicy policy(WaitPolicy::steadfast);
  synchronize();
}

void DeviceMemory::upload(const void* from, const Buffer& to, std::size_t bytes) {
  Stream::Scope scope(stream_);
  if (can_go_directly(from, bytes)) {
    return finish_direct_copy(
        api_.copy_to_device(address_of(to.block()), from, bytes, stream_.handle), "uploading");
  }
  Lease stages(*this, bytes);
  for (std::size_t done = 0; done < bytes; done += stages.stage_bytes) {
    std::size_t size = std::min(stages.stage_bytes, bytes - done);
    if (done > 0) checkpoint();
    const Stage& stage = stages.idle(turn_++);
    copy_on_host(static_cast<const char*>(from) + done, stage.bytes, size);
    api_.check(
        api_.copy_to_device(address_of(to.block()) + done, stage.bytes, size, stream_.handle),
        "uploading");
    api_.check(api_.record_event(stage.done, stream_.handle), "uploading");
  }
}

void DeviceMemory::download(const Buffer& from, std::size_t offset, void* to, std::size_t bytes) {
  Stream::Scope scope(stream_);
  if (can_go_directly(to, bytes)) {
    return finish_direct_copy(
        api_.copy_to_host(to, address_of(from.block()) + offset, bytes, stream_.handle),
        "downloading");
  }
  Lease stages(*this, bytes);
  std::size_t pieces = (bytes + stages.stage_bytes - 1) / stages.stage_bytes;
  auto size_of = [&](std::size_t piece) {
    return std::min(stages.stage_bytes, bytes - piece * stages.stage_bytes);
  };
  for (std::size_t asked = 0, taken = 0; taken < pieces; ++taken) {
    if (taken > 0) checkpoint();
    // The stream orders these after any transfer that still uses the stage.
    for (; asked < std::min(pieces, taken + stages.size()); ++asked) {
      const Stage& stage = stages[asked];
      DevicePointer source = address_of(from.block()) + offset + asked * stages.stage_bytes;
      api_.check(api_.copy_to_host(stage.bytes, source, size_of(asked), stream_.handle),
                 "downloading");
      api_.check(api_.record_event(stage.done, stream_.handle), "downloading");
    }
    copy_on_host(stages.idle(taken).bytes, static_cast<char*>(to) + taken * stages.stage_bytes,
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
