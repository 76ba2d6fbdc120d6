// The WebGPU back end.
#pragma once

#include <memory>
#include <string>

#include "kernels/driver.h"

namespace plait::webgpu {

/// At least 1. Throws DeviceError with the cause and a remedy if there is no device.
int device_count();

/// Whether a device below `device_count()` is hardware. It does not open the device.
bool is_gpu(int ordinal);

/// Opens a device below `device_count()`, to be known as `name`. The best device is 0.
std::unique_ptr<kernels::Driver> open_driver(int ordinal, const std::string& name);

}  // namespace plait::webgpu
