// A vector that keeps a few elements inline, so that shapes cost no allocation. Not public API.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <type_traits>

namespace plait::detail {

template <class T, std::size_t Inline = 6>
class SmallVector {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  using value_type = T;
  using iterator = T*;
  using const_iterator = const T*;

  SmallVector() = default;
  SmallVector(std::initializer_list<T> values) { append(values.begin(), values.size()); }
  SmallVector(std::size_t count, T value) { resize(count, value); }
  SmallVector(const SmallVector& other) { append(other.data_, other.size_); }
  SmallVector& operator=(const SmallVector& other) {
    if (this != &other) {
      size_ = 0;
      append(other.data_, other.size_);
    }
    return *this;
  }
  ~SmallVector() {
    if (data_ != inline_) delete[] data_;
  }

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* data() { return data_; }
  const T* data() const { return data_; }
  T* begin() { return data_; }
  T* end() { return data_ + size_; }
  const T* begin() const { return data_; }
  const T* end() const { return data_ + size_; }
  T& operator[](std::size_t i) { return data_[i]; }
  const T& operator[](std::size_t i) const { return data_[i]; }
  T& back() { return data_[size_ - 1]; }
  const T& back() const { return data_[size_ - 1]; }

  void clear() { size_ = 0; }
  void pop_back() { --size_; }
  void push_back(T value) {
    reserve(size_ + 1);
    data_[size_++] = value;
  }
  void resize(std::size_t count, T value = T()) {
    reserve(count);
    for (std::size_t i = size_; i < count; ++i) data_[i] = value;
    size_ = count;
  }

  friend bool operator==(const SmallVector& a, const SmallVector& b) {
    if (a.size_ != b.size_) return false;
    for (std::size_t i = 0; i < a.size_; ++i) {
      if (!(a[i] == b[i])) return false;
    }
    return true;
  }

 private:
  void reserve(std::size_t count) {
    if (count <= capacity_) return;
    T* grown = new T[2 * count];
    for (std::size_t i = 0; i < size_; ++i) grown[i] = data_[i];
    if (data_ != inline_) delete[] data_;
    data_ = grown;
    capacity_ = 2 * count;
  }
  void append(const T* values, std::size_t count) {
    reserve(size_ + count);
    for (std::size_t i = 0; i < count; ++i) data_[size_++] = values[i];
  }

  T inline_[Inline];
  T* data_ = inline_;
  std::size_t size_ = 0;
  std::size_t capacity_ = Inline;
};

}  // namespace plait::detail
