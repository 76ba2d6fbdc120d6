// Seeded host data. The standard fixes its engines' output, but not that of its distributions.
#include "support/data.h"

#include <cmath>
#include <cstddef>
#include <random>

namespace plait::test {

std::vector<std::uint64_t> random_bits(std::int64_t count, std::uint64_t seed) {
  std::mt19937_64 engine(seed);
  std::vector<std::uint64_t> words(static_cast<std::size_t>(count));
  for (std::uint64_t& word : words) word = engine();
  return words;
}

std::vector<float> random_floats(std::int64_t count, std::uint64_t seed, float low, float high) {
  std::vector<float> values;
  for (std::uint64_t word : random_bits(count, seed)) {
    float unit = std::ldexp(static_cast<float>(word >> 40), -24);
    values.push_back(low + unit * (high - low));
  }
  return values;
}

std::vector<std::int32_t> random_integers(std::int64_t count, std::uint64_t seed, std::int32_t low,
                                          std::int32_t high) {
  auto span = static_cast<std::uint64_t>(std::int64_t{high} - low);
  std::vector<std::int32_t> values;
  for (std::uint64_t word : random_bits(count, seed)) {
    values.push_back(static_cast<std::int32_t>(low + static_cast<std::int64_t>(word % span)));
  }
  return values;
}

}  // namespace plait::test
