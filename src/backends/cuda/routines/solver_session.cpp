// Opens cuSOLVER and cuBLAS, and keeps their handles.
#include "backends/cuda/routines/solver_session.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <string>

#include "ir/builder.h"

namespace plait::cuda {
namespace {

constexpr int kGroupSize = 256;

SolverApi open_api(const Gpu& gpu, DType dtype) {
  SharedLibrary blas = open_newest({"cuBLAS", "libcublas"}, gpu);
  SharedLibrary solver = open_newest({"cuSOLVER", "libcusolver", /*lag=*/1}, gpu);
  char letter = "SDCZ"[(is_complex(dtype) ? 2 : 0) + (real_like(dtype) == float64 ? 1 : 0)];
  auto typed = [&](const char* prefix, const char* real, const char* complex) {
    return fmt::format("{}{}{}", prefix, letter, is_complex(dtype) ? complex : real);
  };
  SolverApi api;
#define PLAIT_BIND(member, symbol, parameters) solver.bind(api.member, #symbol);
  PLAIT_SOLVER_FUNCTIONS(PLAIT_BIND)
  if (solver.has("cusolverDnXgeev")) {
    PLAIT_OPTIONAL_SOLVER_FUNCTIONS(PLAIT_BIND)
  }
#undef PLAIT_BIND
#define PLAIT_BIND(member, symbol, parameters) blas.bind(api.member, #symbol);
  PLAIT_BLAS_FUNCTIONS(PLAIT_BIND)
#undef PLAIT_BIND
#define PLAIT_BIND(member, real, complex, parameters) \
  solver.bind(api.member, typed("cusolverDn", #real, #complex).c_str());
  PLAIT_TYPED_SOLVER_FUNCTIONS(PLAIT_BIND)
#undef PLAIT_BIND
#define PLAIT_BIND(member, real, complex, parameters) \
  blas.bind(api.member, typed("cublas", #real, #complex).c_str());
  PLAIT_TYPED_BLAS_FUNCTIONS(PLAIT_BIND)
#undef PLAIT_BIND
  return api;
}

// Writes `start + i * stride` for each i. Uploading as much would take longer than many routines.
ir::Program address_program() {
  ir::Builder builder("addresses", kGroupSize);
  ir::StorageId table = builder.declare({ir::Space::output});
  ir::Value start = builder.argument(uint64);
  ir::Value stride = builder.argument(uint64);
  ir::Value count = builder.argument(uint64);
  ir::Value i = cast(builder.group_id(), uint64) * kGroupSize + cast(builder.local_id(), uint64);
  builder.if_(i < count, [&] { builder.store(table, i, start + i * stride); });
  return builder.finish();
}

// The engine lock guards it. Streams are never destroyed, and neither is this.
struct Kept {
  std::map<DType, SolverApi> apis;
  std::map<Handle, SolverHandles> handles;
  ir::Program addresses = address_program();
};

Kept& kept() {
  static auto* const kKept = new Kept;
  return *kKept;
}

const SolverApi& api_for(const Gpu& gpu, DType dtype) {
  auto& apis = kept().apis;
  auto found = apis.find(dtype);
  return (found != apis.end() ? found : apis.emplace(dtype, open_api(gpu, dtype)).first)->second;
}

DevicePointer address_of(const void* block) { return reinterpret_cast<std::uintptr_t>(block); }

}  // namespace

SolverSession::SolverSession(const Gpu& gpu, DType dtype)
    : scope_(gpu.stream),
      gpu_(gpu),
      api_(&api_for(gpu, dtype)),
      handles_(kept().handles[gpu.stream.handle]) {
  if (!handles_.are_ready) create_handles();
}

// After a failure it goes on from where it stopped, so nothing is made twice.
void SolverSession::create_handles() {
  auto in_solver = [](int status) { check(status, "cuSOLVER", solver::kSolverOutOfMemory); };
  auto in_blas = [](int status) { check(status, "cuBLAS", solver::kBlasOutOfMemory); };
  auto make = [](Handle& handle, int (*create)(Handle*)) {
    Handle made = handle;
    int status = made == nullptr ? create(&made) : 0;
    if (status == 0) handle = made;
    return status;
  };
  in_solver(make(handles_.solver, api_->create_solver));
  in_solver(make(handles_.options, api_->create_options));
  in_solver(make(handles_.syevj_options, api_->create_syevj_options));
  in_solver(make(handles_.gesvdj_options, api_->create_gesvdj_options));
  in_blas(make(handles_.blas, api_->create_blas));
  solver(api_->set_solver_stream, gpu_.stream.handle);
  blas(api_->set_blas_stream, gpu_.stream.handle);
  handles_.are_ready = true;
}

void SolverSession::check(int status, const char* library, int out_of_memory) {
  if (status != 0) throw SolverFailure{library, status, status == out_of_memory};
}

void* SolverSession::allocate(std::int64_t bytes) {
  return scratch_.emplace_back(gpu_.memory.allocate(static_cast<std::size_t>(bytes))).block();
}

void* SolverSession::workspace(std::size_t bytes) {
  if (workspace_.block() == nullptr || workspace_.size() < bytes) {
    workspace_ = gpu_.memory.allocate(std::max(bytes, Memory::kGranule));
  }
  return workspace_.block();
}

void SolverSession::copy(const void* from, void* to, std::int64_t bytes) const {
  const DriverApi& driver = gpu_.stream.api;
  driver.check(driver.copy_on_device(address_of(to), address_of(from),
                                     static_cast<std::size_t>(bytes), gpu_.stream.handle),
               "copying");
}

void** SolverSession::addresses(const backends::Stack& stack, std::int64_t count) {
  void* table = allocate(count * std::int64_t{sizeof(void*)});
  std::array<const Buffer*, 1> buffers = {&scratch_.back()};
  std::array<Bits, 3> parameters = {address_of(stack.start), static_cast<Bits>(stack.stride),
                                    static_cast<Bits>(count)};
  launch(gpu_, kept().addresses, ceil_div(count, kGroupSize), buffers, parameters);
  return static_cast<void**>(table);
}

}  // namespace plait::cuda
