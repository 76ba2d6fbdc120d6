// Writes a kernel as CUDA C++.
#pragma once

#include <string>

#include "ir/program.h"

namespace plait::cuda {

/// The name of the kernel's function.
std::string entry_point(const ir::Program& program);

/// The function takes the program's buffers, then its parameters. It needs `kPrelude` before it.
std::string emit(const ir::Program& program);

}  // namespace plait::cuda
