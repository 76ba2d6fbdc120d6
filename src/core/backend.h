// What arrays need to know of the device that they live on.
#pragma once

#include <string>

#include "core/memory.h"
#include "plait/device.h"

namespace plait {

struct BackendInfo {
  std::string name;         // As users spell it: "cpu", "cuda", "webgpu:1".
  std::string description;  // The hardware and its driver, for people.
  bool has_float64 = true;
  bool is_gpu = false;  // False for the CPU and for software adapters.
};

/// One opened device. It is never destroyed. Every backend is a `plan::Executor`.
class detail::Backend {
 public:
  virtual ~Backend() = default;
  virtual const BackendInfo& info() const = 0;
  virtual Memory& memory() = 0;
};
using detail::Backend;

}  // namespace plait
