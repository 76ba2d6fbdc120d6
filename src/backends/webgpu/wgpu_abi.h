// The part of wgpu-native 29's C interface that Plait calls. A test holds it to the real headers.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace plait::webgpu::abi {

inline constexpr std::uint32_t kMajorVersion = 29;

using Handle = void*;
using Bool = std::uint32_t;
using Enum = std::uint32_t;
using Flags = std::uint64_t;

/// The header gives a Bool 32 bits, but the library may set only the low 8, as a poll does.
constexpr bool is_true(Bool returned) { return (returned & 0xff) != 0; }

inline constexpr Enum kShaderSourceWgsl = 2;
inline constexpr Enum kInstanceExtras = 0x30004;
inline constexpr Enum kDiscreteGpu = 1;
inline constexpr Enum kIntegratedGpu = 2;
inline constexpr Enum kCpu = 3;
inline constexpr Enum kTimestampQuery = 9;
inline constexpr Enum kShaderF64 = 0x3001d;
inline constexpr Enum kSubgroup = 0x30021;
inline constexpr Enum kShaderInt64 = 0x30026;
inline constexpr Enum kShaderFloat32Atomic = 0x30027;
inline constexpr Enum kShaderInt64AtomicAllOps = 0x3002d;
inline constexpr Enum kUniformBinding = 2;
inline constexpr Enum kStorageBinding = 3;
inline constexpr Enum kReadOnlyStorageBinding = 4;
inline constexpr Enum kAllowProcessEvents = 2;
inline constexpr Enum kValidationFilter = 1;
inline constexpr Enum kOutOfMemoryFilter = 2;
inline constexpr Enum kNoError = 1;
inline constexpr Enum kMapSuccess = 1;
inline constexpr Enum kTimestampType = 2;
inline constexpr std::uint32_t kNoQuery = 0xffffffff;

inline constexpr Flags kPrimaryBackends = 0x2d;
inline constexpr Flags kDiscardHalLabels = 4;
inline constexpr Flags kMapReadUsage = 1;
inline constexpr Flags kMapWriteUsage = 2;
inline constexpr Flags kCopySourceUsage = 4;
inline constexpr Flags kCopyDestinationUsage = 8;
inline constexpr Flags kUniformUsage = 0x40;
inline constexpr Flags kStorageUsage = 0x80;
inline constexpr Flags kQueryResolveUsage = 0x200;
inline constexpr Flags kMapRead = 1;
inline constexpr Flags kMapWrite = 2;
inline constexpr Flags kComputeStage = 4;
inline constexpr Flags kBoundsChecks = 1;

// Members that Plait leaves at zero are lumped into arrays named `unused`.

struct StringView {
  const char* data = nullptr;
  std::size_t length = 0;
};

struct ChainedStruct {
  const ChainedStruct* next = nullptr;
  Enum type = 0;
};

struct Future {
  std::uint64_t id = 0;
};

template <class... Args>
struct CallbackInfo {
  const ChainedStruct* next = nullptr;
  Enum mode = kAllowProcessEvents;
  void (*callback)(Args..., StringView message, void* context, void*) = nullptr;
  void* context = nullptr;
  void* unused = nullptr;
};

using RequestDeviceCallbackInfo = CallbackInfo<Enum, Handle>;
using DeviceLostCallbackInfo = CallbackInfo<const Handle*, Enum>;
using BufferMapCallbackInfo = CallbackInfo<Enum>;
using QueueWorkDoneCallbackInfo = CallbackInfo<Enum>;
using PopErrorScopeCallbackInfo = CallbackInfo<Enum, Enum>;

struct UncapturedErrorCallbackInfo {
  const ChainedStruct* next = nullptr;
  void (*callback)(const Handle*, Enum type, StringView message, void* context, void*) = nullptr;
  void* context = nullptr;
  void* unused = nullptr;
};

struct InstanceExtras {
  ChainedStruct chain = {.type = kInstanceExtras};
  Flags backends = 0;
  Flags flags = 0;
  std::array<std::uint64_t, 10> unused = {};
};

struct InstanceDescriptor {
  const ChainedStruct* next = nullptr;
  std::array<std::uint64_t, 3> unused = {};
};

struct AdapterInfo {
  const ChainedStruct* next = nullptr;
  StringView vendor;
  StringView architecture;
  StringView device;
  StringView description;
  Enum backend_type = 0;
  Enum adapter_type = 0;
  std::uint32_t vendor_id = 0;
  std::uint32_t unused = 0;
  std::uint32_t min_subgroup_size = 0;
  std::uint32_t max_subgroup_size = 0;
};

struct Limits {
  const ChainedStruct* next = nullptr;
  std::array<std::uint32_t, 11> unused0 = {};
  std::uint32_t max_storage_buffers = 0;
  std::array<std::uint32_t, 4> unused1 = {};
  std::uint64_t max_storage_binding_size = 0;
  std::uint32_t uniform_alignment = 0;
  std::array<std::uint32_t, 2> unused2 = {};
  std::uint64_t max_buffer_size = 0;
  std::array<std::uint32_t, 5> unused3 = {};
  std::uint32_t max_workgroup_storage_size = 0;
  std::uint32_t max_invocations = 0;
  std::uint32_t max_group_width = 0;
  std::array<std::uint32_t, 4> unused4 = {};
};

struct DeviceDescriptor {
  const ChainedStruct* next = nullptr;
  StringView label;
  std::size_t feature_count = 0;
  const Enum* features = nullptr;
  const Limits* limits = nullptr;
  std::array<std::uint64_t, 3> unused = {};
  DeviceLostCallbackInfo on_lost;
  UncapturedErrorCallbackInfo on_error;
};

struct BufferDescriptor {
  const ChainedStruct* next = nullptr;
  StringView label;
  Flags usage = 0;
  std::uint64_t size = 0;
  Bool unused = 0;
};

struct ShaderSourceWGSL {
  ChainedStruct chain = {.type = kShaderSourceWgsl};
  StringView code;
};

struct ShaderModuleDescriptor {
  const ChainedStruct* next = nullptr;
  StringView label;
};

struct BufferBindingLayout {
  const ChainedStruct* next = nullptr;
  Enum type = 0;
  Bool has_dynamic_offset = 0;
  std::uint64_t unused = 0;
};

struct BindGroupLayoutEntry {
  const ChainedStruct* next = nullptr;
  std::uint32_t binding = 0;
  Flags visibility = kComputeStage;
  std::uint32_t unused0 = 0;
  BufferBindingLayout buffer;
  std::array<std::uint64_t, 8> unused1 = {};
};

struct BindGroupLayoutDescriptor {
  const ChainedStruct* next = nullptr;
  StringView label;
  std::size_t entry_count = 0;
  const BindGroupLayoutEntry* entries = nullptr;
};

struct PipelineLayoutDescriptor {
  const ChainedStruct* next = nullptr;
  StringView label;
  std::size_t layout_count = 0;
  const Handle* layouts = nullptr;
  std::uint32_t unused = 0;
};

struct ComputeState {
  const ChainedStruct* next = nullptr;
  Handle module = nullptr;
  StringView entry_point;
  std::array<std::uint64_t, 2> unused = {};
};

struct ComputePipelineDescriptor {
  const ChainedStruct* next = nullptr;
  StringView label;
  Handle layout = nullptr;
  ComputeState compute;
};

struct BindGroupEntry {
  const ChainedStruct* next = nullptr;
  std::uint32_t binding = 0;
  Handle buffer = nullptr;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  std::array<std::uint64_t, 2> unused = {};
};

struct BindGroupDescriptor {
  const ChainedStruct* next = nullptr;
  StringView label;
  Handle layout = nullptr;
  std::size_t entry_count = 0;
  const BindGroupEntry* entries = nullptr;
};

struct QuerySetDescriptor {
  const ChainedStruct* next = nullptr;
  StringView label;
  Enum type = kTimestampType;
  std::uint32_t count = 0;
};

struct PassTimestampWrites {
  const ChainedStruct* next = nullptr;
  Handle set = nullptr;
  std::uint32_t beginning = kNoQuery;
  std::uint32_t end = kNoQuery;
};

struct ComputePassDescriptor {
  const ChainedStruct* next = nullptr;
  StringView label;
  const PassTimestampWrites* timestamps = nullptr;
};

// The symbol is "wgpu" and the name. A `const void*` is an optional argument that Plait omits.
// clang-format off
#define PLAIT_WGPU_FUNCTIONS(X)                                                                    \
  X(GetVersion, std::uint32_t())                                                                   \
  X(CreateInstance, Handle(const InstanceDescriptor*))                                             \
  X(InstanceEnumerateAdapters, std::size_t(Handle, const void*, Handle*))                          \
  X(AdapterGetInfo, Enum(Handle, AdapterInfo*))                                                    \
  X(AdapterInfoFreeMembers, void(AdapterInfo))                                                     \
  X(AdapterGetLimits, Enum(Handle, Limits*))                                                       \
  X(AdapterHasFeature, Bool(Handle, Enum))                                                         \
  X(AdapterRequestDevice, Future(Handle, const DeviceDescriptor*, RequestDeviceCallbackInfo))      \
  X(DeviceGetLimits, Enum(Handle, Limits*))                                                        \
  X(DeviceGetQueue, Handle(Handle))                                                                \
  X(DevicePoll, Bool(Handle, Bool, const std::uint64_t*))                                          \
  X(DevicePushErrorScope, void(Handle, Enum))                                                      \
  X(DevicePopErrorScope, Future(Handle, PopErrorScopeCallbackInfo))                                \
  X(DeviceCreateBuffer, Handle(Handle, const BufferDescriptor*))                                   \
  X(DeviceCreateShaderModuleTrusted, Handle(Handle, const ShaderModuleDescriptor*, Flags))         \
  X(DeviceCreateBindGroupLayout, Handle(Handle, const BindGroupLayoutDescriptor*))                 \
  X(DeviceCreatePipelineLayout, Handle(Handle, const PipelineLayoutDescriptor*))                   \
  X(DeviceCreateComputePipeline, Handle(Handle, const ComputePipelineDescriptor*))                 \
  X(DeviceCreateBindGroup, Handle(Handle, const BindGroupDescriptor*))                             \
  X(DeviceCreateCommandEncoder, Handle(Handle, const void*))                                       \
  X(DeviceCreateQuerySet, Handle(Handle, const QuerySetDescriptor*))                               \
  X(CommandEncoderBeginComputePass, Handle(Handle, const ComputePassDescriptor*))                  \
  X(CommandEncoderResolveQuerySet,                                                                 \
    void(Handle, Handle, std::uint32_t, std::uint32_t, Handle, std::uint64_t))                     \
  X(CommandEncoderCopyBufferToBuffer,                                                              \
    void(Handle, Handle, std::uint64_t, Handle, std::uint64_t, std::uint64_t))                     \
  X(CommandEncoderFinish, Handle(Handle, const void*))                                             \
  X(ComputePassEncoderSetPipeline, void(Handle, Handle))                                           \
  X(ComputePassEncoderSetBindGroup,                                                                \
    void(Handle, std::uint32_t, Handle, std::size_t, const std::uint32_t*))                        \
  X(ComputePassEncoderDispatchWorkgroups,                                                          \
    void(Handle, std::uint32_t, std::uint32_t, std::uint32_t))                                     \
  X(ComputePassEncoderEnd, void(Handle))                                                           \
  X(QueueWriteBuffer, void(Handle, Handle, std::uint64_t, const void*, std::size_t))               \
  X(QueueSubmitForIndex, std::uint64_t(Handle, std::size_t, const Handle*))                        \
  X(QueueOnSubmittedWorkDone, Future(Handle, QueueWorkDoneCallbackInfo))                           \
  X(QueueGetTimestampPeriod, float(Handle))                                                        \
  X(BufferMapAsync, Future(Handle, Flags, std::size_t, std::size_t, BufferMapCallbackInfo))        \
  X(BufferGetMappedRange, void*(Handle, std::size_t, std::size_t))                                 \
  X(BufferUnmap, void(Handle))                                                                     \
  X(InstanceRelease, void(Handle))                                                                 \
  X(DeviceRelease, void(Handle))                                                                   \
  X(QueueRelease, void(Handle))                                                                    \
  X(QuerySetRelease, void(Handle))                                                                 \
  X(BufferRelease, void(Handle))                                                                   \
  X(ShaderModuleRelease, void(Handle))                                                             \
  X(BindGroupLayoutRelease, void(Handle))                                                          \
  X(PipelineLayoutRelease, void(Handle))                                                           \
  X(ComputePipelineRelease, void(Handle))                                                          \
  X(BindGroupRelease, void(Handle))                                                                \
  X(CommandEncoderRelease, void(Handle))                                                           \
  X(ComputePassEncoderRelease, void(Handle))                                                       \
  X(CommandBufferRelease, void(Handle))
// clang-format on

struct Functions {
#define PLAIT_MEMBER(name, ...) std::add_pointer_t<__VA_ARGS__> name = nullptr;
  PLAIT_WGPU_FUNCTIONS(PLAIT_MEMBER)
#undef PLAIT_MEMBER
};

}  // namespace plait::webgpu::abi
