// The few entry points of the CUDA driver and of NVRTC that Plait uses.
//
// They are declared here so that Plait builds without the toolkit, and a test checks each against
// NVIDIA's headers. Enumerations are `int`, and handles are `void*`.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace plait::cuda {

using Handle = void*;
using DevicePointer = unsigned long long;

/// CUDA_KERNEL_NODE_PARAMS_v2.
struct KernelNode {
  Handle function = nullptr;
  unsigned groups[3] = {};
  unsigned group_size[3] = {};
  unsigned shared_bytes = 0;
  void** arguments = nullptr;
  void** extra = nullptr;
  Handle kernel = nullptr;
  Handle context = nullptr;
};

// member, symbol, parameters; each returns a status
// clang-format off
#define PLAIT_CUDA_FUNCTIONS(X)                                                                    \
  X(init, cuInit, (unsigned))                                                                      \
  X(driver_version, cuDriverGetVersion, (int*))                                                    \
  X(error_string, cuGetErrorString, (int, const char**))                                           \
  X(device_count, cuDeviceGetCount, (int*))                                                        \
  X(device, cuDeviceGet, (int*, int))                                                              \
  X(device_name, cuDeviceGetName, (char*, int, int))                                               \
  X(device_attribute, cuDeviceGetAttribute, (int*, int, int))                                      \
  X(retain_primary_context, cuDevicePrimaryCtxRetain, (Handle*, int))                              \
  X(push_context, cuCtxPushCurrent_v2, (Handle))                                                   \
  X(pop_context, cuCtxPopCurrent_v2, (Handle*))                                                    \
  X(create_stream, cuStreamCreate, (Handle*, unsigned))                                            \
  X(synchronize_stream, cuStreamSynchronize, (Handle))                                             \
  X(create_event, cuEventCreate, (Handle*, unsigned))                                              \
  X(record_event, cuEventRecord, (Handle, Handle))                                                 \
  X(synchronize_event, cuEventSynchronize, (Handle))                                               \
  X(query_event, cuEventQuery, (Handle))                                                           \
  X(time_between_events, cuEventElapsedTime, (float*, Handle, Handle))                             \
  X(destroy_event, cuEventDestroy_v2, (Handle))                                                    \
  X(query_stream, cuStreamQuery, (Handle))                                                         \
  X(wait_for_event, cuStreamWaitEvent, (Handle, Handle, unsigned))                                 \
  X(capture_status, cuStreamIsCapturing, (Handle, int*))                                           \
  X(exchange_capture_mode, cuThreadExchangeStreamCaptureMode, (int*))                              \
  X(synchronize_context, cuCtxSynchronize, ())                                                     \
  X(pointer_attributes, cuPointerGetAttributes, (unsigned, int*, void**, DevicePointer))           \
  X(allocate, cuMemAlloc_v2, (DevicePointer*, std::size_t))                                        \
  X(free, cuMemFree_v2, (DevicePointer))                                                           \
  X(allocate_pinned, cuMemAllocHost_v2, (void**, std::size_t))                                     \
  X(free_pinned, cuMemFreeHost, (void*))                                                           \
  X(copy_to_device, cuMemcpyHtoDAsync_v2, (DevicePointer, const void*, std::size_t, Handle))       \
  X(copy_to_host, cuMemcpyDtoHAsync_v2, (void*, DevicePointer, std::size_t, Handle))               \
  X(copy_on_device, cuMemcpyDtoDAsync_v2, (DevicePointer, DevicePointer, std::size_t, Handle))     \
  X(fill_bytes, cuMemsetD8Async, (DevicePointer, unsigned char, std::size_t, Handle))              \
  X(load_module, cuModuleLoadData, (Handle*, const void*))                                         \
  X(unload_module, cuModuleUnload, (Handle))                                                       \
  X(module_function, cuModuleGetFunction, (Handle*, Handle, const char*))                          \
  X(launch, cuLaunchKernel, (Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,   \
                             unsigned, Handle, void**, void**))

// Null if the driver is older than they are.
#define PLAIT_OPTIONAL_CUDA_FUNCTIONS(X)                                                           \
  X(create_graph, cuGraphCreate, (Handle*, unsigned))                                              \
  X(destroy_graph, cuGraphDestroy, (Handle))                                                       \
  X(add_kernel_node, cuGraphAddKernelNode_v2, (Handle*, Handle, const Handle*, std::size_t,        \
                                               const KernelNode*))                                 \
  X(instantiate_graph, cuGraphInstantiateWithFlags, (Handle*, Handle, unsigned long long))         \
  X(destroy_executable, cuGraphExecDestroy, (Handle))                                              \
  X(set_kernel_node, cuGraphExecKernelNodeSetParams_v2, (Handle, Handle, const KernelNode*))       \
  X(launch_graph, cuGraphLaunch, (Handle, Handle))                                                 \
  X(record_context, cuCtxRecordEvent, (Handle, Handle))

#define PLAIT_NVRTC_FUNCTIONS(X)                                                                   \
  X(version, nvrtcVersion, (int*, int*))                                                           \
  X(architecture_count, nvrtcGetNumSupportedArchs, (int*))                                         \
  X(architectures, nvrtcGetSupportedArchs, (int*))                                                 \
  X(create_program, nvrtcCreateProgram, (Handle*, const char*, const char*, int,                   \
                                         const char* const*, const char* const*))                  \
  X(destroy_program, nvrtcDestroyProgram, (Handle*))                                               \
  X(compile, nvrtcCompileProgram, (Handle, int, const char* const*))                               \
  X(log_size, nvrtcGetProgramLogSize, (Handle, std::size_t*))                                      \
  X(log, nvrtcGetProgramLog, (Handle, char*))                                                      \
  X(cubin_size, nvrtcGetCUBINSize, (Handle, std::size_t*))                                         \
  X(cubin, nvrtcGetCUBIN, (Handle, char*))                                                         \
  X(ptx_size, nvrtcGetPTXSize, (Handle, std::size_t*))                                             \
  X(ptx, nvrtcGetPTX, (Handle, char*))
// clang-format on

inline constexpr int kInvalidValue = 1;
inline constexpr int kOutOfMemory = 2;
inline constexpr int kNoDevice = 100;
inline constexpr int kInvalidHandle = 400;
inline constexpr int kNotReady = 600;
inline constexpr int kMultiprocessorCount = 16;
inline constexpr int kCapabilityMajor = 75;
inline constexpr int kCapabilityMinor = 76;
inline constexpr int kPointerMemoryType = 2;
inline constexpr int kPointerIsManaged = 8;
inline constexpr int kPointerOrdinal = 9;
inline constexpr int kNotCapturing = 0;
inline constexpr int kRelaxedCapture = 2;
inline constexpr unsigned kDeviceMemory = 2;
inline constexpr unsigned kNonBlockingStream = 1;
inline constexpr unsigned kEventWithoutTiming = 2;

// NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are a name and a parameter list
#define PLAIT_MEMBER(member, symbol, parameters) int(*member) parameters = nullptr;

struct DriverApi {
  PLAIT_CUDA_FUNCTIONS(PLAIT_MEMBER)
  PLAIT_OPTIONAL_CUDA_FUNCTIONS(PLAIT_MEMBER)

  /// Throws DeviceError, which says what Plait was `doing`, unless `status` is success.
  void check(int status, const char* doing) const;
};

struct NvrtcApi {
  PLAIT_NVRTC_FUNCTIONS(PLAIT_MEMBER)
};

#undef PLAIT_MEMBER

/// Where NVRTC and the other libraries are sought, in order. Each is empty or ends in a slash.
std::vector<std::string> toolkit_folders();

/// Opens and initialises the driver once. Throws DeviceError with the cause and a remedy.
const DriverApi& driver_api();

/// Opens NVRTC once, in a major version no newer than `newest`. Throws likewise.
const NvrtcApi& nvrtc_api(int newest);

}  // namespace plait::cuda
