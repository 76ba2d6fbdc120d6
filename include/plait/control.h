// Starts, awaits and inspects pending work. No program needs these to be right, only to measure.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>

#include "plait/array.h"

namespace plait {

namespace detail {
void eval(std::initializer_list<const Array*> arrays);
}  // namespace detail

/// Starts computing and storing the arrays, together, so that they share work. It does not wait.
template <std::same_as<Array>... Arrays>
void eval(const Arrays&... arrays) {
  detail::eval({&arrays...});
}
/// The same, for a list built at run time.
void eval(std::span<const Array> arrays);

/// Waits for all work that has been started, on every device. It also finishes the pending work
/// that reads borrowed or exported memory, whose owner may then write to it.
void synchronize();

/// The steps that evaluating `x` would run, and their generated code. It runs nothing.
std::string explain(const Array& x);

/// Counts for the whole process, over all devices.
struct Stats {
  /// GPU kernels launched, and fused steps run on the CPU.
  std::int64_t launches = 0;
  /// GPU kernels built, from source or from the disk cache.
  std::int64_t compiles = 0;
  /// The memory that arrays and scratch space hold now. Idle memory in a pool does not count,
  /// nor does borrowed memory. Exported memory counts until its consumer lets go.
  std::int64_t bytes_in_use = 0;
  /// The most that `bytes_in_use` has been.
  std::int64_t peak_bytes = 0;
  /// Bytes copied because a write could not go in place.
  std::int64_t bytes_copied = 0;
};

/// The counts so far.
Stats stats();

/// Lowers `peak_bytes` to `bytes_in_use`, so as to measure the peak of what follows.
void reset_peak_bytes();

}  // namespace plait
