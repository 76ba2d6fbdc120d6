// Opens cuBLASLt, describes problems to it, and runs them.
#include "backends/cuda/routines/cublas_lt.h"

#include <map>

#include "core/counters.h"
#include "core/fail.h"
#include "core/lru_cache.h"
#include "core/types.h"
#include "core/waits.h"

namespace plait::cuda::cublas {
namespace {

constexpr std::size_t kMaxProblems = 2048;
// What NVIDIA recommends for its largest GPUs. A call takes only what its algorithm needs.
constexpr std::uint64_t kMaxWorkspaceBytes = 32 << 20;

struct Api {
// NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are a name and a parameter list
#define PLAIT_MEMBER(member, symbol, parameters) int(*member) parameters = nullptr;
  PLAIT_CUBLAS_FUNCTIONS(PLAIT_MEMBER)
#undef PLAIT_MEMBER
  const char* (*status_text)(int) = nullptr;
};

Api api;  // Filled in by the first `library_for`.

void check(int status, const char* doing) {
  if (status == kAllocationFailed) fail<MemoryError>("matmul: cuBLAS ran out of memory {}", doing);
  if (status != 0) {
    fail<DeviceError>("matmul: cuBLAS failed {}: {}", doing, api.status_text(status));
  }
}

// A GPU's handle, which lasts as long as the process.
Handle library_for(const Gpu& gpu) {
  static auto* const kHandles = new std::map<int, Handle>;
  if (auto found = kHandles->find(gpu.stream.ordinal); found != kHandles->end())
    return found->second;
  SharedLibrary library = open_newest({"cuBLAS", "libcublasLt"}, gpu);
#define PLAIT_BIND(member, symbol, parameters) library.bind(api.member, #symbol);
  PLAIT_CUBLAS_FUNCTIONS(PLAIT_BIND)
#undef PLAIT_BIND
  library.bind(api.status_text, "cublasLtGetStatusString");
  Handle handle = nullptr;
  int status = api.create(&handle);
  if (status != 0) {
    make_room(gpu);
    status = api.create(&handle);
  }
  check(status, "as it started");
  return (*kHandles)[gpu.stream.ordinal] = handle;
}

template <class T>
void set(int (*setter)(Handle, int, const void*, std::size_t), Handle object, int attribute,
         T value) {
  check(setter(object, attribute, &value, sizeof(T)), "as a product was described");
}

int type_of(DType dtype) {
  switch (dtype) {
    case float16: return kFloat16;
    case bfloat16: return kBFloat16;
    case float32: return kFloat32;
    default: return kFloat64;
  }
}

}  // namespace

Digest Problem::digest() const {
  KeyWriter key;
  key.add(dtype, count, allows_tf32, adds_bias, has_relu);
  for (const Matrix& x : {a, b, d}) {
    key.add(x.rows, x.columns, x.pitch, x.stride, x.alignment, x.is_transposed);
  }
  return key.digest();
}

std::shared_ptr<Gemm> Gemm::find(const Problem& problem, const Gpu& gpu) {
  static auto* const kCaches = new std::map<int, LruCache<Gemm>>;
  LruCache<Gemm>& cache = kCaches->try_emplace(gpu.stream.ordinal, kMaxProblems).first->second;
  std::shared_ptr<Gemm> gemm = cache.find_or_make(problem.digest(), [&] {
    LongWork work;
    Stream::Scope scope(gpu.stream);
    return std::make_shared<Gemm>(problem, gpu);
  });
  return gemm->has_algorithm_ ? gemm : nullptr;
}

Gemm::Gemm(const Problem& problem, const Gpu& gpu)
    : problem_(problem),
      gpu_(gpu),
      library_(library_for(gpu)),
      a_(layout_of(problem.a)),
      b_(layout_of(problem.b)),
      d_(layout_of(problem.d)),
      operation_(operation_of()),
      has_algorithm_(choose()) {}

Gemm::Owned Gemm::layout_of(const Matrix& matrix) const {
  Handle layout = nullptr;
  check(api.create_layout(&layout, type_of(problem_.dtype), matrix.rows, matrix.columns,
                          matrix.pitch),
        "as a matrix was described");
  Owned owned(layout, api.destroy_layout);
  if (problem_.count > 1) {
    set<std::int32_t>(api.set_layout, layout, kBatchCount, problem_.count);
    set<std::int64_t>(api.set_layout, layout, kBatchStride, matrix.stride);
  }
  return owned;
}

Gemm::Owned Gemm::operation_of() const {
  Handle operation = nullptr;
  int status =
      problem_.dtype == float64
          ? api.create_operation(&operation, kInFloat64, kFloat64)
          : api.create_operation(&operation, problem_.allows_tf32 ? kInTf32 : kInFloat32, kFloat32);
  check(status, "as a product was described");
  Owned owned(operation, api.destroy_operation);
  set(api.set_operation, operation, kFormOfA, problem_.a.is_transposed ? kTransposed : kAsItIs);
  set(api.set_operation, operation, kFormOfB, problem_.b.is_transposed ? kTransposed : kAsItIs);
  if (problem_.adds_bias) {
    set(api.set_operation, operation, kEpilogue, problem_.has_relu ? kBiasAndRelu : kBias);
    // The heuristics look only at its alignment. This has the least that a buffer may have.
    set<std::uintptr_t>(api.set_operation, operation, kBiasPointer,
                        Memory::kGranule + Buffer::kForeignAlignment);
  } else if (problem_.has_relu) {
    set(api.set_operation, operation, kEpilogue, kRelu);
  }
  return owned;
}

bool Gemm::choose() {
  Handle preference = nullptr;
  check(api.create_preference(&preference), "as a product was described");
  Owned owned(preference, api.destroy_preference);
  set(api.set_preference, preference, kMaxWorkspace, kMaxWorkspaceBytes);
  set(api.set_preference, preference, kAlignmentOfA, problem_.a.alignment);
  set(api.set_preference, preference, kAlignmentOfB, problem_.b.alignment);
  set(api.set_preference, preference, kAlignmentOfC, problem_.d.alignment);
  set(api.set_preference, preference, kAlignmentOfD, problem_.d.alignment);
  // The other ways to split a sum round its parts to halves.
  if (is_half(problem_.dtype)) set(api.set_preference, preference, kReductions, kReducesUnrounded);
  int found = 0;
  int status = api.choose(library_, operation_.get(), a_.get(), b_.get(), d_.get(), d_.get(),
                          preference, 1, &choice_, &found);
  // It says either of these of an epilogue or a layout that it lacks.
  if (status == kNotSupported || status == kInvalidValue) return false;
  check(status, "as it chose an algorithm");
  return found > 0 && choice_.status == 0;
}

void Gemm::run(const Addresses& addresses, const Buffer& workspace, double scale) const {
  if (problem_.adds_bias) set(api.set_operation, operation_.get(), kBiasPointer, addresses.bias);
  auto narrow_scale = static_cast<float>(scale);
  const void* alpha = problem_.dtype == float64 ? static_cast<const void*>(&scale) : &narrow_scale;
  constexpr double kZeroOfEitherWidth = 0;
  Choice choice = choice_;
  Stream::Scope scope(gpu_.stream);
  auto multiply = [&] {
    return api.multiply(library_, operation_.get(), alpha, addresses.a, a_.get(), addresses.b,
                        b_.get(), &kZeroOfEitherWidth, addresses.d, d_.get(), addresses.d, d_.get(),
                        choice.algorithm, workspace.block(), choice.workspace_bytes,
                        gpu_.stream.handle);
  };
  if (multiply() != 0) {
    make_room(gpu_);
    check(multiply(), "as it multiplied");
  }
  ++counters().launches;
}

}  // namespace plait::cuda::cublas
