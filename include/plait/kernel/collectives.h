// What the threads of a subgroup or a workgroup do together.
//
// All of them must get to the call, so a kernel that makes one runs only whole workgroups. `x` is a
// value or a std::tuple of values, and `op(earlier, later)` combines two of those. It must be
// associative, need not commute, and may neither use arrays nor assign to outer variables.
#pragma once

#include <cstdint>

#include "plait/detail/pack.h"
#include "plait/kernel/value.h"

namespace plait::detail {

template <class X, class Op>
Packed<X> collect(record::Collective kind, const X& x, const record::Symbols& identity,
                  const Op& op, SourceLine line) {
  return Pack<X>::make(
      record::collect(kind, Pack<X>::flatten(x), identity, combiner<X>(op), line).data());
}

}  // namespace plait::detail

namespace plait::kernel {

/// Waits for the whole workgroup. Each thread then sees what the others of its group wrote before,
/// in shared arrays and in arguments. Nothing orders one workgroup after another.
inline void barrier(detail::SourceLine line = detail::SourceLine::here()) {
  detail::record::barrier(line);
}

/// `x` as lane `lane` of this subgroup has it. The lane is taken modulo 32.
template <class X>
detail::Packed<X> subgroup_shuffle(const X& x, const Int& lane,
                                   detail::SourceLine line = detail::SourceLine::here()) {
  return detail::Pack<X>::make(
      detail::record::shuffle(detail::Pack<X>::flatten(x), detail::symbol(lane), line).data());
}

/// A word whose bit i is `condition` as lane i has it.
inline Value<std::uint32_t> subgroup_ballot(const Value<bool>& condition,
                                            detail::SourceLine line = detail::SourceLine::here()) {
  return detail::typed<std::uint32_t>(detail::record::ballot(detail::symbol(condition), line));
}

/// `x` as the thread with that `local_id()` has it. All must name the same thread, which is taken
/// modulo `group_size()`.
template <class X>
detail::Packed<X> group_broadcast(const X& x, const Int& thread,
                                  detail::SourceLine line = detail::SourceLine::here()) {
  return detail::Pack<X>::make(
      detail::record::broadcast(detail::Pack<X>::flatten(x), detail::symbol(thread), line).data());
}

/// `subgroup_reduce` and `group_reduce` give every thread the combination of all, in the order of
/// `local_id()`. `subgroup_scan` and `group_scan` combine those up to and including its own, and
/// `subgroup_exclusive_scan` and `group_exclusive_scan` those before it, or give `identity`.
#define PLAIT_COLLECTIVE(name)                                                   \
  template <class X, class Op>                                                   \
  detail::Packed<X> name(const X& x, const Op& op,                               \
                         detail::SourceLine line = detail::SourceLine::here()) { \
    return detail::collect(detail::record::Collective::name, x, {}, op, line);   \
  }
#define PLAIT_EXCLUSIVE(name, scan)                                                   \
  template <class X, class Op>                                                        \
  detail::Packed<X> name(const X& x, const detail::Packed<X>& identity, const Op& op, \
                         detail::SourceLine line = detail::SourceLine::here()) {      \
    return detail::collect(detail::record::Collective::scan, x,                       \
                           detail::Pack<X>::flatten(identity), op, line);             \
  }
PLAIT_COLLECTIVE(subgroup_reduce)
PLAIT_COLLECTIVE(subgroup_scan)
PLAIT_EXCLUSIVE(subgroup_exclusive_scan, subgroup_scan)
PLAIT_COLLECTIVE(group_reduce)
PLAIT_COLLECTIVE(group_scan)
PLAIT_EXCLUSIVE(group_exclusive_scan, group_scan)
#undef PLAIT_EXCLUSIVE
#undef PLAIT_COLLECTIVE

}  // namespace plait::kernel
