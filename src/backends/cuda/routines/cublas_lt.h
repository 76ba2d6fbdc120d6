// The entry points of cuBLASLt that Plait uses, declared as in `api.h`, and one planned product.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "backends/cuda/routines/routines.h"
#include "core/hash.h"
#include "plait/dtype.h"

namespace plait::cuda {

// clang-format off
#define PLAIT_CUBLAS_FUNCTIONS(X)                                                                  \
  X(create, cublasLtCreate, (Handle*))                                                             \
  X(create_layout, cublasLtMatrixLayoutCreate, (Handle*, int, std::uint64_t, std::uint64_t,        \
                                                std::int64_t))                                     \
  X(set_layout, cublasLtMatrixLayoutSetAttribute, (Handle, int, const void*, std::size_t))         \
  X(destroy_layout, cublasLtMatrixLayoutDestroy, (Handle))                                         \
  X(create_operation, cublasLtMatmulDescCreate, (Handle*, int, int))                               \
  X(set_operation, cublasLtMatmulDescSetAttribute, (Handle, int, const void*, std::size_t))        \
  X(destroy_operation, cublasLtMatmulDescDestroy, (Handle))                                        \
  X(create_preference, cublasLtMatmulPreferenceCreate, (Handle*))                                  \
  X(set_preference, cublasLtMatmulPreferenceSetAttribute, (Handle, int, const void*, std::size_t)) \
  X(destroy_preference, cublasLtMatmulPreferenceDestroy, (Handle))                                 \
  X(choose, cublasLtMatmulAlgoGetHeuristic, (Handle, Handle, Handle, Handle, Handle, Handle,       \
                                             Handle, int, Handle, int*))                           \
  X(multiply, cublasLtMatmul, (Handle, Handle, const void*, const void*, Handle, const void*,      \
                               Handle, const void*, const void*, Handle, void*, Handle, Handle,    \
                               void*, std::size_t, Handle))

// name, NVIDIA's name, value
#define PLAIT_CUBLAS_CONSTANTS(X)                                                                  \
  X(kAllocationFailed, CUBLAS_STATUS_ALLOC_FAILED, 3)                                              \
  X(kInvalidValue, CUBLAS_STATUS_INVALID_VALUE, 7)                                                 \
  X(kNotSupported, CUBLAS_STATUS_NOT_SUPPORTED, 15)                                                \
  X(kFloat32, CUDA_R_32F, 0)                                                                       \
  X(kFloat64, CUDA_R_64F, 1)                                                                       \
  X(kFloat16, CUDA_R_16F, 2)                                                                       \
  X(kBFloat16, CUDA_R_16BF, 14)                                                                    \
  X(kInFloat32, CUBLAS_COMPUTE_32F, 68)                                                            \
  X(kInFloat64, CUBLAS_COMPUTE_64F, 70)                                                            \
  X(kInTf32, CUBLAS_COMPUTE_32F_FAST_TF32, 77)                                                     \
  X(kAsItIs, CUBLAS_OP_N, 0)                                                                       \
  X(kTransposed, CUBLAS_OP_T, 1)                                                                   \
  X(kBatchCount, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, 5)                                            \
  X(kBatchStride, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, 6)                                  \
  X(kFormOfA, CUBLASLT_MATMUL_DESC_TRANSA, 3)                                                      \
  X(kFormOfB, CUBLASLT_MATMUL_DESC_TRANSB, 4)                                                      \
  X(kEpilogue, CUBLASLT_MATMUL_DESC_EPILOGUE, 7)                                                   \
  X(kBiasPointer, CUBLASLT_MATMUL_DESC_BIAS_POINTER, 8)                                            \
  X(kRelu, CUBLASLT_EPILOGUE_RELU, 2)                                                              \
  X(kBias, CUBLASLT_EPILOGUE_BIAS, 4)                                                              \
  X(kBiasAndRelu, CUBLASLT_EPILOGUE_RELU_BIAS, 6)                                                  \
  X(kMaxWorkspace, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, 1)                                    \
  X(kReductions, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, 3)                                    \
  X(kReducesUnrounded, CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE, 2)                                  \
  X(kAlignmentOfA, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, 5)                                  \
  X(kAlignmentOfB, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, 6)                                  \
  X(kAlignmentOfC, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, 7)                                  \
  X(kAlignmentOfD, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, 8)
// clang-format on

namespace cublas {

#define PLAIT_CONSTANT(name, theirs, value) inline constexpr int name = value;
PLAIT_CUBLAS_CONSTANTS(PLAIT_CONSTANT)
#undef PLAIT_CONSTANT

/// `cublasLtMatmulHeuristicResult_t`.
struct Choice {
  std::uint64_t algorithm[8];
  std::size_t workspace_bytes;
  int status;
  float waves;
  int reserved[4];
};

/// A column-major matrix, or several that are `stride` apart.
struct Matrix {
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t pitch;
  std::int64_t stride;
  std::uint32_t alignment;  // In bytes, of every address that it is given at.
  bool is_transposed = false;
};

/// `d = a @ b`, to which a bias adds a column.
struct Problem {
  DType dtype;
  Matrix a;
  Matrix b;
  Matrix d;
  std::int32_t count;
  bool allows_tf32;
  bool adds_bias = false;
  bool has_relu = false;

  Digest digest() const;
};

struct Addresses {
  const void* a;
  const void* b;
  const void* bias;
  void* d;
};

/// A problem, and the algorithm that cuBLASLt's heuristics choose for it.
class Gemm {
 public:
  /// From a cache. Null if there is no algorithm. Throws DeviceError if there is no cuBLAS.
  static std::shared_ptr<Gemm> find(const Problem& problem, const Gpu& gpu);

  Gemm(const Problem& problem, const Gpu& gpu);

  const Problem& problem() const { return problem_; }
  std::size_t workspace_bytes() const { return choice_.workspace_bytes; }
  /// Queues the work. The sums are multiplied by `scale` before the epilogue.
  void run(const Addresses& addresses, const Buffer& workspace, double scale = 1) const;

  /// What the algorithm's ReLU gives for NaN, once a caller has found that out.
  std::optional<double> relu_of_nan;

 private:
  using Owned = std::unique_ptr<void, int (*)(Handle)>;

  Owned layout_of(const Matrix& matrix) const;
  Owned operation_of() const;
  bool choose();

  Problem problem_;
  Gpu gpu_;
  Handle library_;
  Owned a_;
  Owned b_;
  Owned d_;
  Owned operation_;
  Choice choice_{};
  bool has_algorithm_;
};

}  // namespace cublas
}  // namespace plait::cuda
