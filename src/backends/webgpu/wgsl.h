// Writes a lowered kernel as WGSL.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ir/program.h"

namespace plait::webgpu {

/// A module whose entry point is `main`. Groups may be spread over x and y, with some to spare.
///
/// Binding 0 is a uniform buffer of words: the number of groups, a zero, and the parameters. The
/// buffers that the kernel uses follow from binding 1.
struct Shader {
  std::string source;
  std::vector<std::uint32_t> buffers;  // For each of those, its place among a launch's buffers.
  std::vector<bool> writable;          // Likewise, whether it is an output.
};

/// `kernel` comes from `ir::lower`. If it `watches_loops`, the uniform buffer ends with one more
/// word, which a thread copies to the device's status word if the driver has cut its loops short.
Shader emit_wgsl(const ir::Program& kernel, bool watches_loops);

}  // namespace plait::webgpu
