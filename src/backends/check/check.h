// The `check` device, which interprets the kernels that CUDA would run and reports their faults.
#pragma once

#include <memory>
#include <string>

#include "kernels/driver.h"

namespace plait::check {

/// There is one device, which needs nothing but the host. Its launches and downloads throw
/// KernelError at the first fault, and then have changed no buffer.
std::unique_ptr<kernels::Driver> open_driver(int ordinal, const std::string& name);

}  // namespace plait::check
