// Checks Plait's own declarations of the CUDA driver, NVRTC and its libraries against NVIDIA's
// headers.
#include <gtest/gtest.h>

#include <string>
#include <type_traits>
#include <utility>

#include "backends/cuda/api.h"
#include "backends/cuda/routines/cublas_lt.h"
#include "backends/cuda/routines/cufft.h"
#include "backends/cuda/routines/solver_api.h"
#include "distributed/nccl.h"

#ifdef PLAIT_HAS_CUDA_HEADERS
#include <cuda.h>
#include <nvrtc.h>
#ifdef PLAIT_HAS_CUBLAS_HEADERS
#include <cublasLt.h>
#endif
#if defined(PLAIT_HAS_CUBLAS_HEADERS) && __has_include(<cufftXt.h>)
#include <cufftXt.h>
#endif
#if defined(PLAIT_HAS_CUBLAS_HEADERS) && __has_include(<cusolverDn.h>)
#include <cublas_v2.h>
#include <cusolverDn.h>
#endif
#if defined(PLAIT_HAS_CUBLAS_HEADERS) && __has_include(<nccl.h>)
#include <nccl.h>
#endif
#endif

namespace plait::cuda {
namespace {

#ifdef PLAIT_HAS_CUDA_HEADERS

// A type as Plait declares it: enumerations are int, and pointers to opaque structs are handles.
template <class T>
struct Erase {
  using Type = std::conditional_t<std::is_enum_v<T> && sizeof(T) == sizeof(int), int, T>;
};
template <>
struct Erase<void> {
  using Type = void;
};
template <>
struct Erase<const void> {
  using Type = const void;
};
template <class T>
requires std::is_class_v<T>
struct Erase<T> {
  using Type = void;
};
template <>
struct Erase<const CUgraphNode> {
  using Type = const Handle;
};
template <>
struct Erase<const CUDA_KERNEL_NODE_PARAMS> {
  using Type = const KernelNode;
};
template <class T>
struct Erase<T*> {
  using Type = typename Erase<T>::Type*;
};
template <class Result, class... Parameters>
struct Erase<Result(Parameters...)> {
  using Type = typename Erase<Result>::Type(typename Erase<Parameters>::Type...);
};

// NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are a name and a parameter list
#define PLAIT_SAME(symbol, parameters) std::is_same_v<Erase<decltype(symbol)>::Type, int parameters>
#define PLAIT_CHECK(member, symbol, parameters) \
  EXPECT_TRUE((PLAIT_SAME(symbol, parameters))) << #symbol;

TEST(CudaAbi,
     FunctionsMatchTheHeaders){PLAIT_CUDA_FUNCTIONS(PLAIT_CHECK) PLAIT_NVRTC_FUNCTIONS(PLAIT_CHECK)}

TEST(CudaAbi, OptionalFunctionsMatchTheHeaders) {
#if CUDA_VERSION >= 12050
  PLAIT_OPTIONAL_CUDA_FUNCTIONS(PLAIT_CHECK)
#else
  GTEST_SKIP() << "the headers are older than those functions";
#endif
}

TEST(CudaAbi, KernelNodeMatchesTheHeader) {
  using Theirs = CUDA_KERNEL_NODE_PARAMS;
  EXPECT_EQ(sizeof(KernelNode), sizeof(Theirs));
  EXPECT_EQ(offsetof(KernelNode, groups), offsetof(Theirs, gridDimX));
  EXPECT_EQ(offsetof(KernelNode, group_size), offsetof(Theirs, blockDimX));
  EXPECT_EQ(offsetof(KernelNode, shared_bytes), offsetof(Theirs, sharedMemBytes));
  EXPECT_EQ(offsetof(KernelNode, arguments), offsetof(Theirs, kernelParams));
}

TEST(CudaAbi, ConstantsMatchTheHeaders) {
  EXPECT_EQ(kOutOfMemory, CUDA_ERROR_OUT_OF_MEMORY);
  EXPECT_EQ(kNotReady, CUDA_ERROR_NOT_READY);
  EXPECT_EQ(kNoDevice, CUDA_ERROR_NO_DEVICE);
  EXPECT_EQ(kMultiprocessorCount, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  EXPECT_EQ(kCapabilityMajor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  EXPECT_EQ(kCapabilityMinor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  EXPECT_EQ(kInvalidValue, CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(kInvalidHandle, CUDA_ERROR_INVALID_HANDLE);
  EXPECT_EQ(kPointerMemoryType, CU_POINTER_ATTRIBUTE_MEMORY_TYPE);
  EXPECT_EQ(kPointerIsManaged, CU_POINTER_ATTRIBUTE_IS_MANAGED);
  EXPECT_EQ(kPointerOrdinal, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL);
  EXPECT_EQ(kNotCapturing, CU_STREAM_CAPTURE_STATUS_NONE);
  EXPECT_EQ(kRelaxedCapture, CU_STREAM_CAPTURE_MODE_RELAXED);
  EXPECT_EQ(kDeviceMemory, CU_MEMORYTYPE_DEVICE);
  EXPECT_EQ(kNonBlockingStream, CU_STREAM_NON_BLOCKING);
  EXPECT_EQ(kEventWithoutTiming, CU_EVENT_DISABLE_TIMING);
}

TEST(CudaAbi, EachFailureHasItsRemedy) {
  DriverApi api;
  api.error_string = [](int /*status*/, const char** /*text*/) { return kInvalidValue; };
  auto message = [&](CUresult status) -> std::string {
    try {
      api.check(status, "testing");
    } catch (const std::exception& error) {
      return error.what();
    }
    return "";
  };
  for (auto [status, remedy] : {std::pair(CUDA_ERROR_NOT_INITIALIZED, "forked"),
                                {CUDA_ERROR_STUB_LIBRARY, "stubs"},
                                {CUDA_ERROR_DEVICE_UNAVAILABLE, "Another process"},
                                {CUDA_ERROR_INVALID_IMAGE, "PLAIT_NVRTC_LIBRARY"},
                                {CUDA_ERROR_NO_BINARY_FOR_GPU, "PLAIT_NVRTC_LIBRARY"},
                                {CUDA_ERROR_UNSUPPORTED_PTX_VERSION, "PLAIT_NVRTC_LIBRARY"},
                                {CUDA_ERROR_ILLEGAL_ADDRESS, "PLAIT_DEVICE=check"},
                                {CUDA_ERROR_LAUNCH_TIMEOUT, "split the work"},
                                {CUDA_ERROR_LAUNCH_FAILED, "restarts"},
                                {CUDA_ERROR_SYSTEM_DRIVER_MISMATCH, "Reboot"},
                                {CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE, "Reboot"},
                                {CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "capturing"},
                                {CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "capturing"},
                                {CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, "capturing"},
                                {CUDA_ERROR_UNKNOWN, "nvidia-smi"}}) {
    EXPECT_NE(message(status).find(remedy), std::string::npos) << message(status);
  }
}

TEST(CudaAbi, CufftMatchesItsHeader) {
#ifdef CUFFT_VERSION
  PLAIT_CUFFT_FUNCTIONS(PLAIT_CHECK)
  EXPECT_EQ(cufft::kAllocationFailed, CUFFT_ALLOC_FAILED);
  EXPECT_EQ(cufft::kInternalError, CUFFT_INTERNAL_ERROR);
  EXPECT_EQ(cufft::kInvalidSize, CUFFT_INVALID_SIZE);
  EXPECT_EQ(cufft::kForward, CUFFT_FORWARD);
  EXPECT_EQ(cufft::kInverse, CUFFT_INVERSE);
  EXPECT_EQ(cufft::kFloat32, CUDA_R_32F);
  EXPECT_EQ(cufft::kFloat64, CUDA_R_64F);
  EXPECT_EQ(cufft::kComplex64, CUDA_C_32F);
  EXPECT_EQ(cufft::kComplex128, CUDA_C_64F);
#else
  GTEST_SKIP() << "cufftXt.h was not found";
#endif
}

TEST(CudaAbi, CublasMatchesItsHeader) {
#ifdef PLAIT_HAS_CUBLAS_HEADERS
#define PLAIT_CHECK_CONSTANT(name, theirs, value) static_assert(cublas::name == (theirs));
  PLAIT_CUBLAS_CONSTANTS(PLAIT_CHECK_CONSTANT)
  PLAIT_CUBLAS_FUNCTIONS(PLAIT_CHECK)
  using Theirs = cublasLtMatmulHeuristicResult_t;
  EXPECT_EQ(sizeof(cublas::Choice), sizeof(Theirs));
  EXPECT_EQ(offsetof(cublas::Choice, workspace_bytes), offsetof(Theirs, workspaceSize));
  EXPECT_EQ(offsetof(cublas::Choice, status), offsetof(Theirs, state));
#else
  GTEST_SKIP() << "cublasLt.h was not found";
#endif
}

#ifdef NCCL_MAJOR
template <>
struct Erase<ncclUniqueId> {
  using Type = distributed::nccl::Id;
};
#endif

TEST(CudaAbi, NcclMatchesItsHeader) {
  namespace nccl = distributed::nccl;
  EXPECT_EQ(nccl::kPciBus, CU_DEVICE_ATTRIBUTE_PCI_BUS_ID);
  EXPECT_EQ(nccl::kPciDevice, CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID);
  EXPECT_EQ(nccl::kPciDomain, CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID);
#ifdef NCCL_MAJOR
  using nccl::Id;
  PLAIT_NCCL_FUNCTIONS(PLAIT_CHECK)
  static_assert(std::is_same_v<Erase<decltype(ncclGetErrorString)>::Type, const char*(int)>);
  EXPECT_EQ(sizeof(Id), sizeof(ncclUniqueId));
  EXPECT_EQ(nccl::kUint8, ncclUint8);
#else
  GTEST_SKIP() << "nccl.h was not found";
#endif
}

// One declaration serves every dtype, so the solvers also lose their floats, and their const.
template <class T>
struct Untyped {
  using Type = std::conditional_t<std::is_floating_point_v<T> || std::is_class_v<T>, void, T>;
};
template <class T>
struct Untyped<T*> {
  using Type = typename Untyped<std::remove_const_t<T>>::Type*;
};
template <class... Parameters>
struct Untyped<int(Parameters...)> {
  using Type = int(typename Untyped<Parameters>::Type...);
};

#define PLAIT_CHECK_UNTYPED(member, symbol, parameters) \
  static_assert(std::is_same_v<Untyped<Erase<decltype(symbol)>::Type>::Type, int parameters>);
#define PLAIT_CHECK_DTYPES(prefix, real, complex, parameters) \
  PLAIT_CHECK_UNTYPED(, prefix##S##real, parameters)          \
  PLAIT_CHECK_UNTYPED(, prefix##D##real, parameters)          \
  PLAIT_CHECK_UNTYPED(, prefix##C##complex, parameters)       \
  PLAIT_CHECK_UNTYPED(, prefix##Z##complex, parameters)
#define PLAIT_CHECK_SOLVER(member, ...) PLAIT_CHECK_DTYPES(cusolverDn, __VA_ARGS__)
#define PLAIT_CHECK_BLAS(member, ...) PLAIT_CHECK_DTYPES(cublas, __VA_ARGS__)

TEST(CudaAbi, CusolverMatchesItsHeader) {
#if defined(CUSOLVER_VERSION) && CUSOLVER_VERSION >= 11701
  PLAIT_SOLVER_FUNCTIONS(PLAIT_CHECK_UNTYPED)
  PLAIT_OPTIONAL_SOLVER_FUNCTIONS(PLAIT_CHECK_UNTYPED)
  PLAIT_BLAS_FUNCTIONS(PLAIT_CHECK_UNTYPED)
  PLAIT_TYPED_SOLVER_FUNCTIONS(PLAIT_CHECK_SOLVER)
  PLAIT_TYPED_BLAS_FUNCTIONS(PLAIT_CHECK_BLAS)
  EXPECT_EQ(solver::kLower, CUBLAS_FILL_MODE_LOWER);
  EXPECT_EQ(solver::kUpper, CUBLAS_FILL_MODE_UPPER);
  EXPECT_EQ(solver::kAsItIs, CUBLAS_OP_N);
  EXPECT_EQ(solver::kAdjoint, CUBLAS_OP_C);
  EXPECT_EQ(solver::kValuesOnly, CUSOLVER_EIG_MODE_NOVECTOR);
  EXPECT_EQ(solver::kWithVectors, CUSOLVER_EIG_MODE_VECTOR);
  EXPECT_EQ(solver::kSolverOutOfMemory, CUSOLVER_STATUS_ALLOC_FAILED);
  EXPECT_EQ(solver::kBlasOutOfMemory, CUBLAS_STATUS_ALLOC_FAILED);
  EXPECT_EQ(solver::data_type(float32), CUDA_R_32F);
  EXPECT_EQ(solver::data_type(float64), CUDA_R_64F);
  EXPECT_EQ(solver::data_type(complex64), CUDA_C_32F);
  EXPECT_EQ(solver::data_type(complex128), CUDA_C_64F);
#else
  GTEST_SKIP() << "cusolverDn.h was not found, or is older than CUDA 12.6.2";
#endif
}

#else

TEST(CudaAbi, FunctionsMatchTheHeaders) { GTEST_SKIP() << "PLAIT_CUDA_DIR has no cuda.h"; }

#endif

}  // namespace
}  // namespace plait::cuda
