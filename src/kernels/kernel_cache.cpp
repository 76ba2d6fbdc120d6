// Compiles a kernel that is not in memory.
#include "kernels/kernel_cache.h"

#include <fstream>
#include <optional>

#include "core/counters.h"
#include "core/environment.h"
#include "core/fail.h"
#include "core/failure_points.h"
#include "core/host.h"
#include "core/trace.h"
#include "core/waits.h"

namespace plait::kernels {
namespace {

// Compiling gets this many times as long as trimming the heap.
constexpr int kCompileToTrimRatio = 16;

void dump(const Driver& driver, const ir::Program& program) {
  auto folder = environment_text("PLAIT_DUMP_KERNELS");
  if (!folder) return;
  const char* suffix = driver.info().name.starts_with("cuda") ? "cu" : "wgsl";
  if (driver.capabilities().checks) suffix = "txt";
  std::string path = fmt::format("{}/{}.{}", *folder, program.digest.hex(), suffix);
  std::string source = driver.source(program);  // A kernel that is refused leaves no file.
  if (!(std::ofstream(path) << source)) {
    fail<FileError>("PLAIT_DUMP_KERNELS: cannot write {}", path);
  }
}

}  // namespace

KernelCache::KernelCache(Driver& driver, std::size_t max_code_bytes)
    : driver_(driver), kernels_(max_code_bytes, [](const Kernel& kernel) {
        return kOverheadBytes + kernel.code_bytes;
      }) {}

std::shared_ptr<Kernel> KernelCache::find_or_compile(const ir::Program& program) {
  std::optional<Clock::time_point> start;
  std::shared_ptr<Kernel> kernel = kernels_.find_or_make(program.digest, [&] {
    start = Clock::now();
    return compile(program);
  });
  if (start && kernels_.has_dropped_any()) trim_heap_after(Clock::now() - *start);
  return kernel;
}

// Dropped kernels and a compiler's scratch space leave holes in the heap, by which the process
// would creep up. A trim is slow in a large heap, so trims get a share of the compiles' time.
void KernelCache::trim_heap_after(Clock::duration compile_time) {
  time_for_trims_ += compile_time / kCompileToTrimRatio;
  if (time_for_trims_ <= Clock::duration::zero()) return;
  LongWork work;
  Clock::time_point start = Clock::now();
  trim_heap();
  time_for_trims_ = start - Clock::now();
}

std::shared_ptr<Kernel> KernelCache::compile(const ir::Program& program) {
  LongWork work;
  trace::Span span("compile", "compile ", program.name);
  dump(driver_, program);
  may_fail_at(FailurePoint::compile);
  std::shared_ptr<Kernel> kernel;
  try {
    kernel = driver_.compile(program);
  } catch (const MemoryError&) {
    kernels_.trim();
    driver_.memory().trim();  // Code needs room on the device too.
    kernel = driver_.compile(program);
  }
  ++counters().compiles;
  return kernel;
}

}  // namespace plait::kernels
