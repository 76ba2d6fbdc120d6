// The public face of the registry of devices, and of their pools.
#include "plait/device.h"

#include <ostream>

#include "backends/registry.h"
#include "core/engine_lock.h"
#include "core/fail.h"
#include "core/fork.h"
#include "core/host.h"
#include "core/types.h"
#include "core/waits.h"
#include "ops/access.h"
#include "ops/transfer.h"
#include "plait/memory.h"

namespace plait {

Backend* Device::open(std::string_view name) { return &backends::open(name); }

const std::string& Device::name() const { return backend_->info().name; }
const std::string& Device::description() const { return backend_->info().description; }

bool Device::supports(DType dtype) const {
  return real_like(dtype) != float64 || backend_->info().has_float64;
}

std::ostream& operator<<(std::ostream& out, const Device& device) { return out << device.name(); }

Device default_device() { return ops::Access::device(backends::default_backend()); }

void set_default_device(Device device) {
  backends::set_default_backend(ops::Access::backend(device));
}

std::vector<DeviceStatus> list_devices() { return backends::survey(); }

void set_memory_limit(std::optional<std::int64_t> bytes, Device device) {
  if (bytes.value_or(0) < 0) {
    fail<ValueError>("set_memory_limit: the limit is {} bytes, but cannot be negative", *bytes);
  }
  EngineLock lock;
  ops::Access::backend(device).memory().set_limit(bytes);
}

std::optional<std::int64_t> memory_limit(Device device) {
  EngineLock lock;
  return ops::Access::backend(device).memory().limit();
}

void trim_memory(Device device) {
  EngineLock lock;
  check_not_inherited(device.name());
  Memory& memory = ops::Access::backend(device).memory();
  LongWork work;
  WaitPolicy policy(WaitPolicy::interruptible);
  memory.synchronize();  // A driver frees only what no queued work uses.
  memory.trim();
  if (Memory* pinned = ops::pinned_pool(ops::Access::backend(device))) pinned->trim();
  // Small blocks of the host go back to malloc, which would keep them.
  if (!ops::Access::backend(device).info().is_gpu) trim_heap();
}

}  // namespace plait
