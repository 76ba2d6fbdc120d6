// Orders Plait's work with the caller's CUDA streams.
#include "core/engine_lock.h"
#include "interop/foreign.h"
#include "ops/access.h"
#include "plan/sharing.h"

namespace plait {
namespace {

Sharing& streams_of(const char* function, Device device) {
  Sharing* sharing = ops::Access::backend(device).memory().sharing();
  if (sharing == nullptr || !sharing->ordinal()) {
    fail<ValueError>("{}: {} is not a CUDA device, so it has no streams", function, device.name());
  }
  return *sharing;
}

}  // namespace

void wait_for_stream(CudaStream stream, Device device) {
  EngineLock lock;
  streams_of("wait_for_stream", device).wait_for("wait_for_stream", stream);
}

void hand_over(CudaStream stream, Device device) {
  EngineLock lock;
  Sharing& sharing = streams_of("hand_over", device);
  const Backend& backend = ops::Access::backend(device);
  plan::finish_reading_exposed([&](const graph::Node& node) { return &node.device == &backend; });
  sharing.make_wait("hand_over", stream);
}

CudaStream cuda_stream(Device device) {
  return static_cast<CudaStream>(streams_of("cuda_stream", device).own_stream());
}

}  // namespace plait
