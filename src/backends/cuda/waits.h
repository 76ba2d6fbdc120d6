// Waits for a GPU by polling, so that other threads and Ctrl-C can be served meanwhile.
#pragma once

#include "backends/cuda/stream.h"

namespace plait::cuda {

/// These follow the thread's `WaitPolicy`, and need the stream's context to be current.
void wait_for_event(const Stream& stream, Handle event);
/// Waits for the work that is queued now.
void wait_for_stream(const Stream& stream);

/// Whether the work before the event's latest recording has finished.
bool has_happened(const Stream& stream, Handle event);

}  // namespace plait::cuda
