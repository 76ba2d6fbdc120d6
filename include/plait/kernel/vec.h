// Small vectors, and accesses that move several elements at once.
#pragma once

#include <array>
#include <cstddef>
#include <utility>

#include "plait/kernel/arrays.h"

namespace plait::kernel {

/// `N` variables, which host numbers index.
template <RealElement T, std::size_t N>
class Vec {
  static_assert(N >= 2, "a Vec has at least two elements: use a Var<T> for one");

 public:
  using element_type = T;

  /// Zeros.
  Vec() = default;
  /// `value` in every element.
  explicit Vec(const Value<T>& value) {
    for (Var<T>& element : elements_) element = value;
  }
  /// From each element.
  template <detail::Term... Xs>
  requires(sizeof...(Xs) == N) Vec(Xs... elements) : elements_{Var<T>(elements)...} {}

  /// The number of elements.
  static constexpr std::size_t size() { return N; }
  /// One element. Throws IndexError if there is none.
  Var<T>& operator[](detail::Int i) { return elements_[detail::record::checked_lane(i, N)]; }
  const Var<T>& operator[](detail::Int i) const {
    return elements_[detail::record::checked_lane(i, N)];
  }

 private:
  std::array<Var<T>, N> elements_;
};

template <detail::Term A, detail::Term B, detail::Term... Rest>
Vec(A, B, Rest...) -> Vec<detail::Common<A, B, Rest...>, 2 + sizeof...(Rest)>;

}  // namespace plait::kernel

namespace plait::detail {

template <RealElement T, std::size_t N>
inline constexpr bool kHasCompounds<kernel::Vec<T, N>> = true;

template <class T, std::size_t N, class Make>
kernel::Vec<T, N> make_vec(const Make& make) {
  kernel::Vec<T, N> result;
  for (std::size_t i = 0; i < N; ++i) result[i] = make(i);
  return result;
}

}  // namespace plait::detail

namespace plait::kernel {

/// Operators work on each element, and a scalar on either side meets them all.
#define PLAIT_OPERATOR(sign)                                                      \
  template <RealElement T, std::size_t N>                                         \
  Vec<T, N> operator sign(const Vec<T, N>& a, const Vec<T, N>& b) {               \
    return detail::make_vec<T, N>([&](std::size_t i) { return a[i] sign b[i]; }); \
  }                                                                               \
  template <RealElement T, std::size_t N, detail::Term B>                         \
  Vec<T, N> operator sign(const Vec<T, N>& a, B b) {                              \
    return detail::make_vec<T, N>([&](std::size_t i) { return a[i] sign b; });    \
  }                                                                               \
  template <RealElement T, std::size_t N, detail::Term A>                         \
  Vec<T, N> operator sign(A a, const Vec<T, N>& b) {                              \
    return detail::make_vec<T, N>([&](std::size_t i) { return a sign b[i]; });    \
  }
PLAIT_OPERATOR(+)
PLAIT_OPERATOR(-)
PLAIT_OPERATOR(*)
PLAIT_OPERATOR(/)
PLAIT_OPERATOR(%)
PLAIT_OPERATOR(&)
PLAIT_OPERATOR(|)
PLAIT_OPERATOR(^)
PLAIT_OPERATOR(<<)
PLAIT_OPERATOR(>>)
#undef PLAIT_OPERATOR

/// Negates each element.
template <detail::Number T, std::size_t N>
Vec<T, N> operator-(const Vec<T, N>& x) {
  return detail::make_vec<T, N>([&](std::size_t i) { return -x[i]; });
}

/// Converts each element.
template <RealElement To, RealElement From, std::size_t N>
Vec<To, N> cast(const Vec<From, N>& x) {
  return detail::make_vec<To, N>([&](std::size_t i) { return cast<To>(x[i]); });
}

/// The sum of the elements, from first to last.
template <detail::Number T, std::size_t N>
Value<T> sum(const Vec<T, N>& x) {
  Var<T> total = x[0];
  for (std::size_t i = 1; i < N; ++i) total += x[i];
  return total;
}

/// `sum(a * b)`.
template <detail::Number T, std::size_t N>
Value<T> dot(const Vec<T, N>& a, const Vec<T, N>& b) {
  return sum(a * b);
}

/// Vector `i` of an array: the elements from row-major position `N * i` on. Where `N` is a power of
/// two and an argument is contiguous and aligned, they move 16 bytes at a time.
template <std::size_t N, RealElement T, class Item>
Vec<T, N> load_vector(const detail::KernelArray<T, Item>& array, const detail::Subscript& i) {
  static_assert(!std::same_as<Item, detail::ElementRef<T, detail::Reach::atomic>>,
                "an Atomic array moves one element at a time");
  auto elements = detail::record::load_vector(detail::Language::handle(array), i, N);
  return detail::make_vec<T, N>([&](std::size_t k) { return detail::typed<T>(elements[k]); });
}

/// Writes vector `i` likewise.
template <RealElement T, detail::Reach How, std::size_t N>
void store_vector(const detail::WritableArray<T, How>& array, const detail::Subscript& i,
                  const Vec<T, N>& values) {
  static_assert(How != detail::Reach::atomic, "an Atomic array moves one element at a time");
  detail::record::Symbols elements;
  for (std::size_t k = 0; k < N; ++k) elements.push_back(detail::symbol(values[k]));
  detail::record::store_vector(detail::Language::handle(array), i, elements);
}

}  // namespace plait::kernel
