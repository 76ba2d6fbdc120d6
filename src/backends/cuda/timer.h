// Times the commands on a stream, for the trace.
#pragma once

#include <memory>

#include "backends/cuda/stream.h"
#include "core/trace.h"

namespace plait::cuda {

/// Null if tracing is off.
std::unique_ptr<trace::Timer> make_timer(const Memory& memory, const Stream& stream);

}  // namespace plait::cuda
