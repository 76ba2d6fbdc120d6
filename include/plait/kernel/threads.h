// Where a thread is in its launch.
//
// Axes are those of the `Grid`, and neighbouring threads differ along the last. With no axis, an id
// counts through all of them in row-major order, and a size is their product. Asking for int32
// where one may not fit is a ValueError; the other choice is int64.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>

#include "plait/kernel/value.h"

namespace plait::detail {
template <class I>
concept Counting = std::same_as<I, std::int32_t> || std::same_as<I, std::int64_t>;
}  // namespace plait::detail

namespace plait::kernel {

/// On every device, threads 0 to 31 of a workgroup form a subgroup, and so on.
inline constexpr int subgroup_size = 32;

/// This thread among all those of the launch.
template <detail::Counting I = std::int32_t>
Value<I> global_id(std::optional<int> axis = {}) {
  return detail::typed<I>(detail::record::global_id(axis, dtype_of<I>));
}

/// The number of threads in the launch.
template <detail::Counting I = std::int32_t>
Value<I> global_size(std::optional<int> axis = {}) {
  return detail::typed<I>(detail::record::global_size(axis, dtype_of<I>));
}

/// This thread within its workgroup.
inline Int local_id(std::optional<int> axis = {}) {
  return detail::typed<std::int32_t>(detail::record::local_id(axis));
}

/// The number of threads in a workgroup. It is a host number, so it can size a shared array.
inline int group_size(std::optional<int> axis = {}) { return detail::record::group_size(axis); }

/// This thread's workgroup.
inline Int group_id(std::optional<int> axis = {}) {
  return detail::typed<std::int32_t>(detail::record::group_id(axis));
}

/// The number of workgroups.
inline Int group_count(std::optional<int> axis = {}) {
  return detail::typed<std::int32_t>(detail::record::group_count(axis));
}

/// This thread within its subgroup.
inline Int lane_id() { return local_id() & (subgroup_size - 1); }

/// This thread's subgroup within its workgroup.
inline Int subgroup_id() { return local_id() / subgroup_size; }

}  // namespace plait::kernel
