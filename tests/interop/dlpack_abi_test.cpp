// Checks Plait's own declarations of DLPack against dlpack.h.
#include <gtest/gtest.h>

#include <cstddef>

#include "interop/dlpack_abi.h"
#include "plait/interop.h"  // Its declaration of the tensor must agree with the real one.

#ifdef PLAIT_HAS_DLPACK_HEADER
#include <dlpack/dlpack.h>
#endif

namespace plait::dlpack {
namespace {

#ifdef PLAIT_HAS_DLPACK_HEADER

#define EXPECT_SAME_FIELD(Ours, ours, Theirs, theirs)        \
  EXPECT_EQ(sizeof(Ours), sizeof(Theirs));                   \
  EXPECT_EQ(offsetof(Ours, ours), offsetof(Theirs, theirs)); \
  EXPECT_EQ(sizeof(decltype(Ours::ours)), sizeof(decltype(Theirs::theirs)))

TEST(DLPackAbi, StructuresMatchTheHeader) {
  EXPECT_SAME_FIELD(Version, major, DLPackVersion, major);
  EXPECT_SAME_FIELD(Version, minor, DLPackVersion, minor);
  EXPECT_SAME_FIELD(Place, type, DLDevice, device_type);
  EXPECT_SAME_FIELD(Place, id, DLDevice, device_id);
  EXPECT_SAME_FIELD(DataType, code, DLDataType, code);
  EXPECT_SAME_FIELD(DataType, bits, DLDataType, bits);
  EXPECT_SAME_FIELD(DataType, lanes, DLDataType, lanes);
  EXPECT_SAME_FIELD(Tensor, data, DLTensor, data);
  EXPECT_SAME_FIELD(Tensor, device, DLTensor, device);
  EXPECT_SAME_FIELD(Tensor, ndim, DLTensor, ndim);
  EXPECT_SAME_FIELD(Tensor, dtype, DLTensor, dtype);
  EXPECT_SAME_FIELD(Tensor, shape, DLTensor, shape);
  EXPECT_SAME_FIELD(Tensor, strides, DLTensor, strides);
  EXPECT_SAME_FIELD(Tensor, byte_offset, DLTensor, byte_offset);
  EXPECT_SAME_FIELD(Managed, version, DLManagedTensorVersioned, version);
  EXPECT_SAME_FIELD(Managed, context, DLManagedTensorVersioned, manager_ctx);
  EXPECT_SAME_FIELD(Managed, deleter, DLManagedTensorVersioned, deleter);
  EXPECT_SAME_FIELD(Managed, flags, DLManagedTensorVersioned, flags);
  EXPECT_SAME_FIELD(Managed, tensor, DLManagedTensorVersioned, dl_tensor);
  EXPECT_SAME_FIELD(Legacy, tensor, DLManagedTensor, dl_tensor);
  EXPECT_SAME_FIELD(Legacy, context, DLManagedTensor, manager_ctx);
  EXPECT_SAME_FIELD(Legacy, deleter, DLManagedTensor, deleter);
}

TEST(DLPackAbi, ConstantsMatchTheHeader) {
  EXPECT_EQ(kVersion.major, DLPACK_MAJOR_VERSION);
  EXPECT_LE(kVersion.minor, DLPACK_MINOR_VERSION);
  EXPECT_EQ(kCpu, kDLCPU);
  EXPECT_EQ(kCuda, kDLCUDA);
  EXPECT_EQ(kCudaHost, kDLCUDAHost);
  EXPECT_EQ(kCudaManaged, kDLCUDAManaged);
  EXPECT_EQ(kWebGpu, kDLWebGPU);
  EXPECT_EQ(kOtherDevice, kDLExtDev);
  EXPECT_EQ(kInt, kDLInt);
  EXPECT_EQ(kUInt, kDLUInt);
  EXPECT_EQ(kFloat, kDLFloat);
  EXPECT_EQ(kBfloat, kDLBfloat);
  EXPECT_EQ(kComplex, kDLComplex);
  EXPECT_EQ(kBool, kDLBool);
  EXPECT_EQ(kReadOnly, DLPACK_FLAG_BITMASK_READ_ONLY);
  EXPECT_EQ(kIsCopied, DLPACK_FLAG_BITMASK_IS_COPIED);
}

#else

TEST(DLPackAbi, StructuresMatchTheHeader) {
  GTEST_SKIP() << "PLAIT_DLPACK_INCLUDE_DIR has no dlpack/dlpack.h";
}

#endif

}  // namespace
}  // namespace plait::dlpack
