// Memory that a test owns, as an application beside Plait would.
#pragma once

#include <cstddef>
#include <vector>

#include "backends/cuda/stream.h"
#include "plait/device.h"

namespace plait::test {

/// The primary context of the first GPU, and a stream in it that does not follow the default one.
const cuda::Stream& callers_stream();

/// Copies to or from memory on "cpu" or "cuda", after the default stream's work, and waits.
void put_bytes(Device device, void* to, const void* from, std::size_t bytes);
void get_bytes(Device device, void* to, const void* from, std::size_t bytes);

template <class T>
void put(Device device, void* to, const std::vector<T>& values) {
  put_bytes(device, to, values.data(), values.size() * sizeof(T));
}

template <class T>
std::vector<T> get(Device device, const void* from, std::size_t count) {
  std::vector<T> values(count);
  get_bytes(device, values.data(), from, count * sizeof(T));
  return values;
}

/// Whole pages on "cpu" or "cuda". On the host, the pages before and after cannot be touched.
class Outside {
 public:
  Outside(Device device, std::size_t bytes);
  /// With `values` at the start.
  template <class T>
  Outside(Device device, const std::vector<T>& values)
      : Outside(device, values.size() * sizeof(T)) {
    put(device, first_, values);
  }
  ~Outside();
  Outside(const Outside&) = delete;
  Outside& operator=(const Outside&) = delete;

  static std::size_t page_bytes();
  std::size_t size() const { return size_; }
  template <class T = float>
  T* data() const {
    return reinterpret_cast<T*>(first_);
  }
  /// On the host, makes one more page untouchable.
  void forbid_page(std::size_t page) const;

 private:
  bool on_host_;
  std::size_t size_;
  std::byte* first_ = nullptr;
};

}  // namespace plait::test
