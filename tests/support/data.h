// Seeded host data, the same on every platform.
#pragma once

#include <cstdint>
#include <vector>

namespace plait::test {

/// `count` values spread evenly from `low` to `high`.
std::vector<float> random_floats(std::int64_t count, std::uint64_t seed, float low = 0,
                                 float high = 1);

/// `count` integers from `low` up to, but not including, `high`.
std::vector<std::int32_t> random_integers(std::int64_t count, std::uint64_t seed, std::int32_t low,
                                          std::int32_t high);

/// `count` words of random bits.
std::vector<std::uint64_t> random_bits(std::int64_t count, std::uint64_t seed);

}  // namespace plait::test
