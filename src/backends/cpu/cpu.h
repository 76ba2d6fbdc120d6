// The CPU back end.
#pragma once

#include <memory>

#include "plan/executor.h"

namespace plait::cpu {

std::unique_ptr<plan::Executor> open_executor();

}  // namespace plait::cpu
