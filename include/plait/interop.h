// Shares memory with other code: borrowed pointers, the caller's CUDA streams, and DLPack.
//
// An array of shared memory is a window: it, its C++ copies and its views show whatever the memory
// holds when they are read. Every other result keeps the values from when it was asked for,
// provided that the memory changes only after `synchronize` or `hand_over`. Plait never writes to
// shared memory through an array: `at` and `+=` move the array to memory of its own.
#pragma once

#include <functional>
#include <optional>
#include <type_traits>
#include <utility>

#include "plait/array.h"

struct CUstream_st;
struct DLManagedTensorVersioned;

namespace plait {

/// The same type as `cudaStream_t` and `CUstream`. Null is always the legacy default stream; for
/// the per-thread one, pass `cudaStreamPerThread`.
using CudaStream = CUstream_st*;

/// Describes memory to borrow.
struct BorrowOptions {
  /// The step along each axis, in elements. It may be negative or zero. If empty, row-major.
  Shape strides = {};
  /// Where the memory is: "cpu" or a CUDA device.
  Device device = "cpu";
  /// On CUDA, Plait's later work follows what this stream holds now. `std::nullopt` orders nothing.
  std::optional<CudaStream> stream = CudaStream{};
  /// Called once, when no array needs the memory and the device has finished with it. That happens
  /// within a call to Plait on any thread, with none of its locks held, or at exit. It must not
  /// throw. Without one, keep the memory until its arrays are gone and `synchronize` has returned.
  std::function<void()> deleter = {};
  /// Whether `to_dlpack` must forbid writes. A typed pointer to const implies it.
  bool read_only = false;
};

/// A window on the caller's memory, with no copy. `data` is the element at index 0 of every axis,
/// aligned to its size, and may be null if there are none. Any bool byte but 0 is true.
///
/// If it throws, the deleter is not called and the memory is still the caller's.
Array borrow(const void* data, DType dtype, const Shape& shape, BorrowOptions options = {});

/// The same, with the dtype of `T`.
template <class T, Element Plain = std::remove_const_t<T>>
Array borrow(T* data, const Shape& shape, BorrowOptions options = {}) {
  options.read_only = options.read_only || std::is_const_v<T>;
  return borrow(data, dtype_of<Plain>, shape, std::move(options));
}

/// `x` as it is now, and not a window. It costs nothing unless `x` is one.
Array copy(const Array& x);

/// Describes memory to write to.
struct CopyToOptions {
  /// As in `BorrowOptions`, but no two elements may coincide, nor axes interleave.
  Shape strides = {};
  /// Where the memory is: "cpu" or a CUDA device.
  Device device = "cpu";
  /// On CUDA, the write takes its place in this stream's order. `std::nullopt` orders nothing.
  std::optional<CudaStream> stream = CudaStream{};
};

/// Evaluates `x` into the caller's memory, which holds elements of `dtype`, and writes no other
/// byte. Unless `x` is on another device or reads that memory, its last kernel writes there. Throws
/// TypeError if `x` has another dtype.
///
/// Host memory is ready on return. For CUDA memory the host waits only if `x` is on another device
/// or has indices to check; after an IndexError the elements are unspecified.
void copy_to(const Array& x, void* data, DType dtype, const CopyToOptions& options = {});

/// The same, with the dtype of `T`.
template <Element T>
void copy_to(const Array& x, T* data, const CopyToOptions& options = {}) {
  copy_to(x, data, dtype_of<T>, options);
}

/// Makes Plait's later work on a CUDA device follow what `stream` holds now. Call it after queuing
/// a write to shared memory. The host does not wait.
void wait_for_stream(CudaStream stream, Device device = "cuda");

/// `synchronize` for a stream in place of the host: starts the pending work that reads the device's
/// shared memory, and makes the later work of `stream` follow all that Plait has started there.
void hand_over(CudaStream stream, Device device = "cuda");

/// The stream that all of Plait's work on a CUDA device goes through, as a DLPack producer asks
/// for. It does not synchronize with the default stream, and lasts until the process ends.
CudaStream cuda_stream(Device device = "cuda");

/// How a tensor is imported.
struct FromDLPackOptions {
  /// On CUDA, the stream in which the tensor is ready, as in `BorrowOptions`.
  std::optional<CudaStream> stream = CudaStream{};
};

/// Borrows a DLPack 1.x tensor in host or CUDA memory, and calls its deleter as `borrow` would. If
/// it throws, the tensor is still the caller's.
Array from_dlpack(DLManagedTensorVersioned* tensor, const FromDLPackOptions& options = {});

/// How an array is exported.
struct ToDLPackOptions {
  /// On CUDA, the stream in which the tensor is to be ready. `std::nullopt` orders nothing.
  std::optional<CudaStream> stream = CudaStream{};
  /// Forbids writes. Other arrays may then go on sharing the memory, and `x` becomes no window.
  bool read_only = false;
};

/// Evaluates `x`, which is on the CPU or CUDA, and exports its memory. The consumer calls the
/// tensor's deleter once, from any thread, even while its own streams still use the memory.
///
/// Until then `x` is a window. So that the consumer's writes reach no other array, `x` first moves
/// to a copy if one shares its memory, unless it is a window already. A broadcast, and memory that
/// was borrowed as read-only, are flagged read-only. Throws IndexError if `x` used a bad index.
[[nodiscard]] DLManagedTensorVersioned* to_dlpack(Array& x, const ToDLPackOptions& options = {});
[[nodiscard]] inline DLManagedTensorVersioned* to_dlpack(Array&& x,
                                                         const ToDLPackOptions& options = {}) {
  return to_dlpack(x, options);
}

}  // namespace plait
