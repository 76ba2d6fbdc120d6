// Times the commands on a queue, for the trace.
#pragma once

#include <memory>

#include "backends/webgpu/queue.h"
#include "core/trace.h"

namespace plait::webgpu {

/// Null if tracing is off, or if the device has no timestamp queries.
std::unique_ptr<trace::Timer> make_timer(Queue& queue, Device& device);

}  // namespace plait::webgpu
