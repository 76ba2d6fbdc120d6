// One run of a factorisation on a GPU: the libraries, their handles, and its scratch space.
#pragma once

#include <cstdint>
#include <vector>

#include "backends/cuda/routines/routines.h"
#include "backends/cuda/routines/solver_api.h"
#include "backends/matrix_stacks.h"
#include "core/waits.h"

namespace plait::cuda {

/// What the libraries keep for one stream.
struct SolverHandles {
  Handle solver = nullptr;
  Handle blas = nullptr;
  Handle options = nullptr;
  Handle syevj_options = nullptr;
  Handle gesvdj_options = nullptr;
  bool are_ready = false;
};

/// What a session throws if a library's call fails.
struct SolverFailure {
  const char* library;
  int status;
  bool is_out_of_memory;
};

/// While it lives the GPU's context is current. The first one opens the libraries.
class SolverSession {
 public:
  SolverSession(const Gpu& gpu, DType dtype);

  const SolverApi& api() const { return *api_; }
  const SolverHandles& handles() const { return handles_; }

  /// Call a function of `api()` with its library's handle first, and throw if it fails.
  template <class Function, class... Arguments>
  void solver(Function* function, Arguments... arguments) const {
    check(function(handles_.solver, arguments...), "cuSOLVER", solver::kSolverOutOfMemory);
  }
  template <class Function, class... Arguments>
  void blas(Function* function, Arguments... arguments) const {
    check(function(handles_.blas, arguments...), "cuBLAS", solver::kBlasOutOfMemory);
  }

  /// Room on the GPU that lasts as long as the session.
  void* allocate(std::int64_t bytes);
  /// Room that lasts until the next call.
  void* workspace(std::size_t bytes);
  void copy(const void* from, void* to, std::int64_t bytes) const;
  /// The addresses of the first `count` matrices, in a table on the GPU.
  void** addresses(const backends::Stack& stack, std::int64_t count);

 private:
  static void check(int status, const char* library, int out_of_memory);
  void create_handles();

  LongWork work_;  // Some functions wait for the GPU.
  Stream::Scope scope_;
  const Gpu& gpu_;
  const SolverApi* api_;
  SolverHandles& handles_;
  std::vector<Buffer> scratch_;
  Buffer workspace_;
};

}  // namespace plait::cuda
