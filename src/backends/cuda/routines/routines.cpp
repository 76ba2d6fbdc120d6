// Picks the library for a routine, and has what the libraries share.
#include "backends/cuda/routines/routines.h"

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "backends/cuda/routines/cufft.h"
#include "backends/cuda/routines/matmul.h"
#include "backends/cuda/routines/solver.h"
#include "core/counters.h"
#include "core/fail.h"
#include "graph/routine.h"
#include "kernels/kernel_cache.h"

namespace plait::cuda {
namespace {

// The releases whose libraries have the entry points as they are declared here.
constexpr int kOldestCuda = 12;
constexpr int kNewestCuda = 13;
constexpr std::size_t kMaxCodeBytes = std::size_t{4} << 20;  // Of the kernels that help a library.

}  // namespace

std::unique_ptr<plan::PreparedStep> prepare_routine(const plan::Step& step, const Gpu& gpu) {
  if (const auto* fourier = dynamic_cast<const graph::Fourier*>(step.routine())) {
    return prepare_fourier(step, *fourier, gpu);
  }
  if (const auto* matmul = dynamic_cast<const graph::Matmul*>(step.routine())) {
    return prepare_matmul(step, *matmul, gpu);
  }
  if (const auto* factorisation = dynamic_cast<const graph::Factorisation*>(step.routine())) {
    return prepare_factorisation(step, *factorisation, gpu);
  }
  return nullptr;
}

SharedLibrary open_newest(const Library& library, const Gpu& gpu) {
  std::vector<std::string> candidates;
  for (int major = std::min(gpu.version, kNewestCuda); major >= kOldestCuda; --major) {
    for (const std::string& folder : toolkit_folders()) {
      candidates.push_back(fmt::format("{}{}.so.{}", folder, library.stem, major - library.lag));
    }
  }
  std::string reason;
  auto opened = SharedLibrary::open(candidates, reason);
  if (!opened) {
    fail<DeviceError>(
        "{} was not found ({}). Install the CUDA toolkit or, for Python, the extra plait[cuda].",
        library.title, reason);
  }
  return *opened;
}

void make_room(const Gpu& gpu) {
  gpu.memory.synchronize();
  gpu.memory.trim();
}

void launch(const Gpu& gpu, const ir::Program& program, std::int64_t groups,
            std::span<const Buffer* const> buffers, std::span<const Bits> parameters) {
  // Never destroyed, since the driver may be gone by then.
  static auto* const kCaches = new std::map<int, kernels::KernelCache>;
  auto& cache = kCaches->try_emplace(gpu.stream.ordinal, gpu.driver, kMaxCodeBytes).first->second;
  auto kernel = cache.find_or_compile(program);
  gpu.driver.launch(*kernel, static_cast<std::uint32_t>(groups), buffers, parameters);
  ++counters().launches;
}

}  // namespace plait::cuda
