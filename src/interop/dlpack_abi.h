// The structures of DLPack 1.x, and the constants that Plait uses.
//
// They are declared here since distributions still ship 0.x. A test checks them against dlpack.h.
#pragma once

#include <cstdint>

struct DLManagedTensorVersioned;

namespace plait::dlpack {

struct Version {
  std::uint32_t major;
  std::uint32_t minor;
};

inline constexpr Version kVersion = {1, 0};

inline constexpr std::int32_t kCpu = 1;
inline constexpr std::int32_t kCuda = 2;
inline constexpr std::int32_t kCudaHost = 3;
inline constexpr std::int32_t kCudaManaged = 13;
inline constexpr std::int32_t kWebGpu = 15;
inline constexpr std::int32_t kOtherDevice = 12;

struct Place {
  std::int32_t type;
  std::int32_t id;

  friend bool operator==(const Place&, const Place&) = default;
};

inline constexpr std::uint8_t kInt = 0;
inline constexpr std::uint8_t kUInt = 1;
inline constexpr std::uint8_t kFloat = 2;
inline constexpr std::uint8_t kBfloat = 4;
inline constexpr std::uint8_t kComplex = 5;
inline constexpr std::uint8_t kBool = 6;

struct DataType {
  std::uint8_t code;
  std::uint8_t bits;
  std::uint16_t lanes;

  friend bool operator==(const DataType&, const DataType&) = default;
};

struct Tensor {
  void* data;
  Place device;
  std::int32_t ndim;
  DataType dtype;
  std::int64_t* shape;
  std::int64_t* strides;  // In elements. Null means row-major.
  std::uint64_t byte_offset;
};

inline constexpr std::uint64_t kReadOnly = 1;
inline constexpr std::uint64_t kIsCopied = 2;

/// `DLManagedTensorVersioned`.
struct Managed {
  Version version;
  void* context;
  void (*deleter)(Managed* self);
  std::uint64_t flags;
  Tensor tensor;

  static Managed* from(DLManagedTensorVersioned* same) { return reinterpret_cast<Managed*>(same); }
  DLManagedTensorVersioned* as_public() {
    return reinterpret_cast<DLManagedTensorVersioned*>(this);
  }
};

/// `DLManagedTensor`, from before version 1.
struct Legacy {
  Tensor tensor;
  void* context;
  void (*deleter)(Legacy* self);
};

}  // namespace plait::dlpack
