// The parameters of a user's lambda. Not public API.
#pragma once

#include <type_traits>

namespace plait::detail {

template <class... Ts>
struct List {};

template <class R, class... Ps>
List<std::remove_cvref_t<Ps>...> parameters_of(R (*)(Ps...));
template <class R, class C, class... Ps>
List<std::remove_cvref_t<Ps>...> parameters_of(R (C::*)(Ps...) const);
template <class F>
auto parameters_of(const F&) -> decltype(parameters_of(&F::operator()));

// A function, or an object with one const call operator that is no template.
template <class F>
concept Typed = requires(const F& f) {
  parameters_of(f);
};

template <class F>
using ParametersOf = decltype(parameters_of(std::declval<const F&>()));

// Those of `[]<class... Ts>(...) {}`.
template <class F, class... Ts>
using GenericParametersOf = decltype(parameters_of(&F::template operator()<Ts...>));

}  // namespace plait::detail
