// Finds out whether a device's floats are better than WGSL promises.
#pragma once

#include "backends/webgpu/device.h"

namespace plait::webgpu {

/// The device's target, with `has_exact_fma` and `converts_float16` set if a kernel that relies on
/// them gives the host's results. It waits for the device.
ir::Target probe_floats(Device& device);

}  // namespace plait::webgpu
