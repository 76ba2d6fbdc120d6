// Polls events and streams.
#include "backends/cuda/waits.h"

#include <memory>

#include "core/waits.h"

namespace plait::cuda {
namespace {

// The driver's own waits spin for as long as they last.
constexpr std::chrono::milliseconds kSpin{50};

bool is_ready(const DriverApi& api, int status) {
  if (status == kNotReady) return false;
  api.check(status, "waiting for the device");
  return true;
}

}  // namespace

bool has_happened(const Stream& stream, Handle event) {
  return is_ready(stream.api, stream.api.query_event(event));
}

void wait_for_event(const Stream& stream, Handle event) {
  wait_until([&] { return has_happened(stream, event); }, kSpin);
}

void wait_for_stream(const Stream& stream) {
  const DriverApi& api = stream.api;
  if (is_ready(api, api.query_stream(stream.handle))) return;
  // The stream itself may never be idle, if other threads go on adding to it.
  Handle event = nullptr;
  api.check(api.create_event(&event, kEventWithoutTiming), "creating an event");
  std::unique_ptr<void, int (*)(Handle)> owner(event, api.destroy_event);
  api.check(api.record_event(event, stream.handle), "waiting for the device");
  wait_for_event(stream, event);
}

}  // namespace plait::cuda
