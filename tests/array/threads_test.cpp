// Every family of functions, from many threads at once. ThreadSanitizer sees more here than the
// values show.
#include <barrier>
#include <functional>
#include <string>
#include <thread>
#include <vector>

#include "array/reference.h"
#include "plait/kernel.h"

namespace plait::test {
namespace {

constexpr int kThreads = 16;

PLAIT_DEVICE_SUITE(Threads);

// Each gives text that a thread on its own must also get.
using Use = std::function<std::string(const Array&)>;

template <class Function>
Use printed(Function function) {
  return [function](const Array& x) { return to_string(function(x)); };
}

Array tripled_by_a_kernel(const Array& x) {
  using namespace kernel;
  static const Kernel kTriple(
      "triple", [](In<float> in, Out<float> out) { out[global_id()] = in[global_id()] * 3; });
  Array out = zeros({x.size()});
  kTriple({.threads = x.size()}, reshape(x, {-1}), out);
  return out;
}

std::string index_fault(const Array& x) {
  try {
    return to_string(take(x, astype(x(0), int32) + 100, 0));
  } catch (const IndexError&) {
    return "IndexError";
  }
}

// Making the list anew gives a compiled function with no recording.
std::vector<Use> uses() {
  return {
      printed([](const Array& x) { return x; }),
      printed([](const Array& x) { return x(3, Slice(1, 5)); }),
      printed([](const Array& x) { return x.to("cpu") + 1; }),
      printed([](const Array& x) { return max(x, 0); }),
      printed([](const Array& x) { return cumulative_max(x, 1); }),
      printed([](const Array& x) { return argsort(x); }),
      printed([](const Array& x) { return top_k(x, 2).values; }),
      printed([](const Array& x) { return x(x > 9); }),
      printed([](const Array& x) { return bincount(astype(x(1), int32)); }),
      printed([](const Array& x) { return matmul(x, x); }),
      printed([](const Array& x) { return fft::fft(x, {.n = 4}); }),
      printed([](const Array& x) { return linalg::det(x(Slice(0, 2), Slice(0, 2))); }),
      printed([](const Array& x) { return random::default_rng(1).permutation(x); }),
      printed([](Array x) { return x += 1; }),
      printed(compile([](const Array& x) { return min(x * 2, 1); })),
      printed(tripled_by_a_kernel),
      index_fault,
      [](const Array& x) {
        (void)explain(x + 1);
        (void)stats();
        trim_memory();
        return std::to_string(x.size());
      },
  };
}

TEST_P(Threads, EveryFamilyGivesWhatItGivesAlone) {
  auto pending = [] { return astype(counting({8, 8}) * 7 % 13, float32); };
  const std::vector<Use> all = uses();
  std::vector<Array> inputs;
  inputs.reserve(all.size());
  while (inputs.size() < all.size()) inputs.push_back(pending());

  // The threads come first, so that they also meet in the first use of each cache and library.
  std::vector<std::vector<std::string>> results(kThreads, std::vector<std::string>(all.size()));
  std::barrier together(kThreads);
  {
    std::vector<std::jthread> threads;
    threads.reserve(kThreads);
    for (int id = 0; id < kThreads; ++id) {
      threads.emplace_back([&, id] {
        for (std::size_t round = 0; round < all.size(); ++round) {
          together.arrive_and_wait();
          // One input goes to four functions, each on four threads.
          std::size_t use = (round + id % 4) % all.size();
          results[id][use] = all[use](inputs[round]);
        }
      });
    }
  }

  std::vector<std::string> alone;
  for (const Use& use : uses()) alone.push_back(use(pending()));
  EXPECT_THAT(alone, testing::Contains("IndexError"));
  EXPECT_THAT(results, testing::Each(alone));
}

}  // namespace
}  // namespace plait::test
