// Lets one value and a std::tuple of values stand in the same places. Not public API.
#pragma once

#include <cstddef>
#include <tuple>
#include <utility>

#include "plait/kernel/value.h"

namespace plait::detail {

// `Type` is `X` with each variable, element or host number as a `Value`.
template <class X>
struct Pack {
  static_assert(Term<X>, "expected a Value, or a std::tuple of them");
  using Type = kernel::Value<Common<X>>;
  static constexpr std::size_t kSize = 1;

  static record::Symbols flatten(const Type& x) { return {symbol(Type(x))}; }
  static Type make(const record::Symbol* symbols) { return typed<Common<X>>(*symbols); }
};

template <class... Xs>
struct Pack<std::tuple<Xs...>> {
  using Type = std::tuple<typename Pack<std::remove_cvref_t<Xs>>::Type...>;
  static constexpr std::size_t kSize = sizeof...(Xs);

  static record::Symbols flatten(const Type& x) {
    return std::apply([](const auto&... values) { return record::Symbols{symbol(values)...}; }, x);
  }
  static Type make(const record::Symbol* symbols) {
    return make(symbols, std::index_sequence_for<Xs...>());
  }
  template <std::size_t... Is>
  static Type make(const record::Symbol* symbols, std::index_sequence<Is...> /*positions*/) {
    return Type(Pack<std::remove_cvref_t<Xs>>::make(symbols + Is)...);
  }
};

template <class X>
using Packed = typename Pack<X>::Type;

// A typed operator on `X` as an untyped one. It refers to `op`.
template <class X, class Op>
auto combiner(const Op& op) {
  return [&op](const record::Symbol* earlier, const record::Symbol* later) {
    return Pack<X>::flatten(op(Pack<X>::make(earlier), Pack<X>::make(later)));
  };
}

}  // namespace plait::detail
