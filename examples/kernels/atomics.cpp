// Threads that meet at the same elements, in global and in shared memory.
#include <plait/kernel.h>

#include <algorithm>

#include "kernels.h"

namespace examples {

using namespace plait::kernel;

Array count_above(const Array& x, float threshold) {
  static const Kernel kCount("count_above",
                             [](In<float> in, Float limit, Atomic<std::uint32_t> count) {
                               if_(in[global_id()] > limit, [&] { atomic_add(count[0], 1); });
                             });
  Array count = plait::zeros({}, {.dtype = plait::uint32, .device = x.device()});
  kCount({.threads = x.size()}, x, threshold, count);
  return count;
}

// Each workgroup counts in shared memory, and adds to the global bins only once.
Array histogram(const Array& bytes) {
  constexpr int kBins = 256;
  constexpr int kWidth = 16;
  constexpr std::int64_t kMostGroups = 1024;
  static const Kernel kHistogram("histogram", [](In<std::uint8_t> in, Atomic<std::uint32_t> bins) {
    Shared<std::uint32_t> counts(kBins);
    counts[local_id()] = 0;
    barrier();
    Int vectors = in.size() / kWidth;
    for_(global_id(), vectors, global_size(), [&](Int i) {
      Vec values = load_vector<kWidth>(in, i);
      for (int k = 0; k < kWidth; ++k) atomic_add(counts[values[k]], 1);
    });
    for_(vectors * kWidth + global_id(), in.size(), global_size(),
         [&](Int i) { atomic_add(counts[in[i]], 1); });
    barrier();
    atomic_add(bins[local_id()], counts[local_id()]);
  });
  Array bins = plait::zeros(kBins, {.dtype = plait::uint32, .device = bytes.device()});
  std::int64_t groups = std::min(bytes.size() / kBins / kWidth + 1, kMostGroups);
  kHistogram({.groups = groups, .group_size = kBins}, bytes, bins);
  return bins;
}

}  // namespace examples
