// Finds the nearest points to each query.
//
//     neighbours [POINTS.npy QUERIES.npy [INDICES.npy]]
//
// Each row of POINTS and QUERIES is a point. Without them, both are made up.
#include <plait/plait.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <iostream>
#include <stdexcept>

namespace pl = plait;
using pl::Array, pl::Slice, pl::newaxis;

namespace {

constexpr std::int64_t kNeighbours = 8;

// Points scattered over a cube.
Array made_up_points(int count, int seed) {
  Array steps = pl::array({7919, 104'729, 1'299'709});
  return pl::ascontiguousarray((pl::arange(count)(Slice(), newaxis) + seed) * steps % 1'000'003 /
                               1e6);
}

// The distances are computed inside the search, so the [queries, points] matrix is never stored.
pl::TopKResult nearest(const Array& points, const Array& queries) {
  if (points.ndim() != 2 || queries.ndim() != 2 || points.shape(1) != queries.shape(1)) {
    throw std::invalid_argument("the points and queries must be rows of one length");
  }
  Array gaps = pl::astype(queries, pl::float32)(Slice(), newaxis) - pl::astype(points, pl::float32);
  pl::TopKResult found = pl::top_k(pl::sum(gaps * gaps, 2), std::min(kNeighbours, points.shape(0)),
                                   1, {.largest = false});
  return {pl::sqrt(found.values), found.indices};
}

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc == 2) throw std::invalid_argument("give both POINTS.npy and QUERIES.npy");
    Array points = argc > 2 ? pl::load(argv[1]) : made_up_points(50'000, 0);
    Array queries = argc > 2 ? pl::load(argv[2]) : made_up_points(2'000, 600'000);
    pl::eval(points, queries);

    const auto [distances, indices] = nearest(points, queries);
    std::cout << "neighbours:\n" << indices << "\ndistances:\n" << distances << '\n';
    std::cout << "peak bytes: " << pl::stats().peak_bytes << '\n';
    if (argc > 3) pl::save(argv[3], indices);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "neighbours: %s\n", error.what());
    return 1;
  }
}
