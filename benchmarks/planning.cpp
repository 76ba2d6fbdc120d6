// The processor time to record, plan and run graphs of growing size on arrays of a few elements.
// It is linear if the time for each node stays level.
#include <benchmark/benchmark.h>

#include <cstdint>
#include <vector>

#include "plait/plait.h"

namespace plait::benchmarks {
namespace {

using Results = std::vector<Array>;

Results chain(Array x, std::int64_t nodes) {
  for (std::int64_t i = 0; i < nodes; ++i) x = -x;
  return {x};
}

// Each level reads the one before twice, so the paths double.
Results diamonds(Array x, std::int64_t nodes) {
  for (std::int64_t i = 0; i < nodes; i += 3) x = abs(x) + (-x);
  return {x};
}

// Too shallow to be cut as it is made, so one plan covers it all.
Results tree(Array x, std::int64_t nodes) {
  Results level;
  for (std::int64_t i = 0; i < nodes; i += 2) level.push_back(-x);
  while (level.size() > 1) {
    std::size_t half = level.size() / 2;
    for (std::size_t i = 0; i < half; ++i) level[i] = level[i] + level[level.size() - 1 - i];
    level.resize(level.size() - half);
  }
  return level;
}

// Many results with nothing in common, evaluated together.
Results separate(Array x, std::int64_t nodes) {
  Results all;
  const std::vector<float> values = x.to_vector<float>();
  for (std::int64_t i = 0; i < nodes; i += 2) all.push_back(-array(values));
  return all;
}

// Each call has two results, and all read one array.
Results fan(Array x, std::int64_t nodes) {
  Results all;
  for (std::int64_t i = 0; i < nodes; i += 2) {
    auto [values, indices] = top_k(x, 1);
    all.insert(all.end(), {values, indices});
  }
  return all;
}

void planning(benchmark::State& state, Results (*build)(Array, std::int64_t)) {
  static int length = 2;  // A new shape, so that no run finds the plans of an earlier one.
  Array x = array(std::vector<float>(++length, 1));
  eval(build(x, 1000));  // Compiles the kernels.
  synchronize();
  while (state.KeepRunning()) {
    eval(build(x, state.range(0)));
    synchronize();
  }
  state.counters["per_node"] = {static_cast<double>(state.range(0)),
                                benchmark::Counter::kIsRate | benchmark::Counter::kInvert};
}

void by_size(benchmark::internal::Benchmark* row) {
  row->ArgName("nodes")->Arg(10'000)->Arg(100'000)->Arg(1'000'000);
  row->Iterations(1)->Unit(benchmark::kMillisecond);
}

BENCHMARK_CAPTURE(planning, chain, chain)->Apply(by_size);
BENCHMARK_CAPTURE(planning, diamonds, diamonds)->Apply(by_size);
BENCHMARK_CAPTURE(planning, tree, tree)->Apply(by_size);
BENCHMARK_CAPTURE(planning, separate, separate)->Apply(by_size);
BENCHMARK_CAPTURE(planning, fan, fan)->Apply(by_size);

}  // namespace
}  // namespace plait::benchmarks
