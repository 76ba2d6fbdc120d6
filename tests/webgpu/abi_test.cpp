// Plait's declarations of wgpu-native's interface, against the real headers.
#include <gtest/gtest.h>

#include "backends/webgpu/wgpu_abi.h"

#if __has_include(<wgpu.h>)
#include <wgpu.h>

namespace plait::webgpu::abi {
namespace {

// How a type is passed: its size, and whether it is a pointer, a struct or a number.
template <class T>
std::string passing() {
  if constexpr (std::is_void_v<T>) {
    return "void";
  } else if constexpr (std::is_pointer_v<T>) {
    return "pointer";
  } else {
    return (std::is_class_v<T> ? "struct" : "number") + std::to_string(sizeof(T));
  }
}

template <class Result, class... Args>
std::vector<std::string> signature(Result (*)(Args...)) {
  return {passing<Result>(), passing<Args>()...};
}

TEST(WgpuAbi, FunctionsMatch) {
#define FUNCTION(name, ...) \
  EXPECT_EQ(signature(Functions().name), signature(decltype (&wgpu##name)())) << #name;
  PLAIT_WGPU_FUNCTIONS(FUNCTION)
#define CALLBACK(Info) \
  EXPECT_EQ(signature(Info().callback), signature(WGPU##Info().callback)) << #Info
  CALLBACK(RequestDeviceCallbackInfo);
  CALLBACK(DeviceLostCallbackInfo);
  CALLBACK(BufferMapCallbackInfo);
  CALLBACK(QueueWorkDoneCallbackInfo);
  CALLBACK(PopErrorScopeCallbackInfo);
  CALLBACK(UncapturedErrorCallbackInfo);
}

#define FIELD(Struct, ours, theirs)                                  \
  EXPECT_EQ(sizeof(Struct), sizeof(WGPU##Struct));                   \
  EXPECT_EQ(offsetof(Struct, ours), offsetof(WGPU##Struct, theirs)); \
  EXPECT_EQ(passing<decltype(Struct::ours)>(), passing<decltype(WGPU##Struct::theirs)>())

TEST(WgpuAbi, StructsMatch) {
  FIELD(StringView, data, data);
  FIELD(StringView, length, length);
  FIELD(ChainedStruct, next, next);
  FIELD(ChainedStruct, type, sType);
  FIELD(Future, id, id);
  FIELD(RequestDeviceCallbackInfo, mode, mode);
  FIELD(RequestDeviceCallbackInfo, callback, callback);
  FIELD(RequestDeviceCallbackInfo, context, userdata1);
  FIELD(DeviceLostCallbackInfo, mode, mode);
  FIELD(DeviceLostCallbackInfo, callback, callback);
  FIELD(DeviceLostCallbackInfo, context, userdata1);
  FIELD(BufferMapCallbackInfo, mode, mode);
  FIELD(BufferMapCallbackInfo, callback, callback);
  FIELD(BufferMapCallbackInfo, context, userdata1);
  FIELD(QueueWorkDoneCallbackInfo, mode, mode);
  FIELD(QueueWorkDoneCallbackInfo, callback, callback);
  FIELD(QueueWorkDoneCallbackInfo, context, userdata1);
  FIELD(PopErrorScopeCallbackInfo, mode, mode);
  FIELD(PopErrorScopeCallbackInfo, callback, callback);
  FIELD(PopErrorScopeCallbackInfo, context, userdata1);
  FIELD(UncapturedErrorCallbackInfo, callback, callback);
  FIELD(UncapturedErrorCallbackInfo, context, userdata1);
  FIELD(InstanceExtras, chain, chain);
  FIELD(InstanceExtras, backends, backends);
  FIELD(InstanceExtras, flags, flags);
  FIELD(InstanceDescriptor, next, nextInChain);
  FIELD(AdapterInfo, device, device);
  FIELD(AdapterInfo, description, description);
  FIELD(AdapterInfo, adapter_type, adapterType);
  FIELD(AdapterInfo, vendor_id, vendorID);
  FIELD(AdapterInfo, min_subgroup_size, subgroupMinSize);
  FIELD(AdapterInfo, max_subgroup_size, subgroupMaxSize);
  FIELD(Limits, max_group_width, maxComputeWorkgroupSizeX);
  FIELD(Limits, max_storage_buffers, maxStorageBuffersPerShaderStage);
  FIELD(Limits, max_storage_binding_size, maxStorageBufferBindingSize);
  FIELD(Limits, uniform_alignment, minUniformBufferOffsetAlignment);
  FIELD(Limits, max_buffer_size, maxBufferSize);
  FIELD(Limits, max_workgroup_storage_size, maxComputeWorkgroupStorageSize);
  FIELD(Limits, max_invocations, maxComputeInvocationsPerWorkgroup);
  FIELD(DeviceDescriptor, feature_count, requiredFeatureCount);
  FIELD(DeviceDescriptor, features, requiredFeatures);
  FIELD(DeviceDescriptor, limits, requiredLimits);
  FIELD(DeviceDescriptor, on_lost, deviceLostCallbackInfo);
  FIELD(DeviceDescriptor, on_error, uncapturedErrorCallbackInfo);
  FIELD(BufferDescriptor, usage, usage);
  FIELD(BufferDescriptor, size, size);
  FIELD(ShaderSourceWGSL, chain, chain);
  FIELD(ShaderSourceWGSL, code, code);
  FIELD(ShaderModuleDescriptor, next, nextInChain);
  FIELD(ShaderModuleDescriptor, label, label);
  FIELD(BufferBindingLayout, type, type);
  FIELD(BufferBindingLayout, has_dynamic_offset, hasDynamicOffset);
  FIELD(BindGroupLayoutEntry, binding, binding);
  FIELD(BindGroupLayoutEntry, visibility, visibility);
  FIELD(BindGroupLayoutEntry, buffer, buffer);
  FIELD(BindGroupLayoutDescriptor, entry_count, entryCount);
  FIELD(BindGroupLayoutDescriptor, entries, entries);
  FIELD(PipelineLayoutDescriptor, layout_count, bindGroupLayoutCount);
  FIELD(PipelineLayoutDescriptor, layouts, bindGroupLayouts);
  FIELD(ComputeState, module, module);
  FIELD(ComputeState, entry_point, entryPoint);
  FIELD(ComputePipelineDescriptor, label, label);
  FIELD(ComputePipelineDescriptor, layout, layout);
  FIELD(ComputePipelineDescriptor, compute, compute);
  FIELD(BindGroupEntry, binding, binding);
  FIELD(BindGroupEntry, buffer, buffer);
  FIELD(BindGroupEntry, offset, offset);
  FIELD(BindGroupEntry, size, size);
  FIELD(BindGroupDescriptor, layout, layout);
  FIELD(BindGroupDescriptor, entry_count, entryCount);
  FIELD(BindGroupDescriptor, entries, entries);
  FIELD(QuerySetDescriptor, type, type);
  FIELD(QuerySetDescriptor, count, count);
  FIELD(PassTimestampWrites, set, querySet);
  FIELD(PassTimestampWrites, beginning, beginningOfPassWriteIndex);
  FIELD(PassTimestampWrites, end, endOfPassWriteIndex);
  FIELD(ComputePassDescriptor, timestamps, timestampWrites);
}

TEST(WgpuAbi, ConstantsMatch) {
  EXPECT_EQ(kShaderSourceWgsl, WGPUSType_ShaderSourceWGSL);
  EXPECT_EQ(kInstanceExtras, WGPUSType_InstanceExtras);
  EXPECT_EQ(kDiscreteGpu, WGPUAdapterType_DiscreteGPU);
  EXPECT_EQ(kIntegratedGpu, WGPUAdapterType_IntegratedGPU);
  EXPECT_EQ(kCpu, WGPUAdapterType_CPU);
  EXPECT_EQ(kTimestampQuery, WGPUFeatureName_TimestampQuery);
  EXPECT_EQ(kTimestampType, WGPUQueryType_Timestamp);
  EXPECT_EQ(kNoQuery, WGPU_QUERY_SET_INDEX_UNDEFINED);
  EXPECT_EQ(kQueryResolveUsage, WGPUBufferUsage_QueryResolve);
  EXPECT_EQ(kShaderF64, WGPUNativeFeature_ShaderF64);
  EXPECT_EQ(kSubgroup, WGPUNativeFeature_Subgroup);
  EXPECT_EQ(kShaderInt64, WGPUNativeFeature_ShaderInt64);
  EXPECT_EQ(kShaderFloat32Atomic, WGPUNativeFeature_ShaderFloat32Atomic);
  EXPECT_EQ(kShaderInt64AtomicAllOps, WGPUNativeFeature_ShaderInt64AtomicAllOps);
  EXPECT_EQ(kUniformBinding, WGPUBufferBindingType_Uniform);
  EXPECT_EQ(kStorageBinding, WGPUBufferBindingType_Storage);
  EXPECT_EQ(kReadOnlyStorageBinding, WGPUBufferBindingType_ReadOnlyStorage);
  EXPECT_EQ(kAllowProcessEvents, WGPUCallbackMode_AllowProcessEvents);
  EXPECT_EQ(kValidationFilter, WGPUErrorFilter_Validation);
  EXPECT_EQ(kOutOfMemoryFilter, WGPUErrorFilter_OutOfMemory);
  EXPECT_EQ(kNoError, WGPUErrorType_NoError);
  EXPECT_EQ(kMapSuccess, WGPUMapAsyncStatus_Success);
  EXPECT_EQ(kPrimaryBackends, WGPUInstanceBackend_Primary);
  EXPECT_EQ(kDiscardHalLabels, WGPUInstanceFlag_DiscardHalLabels);
  EXPECT_EQ(kMapReadUsage, WGPUBufferUsage_MapRead);
  EXPECT_EQ(kMapWriteUsage, WGPUBufferUsage_MapWrite);
  EXPECT_EQ(kCopySourceUsage, WGPUBufferUsage_CopySrc);
  EXPECT_EQ(kCopyDestinationUsage, WGPUBufferUsage_CopyDst);
  EXPECT_EQ(kUniformUsage, WGPUBufferUsage_Uniform);
  EXPECT_EQ(kStorageUsage, WGPUBufferUsage_Storage);
  EXPECT_EQ(kMapRead, WGPUMapMode_Read);
  EXPECT_EQ(kMapWrite, WGPUMapMode_Write);
  EXPECT_EQ(kComputeStage, WGPUShaderStage_Compute);
  EXPECT_EQ(kBoundsChecks, WGPUShaderRuntimeChecks_BoundsChecks);
}

}  // namespace
}  // namespace plait::webgpu::abi

#else

TEST(WgpuAbi, Matches) { GTEST_SKIP() << "PLAIT_WGPU_DIR does not name a folder with wgpu.h"; }

#endif
