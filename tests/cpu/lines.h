// Devices, layouts and raw elements for the tests of the CPU's primitives and scatters.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <vector>

#include "backends/cpu/primitives/operands.h"
#include "graph/node.h"
#include "plait/array.h"

namespace plait::test::host {

using std::int64_t;
using Words = std::vector<Bits>;

inline constexpr int64_t kTile = cpu::kTileLanes;

/// With 1, 2 and 5 threads.
const std::vector<Device>& cpus();

/// The lines are along the middle axis.
struct Lines {
  int64_t outer;
  int64_t length;
  int64_t inner;

  Shape shape() const { return {outer, length, inner}; }
  int64_t count() const { return outer * inner; }
  int64_t size() const { return count() * length; }
  int64_t at(int64_t line, int64_t place) const {
    return (line / inner * length + place) * inner + line % inner;
  }
  Lines with(int64_t other) const { return {outer, other, inner}; }
};

std::ostream& operator<<(std::ostream& out, const Lines& lines);

inline constexpr Lines kLayouts[] = {{1, 1, 1},
                                     {7, 1, 3},
                                     {1, 2, 1},
                                     {1, 33, 1},
                                     {1, kTile, 1},
                                     {1, 2 * kTile, 1},
                                     {2, 3 * kTile + 1, 1},
                                     {1, 25 * kTile + 5, 1},
                                     {5000, 2, 1},
                                     {3001, 5, 1},
                                     {70, 256, 1},
                                     {40, 257, 1},
                                     {900, 7, 2},
                                     {50, 9, 37},
                                     {2, 40'001, 3},
                                     {1, 9001, 8},
                                     {1, 150, 1100},
                                     {2, 19, 2500}};

/// The low bits of each word are an element.
Array upload(const Words& words, DType dtype, const Shape& shape, Device device);
Words bits_of(const Array& x);
Words random_words(int64_t count, DType dtype, std::uint64_t seed = 1);

graph::NodeRef node_of(const Array& x);

}  // namespace plait::test::host
