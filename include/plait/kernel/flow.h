// Branches and loops that the device runs. Native ones run on the host, once, and so unroll.
#pragma once

#include <cstdint>
#include <type_traits>

#include "plait/kernel/value.h"

namespace plait::detail {

template <class Body, class... Arguments>
void record_block(const Body& body, const Arguments&... arguments) {
  static_assert(std::is_void_v<decltype(body(arguments...))>,
                "a block gives no result: assign to a Var, or end the thread with return_()");
  body(arguments...);
}

template <class Body>
void record_branch(const kernel::Value<bool>& condition, const Body& body, SourceLine line) {
  record::open_if(symbol(condition), line);
  record_block(body);
  record::close();
}

class Branch {
 public:
  explicit Branch(const kernel::Value<bool>& condition) : condition_(condition) {}

  /// Runs `otherwise()` in the threads that did not take the branch.
  template <class Otherwise>
  void else_(const Otherwise& otherwise, SourceLine line = SourceLine::here()) && {
    record_branch(!condition_, otherwise, line);
  }

 private:
  kernel::Value<bool> condition_;
};

// Host numbers alone count in int32, as ids and extents do.
template <class... Xs>
using Counter =
    std::conditional_t<(Symbolic<Xs> || ...), Common<Xs..., std::int32_t>, std::int32_t>;

}  // namespace plait::detail

namespace plait::kernel {

/// Runs `then()` in the threads for which `condition` holds. `.else_(otherwise)` may follow.
template <class Then>
detail::Branch if_(const Value<bool>& condition, const Then& then,
                   detail::SourceLine line = detail::SourceLine::here()) {
  detail::Branch branch(condition);
  detail::record_branch(condition, then, line);
  return branch;
}

/// Leaves the innermost `for_` or `while_`.
inline void break_(detail::SourceLine line = detail::SourceLine::here()) {
  detail::record::break_(line);
}

/// Goes on to its next round.
inline void continue_(detail::SourceLine line = detail::SourceLine::here()) {
  detail::record::continue_(line);
}

/// Ends this thread of a kernel. A native `return` would only leave the lambda that it is in.
inline void return_() { detail::record::return_(); }

/// Runs `body()` for as long as `condition()` holds.
template <class Condition, class Body>
void while_(const Condition& condition, const Body& body,
            detail::SourceLine line = detail::SourceLine::here()) {
  static_assert(std::is_invocable_v<const Condition&>,
                "while_ tests its condition anew in each round, so pass a lambda that returns it");
  detail::record::open_loop(line);
  detail::record_branch(
      !Value<bool>(condition()), [&] { break_(line); }, line);
  detail::record_block(body);
  detail::record::close();
}

/// Runs `body(i)` for i = `first`, `first + step` and so on, short of `last`, as Python's `range`
/// does. The bounds are read once. A step of 0 runs nothing.
template <detail::Term First, detail::Term Last, detail::Term Step, class Body>
void for_(First first, Last last, Step step, const Body& body,
          detail::SourceLine line = detail::SourceLine::here()) {
  using T = detail::Counter<First, Last, Step>;
  static_assert(detail::Integer<T>, "for_ counts in integers: use while_ for anything else");
  auto i = detail::typed<T>(detail::record::open_for(
      detail::symbol<T>(first), detail::symbol<T>(last), detail::symbol<T>(step), line));
  detail::record_block(body, i);
  detail::record::close();
}

/// The same with a step of 1.
template <detail::Term First, detail::Term Last, class Body>
void for_(First first, Last last, const Body& body,
          detail::SourceLine line = detail::SourceLine::here()) {
  for_(first, last, 1, body, line);
}

}  // namespace plait::kernel
