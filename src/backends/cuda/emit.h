// Writes a kernel as CUDA C++.
#pragma once

#include <string>

#include "ir/program.h"

namespace plait::cuda {

inline constexpr int kMaxBuffers = 64;
inline constexpr int kStaticSharedBytes = 48 << 10;
inline constexpr int kMaxGroupSize = 1024;

/// The name of the kernel's function.
std::string entry_point(const ir::Program& program);

/// The function takes the program's buffers, then its parameters. It needs `kPrelude` before it.
/// Throws ValueError if the kernel is over a limit of the device.
std::string emit(const ir::Program& program);

}  // namespace plait::cuda
