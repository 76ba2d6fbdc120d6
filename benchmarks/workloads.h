// The programs that Plait's speed is judged on, written as a user would write them.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "plait/plait.h"

namespace plait::benchmarks {

using Arrays = std::vector<Array>;

struct Input {
  Shape shape;
  DType dtype = float32;
  /// Values are uniform from `low` up to `high`.
  double low = 0;
  double high = 1;
};

struct Workload {
  std::string name;
  std::vector<Input> inputs;
  std::function<Array(const Arrays&)> compute;
  /// Microseconds on an H100: the time of the best other library, or less where that is slow.
  double target;
};

const std::vector<Workload>& workloads();

}  // namespace plait::benchmarks
