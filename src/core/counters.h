// The process-wide counts behind `stats()`.
#pragma once

#include <cstdint>

namespace plait {

struct Counters {
  std::int64_t launches = 0;      // GPU kernels launched, and steps run on the CPU.
  std::int64_t compiles = 0;      // GPU kernels built, from source or from the disk cache.
  std::int64_t bytes_in_use = 0;  // Held by arrays and scratch space, not by a pool.
  std::int64_t peak_bytes = 0;
  std::int64_t bytes_borrowed = 0;  // Others' memory that arrays keep alive; not in the above.
  std::int64_t bytes_copied = 0;    // Copied because a write could not go in place.
};

/// Use under the engine lock.
inline Counters& counters() {
  static Counters instance;
  return instance;
}

}  // namespace plait
