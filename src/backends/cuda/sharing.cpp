// Asks the driver whose a pointer is, orders streams, and gives borrowed memory back.
#include "backends/cuda/sharing.h"

#include <array>
#include <cstdint>
#include <utility>

#include "core/engine_lock.h"
#include "core/fail.h"
#include "core/waits.h"

namespace plait::cuda {
namespace {

// A host that ran far ahead of the GPU would keep every batch that it had borrowed, and exhaust the
// lender's memory. Beyond both of these, it waits for the oldest.
constexpr std::size_t kMaxReturningBytes = std::size_t{1} << 30;
constexpr std::size_t kFewReturning = 8;

const Stream* any_open_stream = nullptr;  // Under the engine lock.

// All are 0 for an address that the driver does not know.
struct PointerFacts {
  PointerFacts(const Stream& stream, const void* address) {
    std::array attributes = {kPointerMemoryType, kPointerIsManaged, kPointerOrdinal};
    std::array<void*, attributes.size()> values = {&memory_type, &is_managed, &ordinal};
    Stream::Scope scope(stream);
    status = stream.api.pointer_attributes(attributes.size(), attributes.data(), values.data(),
                                           reinterpret_cast<std::uintptr_t>(address));
  }

  int status = 0;
  unsigned memory_type = 0;
  unsigned is_managed = 0;
  int ordinal = 0;
};

// An array may be destroyed at any time, also while other code captures a graph. A query would
// then spoil the capture, and its failure would pass for the end of the work.
class BesideCaptures {
 public:
  explicit BesideCaptures(const Stream& stream) : scope_(stream), api_(stream.api) {
    api_.exchange_capture_mode(&mode_);
  }
  ~BesideCaptures() { api_.exchange_capture_mode(&mode_); }
  BesideCaptures(const BesideCaptures&) = delete;
  BesideCaptures& operator=(const BesideCaptures&) = delete;

 private:
  Stream::Scope scope_;
  const DriverApi& api_;
  int mode_ = kRelaxedCapture;
};

}  // namespace

StreamSharing::StreamSharing(const Stream& stream) : stream_(stream), api_(stream.api) {
  Stream::Scope scope(stream_);
  api_.check(api_.create_event(&event_, kEventWithoutTiming), "creating an event");
  any_open_stream = &stream_;
}

// Only a device that fails to open is ever destroyed.
StreamSharing::~StreamSharing() {
  if (any_open_stream == &stream_) any_open_stream = nullptr;
}

void StreamSharing::check_range(const char* function, const void* first, std::size_t bytes) {
  const void* last = static_cast<const std::byte*>(first) + (bytes - 1);
  for (const void* address : {first, last}) {
    PointerFacts facts(stream_, address);
    if (facts.status != kInvalidValue) api_.check(facts.status, "examining a pointer");
    if (facts.is_managed != 0) continue;
    if (facts.memory_type != kDeviceMemory && address == first) {
      fail<ValueError>("{}: address {} is not CUDA device memory; for host memory, use device cpu",
                       function, address);
    }
    if (facts.memory_type != kDeviceMemory) {
      fail<ValueError>("{}: the {} bytes from address {} run past the end of the CUDA memory there",
                       function, bytes, first);
    }
    if (facts.ordinal != stream_.ordinal) {
      fail<ValueError>("{}: address {} is on cuda:{}, not cuda:{}", function, address,
                       facts.ordinal, stream_.ordinal);
    }
  }
}

void StreamSharing::wait_for(const char* function, void* stream) {
  order(function, stream, stream_.handle, stream);
}

void StreamSharing::make_wait(const char* function, void* stream) {
  order(function, stream_.handle, stream, stream);
}

void StreamSharing::order(const char* function, Handle first, Handle second, Handle callers) {
  if (first == second) return;
  Stream::Scope scope(stream_);
  // An event would draw Plait's stream into the capture, and its kernels would never run.
  int capture = kNotCapturing;
  api_.check(api_.capture_status(callers, &capture), "examining the caller's stream");
  if (capture != kNotCapturing) {
    fail<ValueError>("{}: the stream is being captured into a CUDA graph, which Plait cannot join",
                     function);
  }
  int status = api_.record_event(event_, first);
  if (status == kInvalidHandle) {
    fail<ValueError>("{}: the stream does not belong to the primary context of cuda:{}", function,
                     stream_.ordinal);
  }
  api_.check(status, "ordering streams");
  api_.check(api_.wait_for_event(second, event_, 0), "ordering streams");
}

void StreamSharing::wait_for_all_streams() {
  Stream::Scope scope(stream_);
  if (api_.record_context != nullptr && api_.record_context(stream_.context, event_) == 0) {
    return api_.check(api_.wait_for_event(stream_.handle, event_, 0), "ordering streams");
  }
  LongWork work;
  api_.check(api_.synchronize_context(), "waiting for the device");
}

Handle StreamSharing::mark_queued_work() const noexcept {
  if (api_.query_stream(stream_.handle) != kNotReady) return nullptr;
  Handle done = nullptr;
  if (api_.create_event(&done, kEventWithoutTiming) == 0) {
    if (api_.record_event(done, stream_.handle) == 0) return done;
    api_.destroy_event(done);
  }
  api_.synchronize_stream(stream_.handle);
  return nullptr;
}

void StreamSharing::release(std::function<void()> deleter, std::size_t bytes) noexcept {
  BesideCaptures scope(stream_);
  Handle done = mark_queued_work();
  collect();
  if (done == nullptr) return call_after_unlock(std::move(deleter));
  returning_.push_back({done, std::move(deleter), bytes});
  returning_bytes_ += bytes;
  while (returning_bytes_ > kMaxReturningBytes && returning_.size() > kFewReturning) {
    LongWork work;
    api_.synchronize_event(returning_.front().done);
    release_oldest();
  }
}

void StreamSharing::collect() noexcept {
  if (returning_.empty()) return;
  BesideCaptures scope(stream_);
  // After any other answer the context has failed, and runs nothing more.
  while (!returning_.empty() && api_.query_event(returning_.front().done) != kNotReady) {
    release_oldest();
  }
}

void StreamSharing::release_oldest() noexcept {
  Returning& oldest = returning_.front();
  api_.destroy_event(oldest.done);
  returning_bytes_ -= oldest.bytes;
  call_after_unlock(std::move(oldest.deleter));
  returning_.pop_front();
}

void check_not_on_gpu(const char* function, const void* address) {
  if (any_open_stream == nullptr) return;
  PointerFacts facts(*any_open_stream, address);
  if (facts.status == 0 && facts.memory_type == kDeviceMemory && facts.is_managed == 0) {
    fail<ValueError>("{}: address {} is on cuda:{}, not the host; name that device in the options",
                     function, address, facts.ordinal);
  }
}

}  // namespace plait::cuda
