// Routines that CUDA's own libraries run.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "backends/cuda/stream.h"
#include "core/memory.h"
#include "core/shared_library.h"
#include "kernels/driver.h"
#include "plan/executor.h"

namespace plait::cuda {

/// What a library's calls need of a GPU. It outlives every prepared step.
struct Gpu {
  const Stream& stream;
  Memory& memory;           // For workspaces, which may be dropped once their work is queued.
  int version;              // The major version of CUDA whose libraries suit the driver.
  kernels::Driver& driver;  // For what a library leaves to kernels.
};

/// Null where kernels should do it.
std::unique_ptr<plan::PreparedStep> prepare_routine(const plan::Step& step, const Gpu& gpu);

/// One of NVIDIA's libraries.
struct Library {
  const char* title;  // For errors.
  const char* stem;   // Such as "libcufft".
  int lag = 0;        // How far its major version is behind CUDA's.
};

/// Opens the newest version that suits the driver, from where NVRTC is sought. Throws DeviceError
/// with a remedy.
SharedLibrary open_newest(const Library& library, const Gpu& gpu);

/// To call before trying a library's failed call again. The libraries load their code as they go,
/// into memory that the pool may be holding, and have no one status for finding none. Throws the
/// driver's own error if the GPU is lost, which tells more than theirs.
void make_room(const Gpu& gpu);

/// Queues a kernel that goes with a library's calls. It is compiled at its first launch.
void launch(const Gpu& gpu, const ir::Program& program, std::int64_t groups,
            std::span<const Buffer* const> buffers, std::span<const Bits> parameters);

}  // namespace plait::cuda
