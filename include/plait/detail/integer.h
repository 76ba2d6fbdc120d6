// Integer arguments of any host type. Not public API.
#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

namespace plait::detail {

template <class T>
concept Integer = std::integral<T> && !std::same_as<T, bool> && !std::same_as<T, char>;

template <class R>
concept IntegerRange = requires(const R& range) {
  range.end();
  requires Integer<std::remove_cvref_t<decltype(*range.begin())>>;
};

// An extent, axis or position. It takes integers only, so that 2.5 is not silently 2, and it
// saturates, so that a huge unsigned value does not become a negative one and count from the end.
class Int {
 public:
  template <Integer T>
  constexpr Int(T value) : value_(static_cast<std::int64_t>(value)) {
    if constexpr (std::is_unsigned_v<T> && sizeof(T) >= sizeof(std::int64_t)) {
      if (value > INT64_MAX) value_ = INT64_MAX;
    }
  }
  constexpr operator std::int64_t() const { return value_; }

 private:
  std::int64_t value_;
};

}  // namespace plait::detail
