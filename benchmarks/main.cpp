// Checks each workload against the CPU, then times it on the default device.
//
//   plait-bench [--shrink=N] [--odd] [--no-check] [Google Benchmark's flags]
#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
#include <iostream>
#include <string>

#include "workloads.h"

namespace plait::benchmarks {
namespace {

constexpr int kBatches = 5;
constexpr int kCallsInBatch = 20;
// A GPU that has been idle takes a while to raise its clocks.
constexpr std::chrono::milliseconds kWarmUp{500};
constexpr std::int64_t kLongExtent = 1024;

struct Options {
  std::int64_t shrink = 1;  // Divides every long extent.
  bool odd = false;         // Takes one from each.
  bool check = true;
};

// The same values on every device, made there from a hash of each position.
Array make_input(const Input& input, std::uint32_t seed, const Options& options, Device device) {
  Shape shape = input.shape;
  std::int64_t size = 1;
  for (std::int64_t& extent : shape) {
    if (extent >= kLongExtent)
      extent = std::max<std::int64_t>(extent / options.shrink, 2) - options.odd;
    size *= extent;
  }
  Array hash = arange(size, {.dtype = uint32, .device = device}) + seed * 0x9E3779B9U;
  for (std::uint32_t multiplier : {0x85EBCA6BU, 0xC2B2AE35U})
    hash = (hash ^ hash >> 15) * multiplier;
  Array unit = astype(hash >> 8, float32) / (1 << 24);
  return reshape(astype(input.low + unit * (input.high - input.low), input.dtype), shape);
}

Arrays make_inputs(const Workload& workload, const Options& options, Device device) {
  Arrays inputs;
  for (const Input& input : workload.inputs) {
    inputs.push_back(make_input(input, static_cast<std::uint32_t>(inputs.size()), options, device));
    eval(inputs.back());
  }
  return inputs;
}

bool agrees_with_cpu(const Workload& workload, const Arrays& inputs) {
  Arrays host;
  for (const Array& input : inputs) host.push_back(input.to("cpu"));
  Array expected = workload.compute(host);
  Array actual = workload.compute(inputs).to("cpu");
  if (actual.dtype() != float32 && actual.dtype() != float16) {
    return all(actual == expected).item<bool>();
  }
  double tolerance = actual.dtype() == float16 ? 1e-3 : 1e-5;
  return (max(abs(actual - expected)) <= tolerance * max(abs(expected))).item<bool>();
}

// Holds the inputs of the one workload that is being timed.
class Runner {
 public:
  explicit Runner(const Options& options) : options_(options) {}

  void run(benchmark::State& state, const Workload& workload) {
    if (current_ != &workload) prepare(workload);
    if (!error_.empty()) {
      failed_ = true;
      return state.SkipWithError(error_.c_str());
    }
    auto start = std::chrono::steady_clock::now();
    while (state.KeepRunningBatch(kCallsInBatch)) run_batch(workload);
    std::chrono::duration<double, std::micro> elapsed = std::chrono::steady_clock::now() - start;
    if (options_.shrink == 1) {
      state.counters["of_target"] = elapsed.count() / kCallsInBatch / workload.target;
    }
  }

  bool failed() const { return failed_; }

 private:
  void run_batch(const Workload& workload) const {
    for (int call = 0; call < kCallsInBatch; ++call) eval(workload.compute(inputs_));
    synchronize();
  }

  void prepare(const Workload& workload) {
    current_ = &workload;
    inputs_.clear();
    error_.clear();
    try {
      inputs_ = make_inputs(workload, options_, default_device());
      if (options_.check && !agrees_with_cpu(workload, inputs_)) error_ = "wrong result";
      run_batch(workload);
      auto warm = std::chrono::steady_clock::now() + kWarmUp;
      while (std::chrono::steady_clock::now() < warm) run_batch(workload);
    } catch (const Error& error) {
      error_ = error.what();
    }
  }

  Options options_;
  const Workload* current_ = nullptr;
  Arrays inputs_;
  std::string error_;
  bool failed_ = false;
};

int run(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  Options options;
  for (const std::string& flag : std::vector<std::string>(argv + 1, argv + argc)) {
    if (flag == "--odd") {
      options.odd = true;
    } else if (flag == "--no-check") {
      options.check = false;
    } else if (flag.starts_with("--shrink=") && std::atoll(flag.c_str() + flag.find('=') + 1) > 0) {
      options.shrink = std::atoll(flag.c_str() + flag.find('=') + 1);
    } else {
      std::cerr << "plait-bench: " << flag << " is not --shrink=N, --odd or --no-check\n";
      return 2;
    }
  }
  benchmark::AddCustomContext("device", default_device().description());
  Runner runner(options);
  for (const Workload& workload : workloads()) {
    benchmark::RegisterBenchmark(workload.name.c_str(),
                                 [&](benchmark::State& state) { runner.run(state, workload); })
        ->Iterations(kCallsInBatch)
        ->Repetitions(kBatches)
        ->DisplayAggregatesOnly()
        ->UseRealTime()
        ->Unit(benchmark::kMicrosecond);
  }
  benchmark::RunSpecifiedBenchmarks();
  return runner.failed() ? 1 : 0;
}

}  // namespace
}  // namespace plait::benchmarks

int main(int argc, char** argv) {
  try {
    return plait::benchmarks::run(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "plait-bench: " << error.what() << '\n';
    return 1;
  }
}
