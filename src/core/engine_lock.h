// The one lock that guards graphs, plans, pools and devices.
#pragma once

#include <functional>

namespace plait {

/// Holds the engine's lock, which a thread may take again. Everything below `ops` runs under it,
/// so no executor, driver or cache needs a lock of its own.
class EngineLock {
 public:
  EngineLock();
  ~EngineLock();
  EngineLock(const EngineLock&) = delete;
  EngineLock& operator=(const EngineLock&) = delete;
};

/// Has this thread, which holds the lock, call `action` once it has let go of it altogether. It is
/// for others' code, which may take locks of its own. `action` must not throw.
void call_after_unlock(std::function<void()> action);

/// Called as the process exits: keeps other threads out of drivers that are being unloaded.
void pause_other_threads_for_exit();

}  // namespace plait
