// The executor for every GPU.
#pragma once

#include <memory>

#include "kernels/driver.h"
#include "plan/executor.h"

namespace plait::kernels {

/// Runs steps on `driver` with the algorithms of this folder.
std::unique_ptr<plan::Executor> make_gpu_executor(std::unique_ptr<Driver> driver);

}  // namespace plait::kernels
