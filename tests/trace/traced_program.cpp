// Does known work on the default device, for check_trace.py to find in the trace.
#include <cstdlib>
#include <iostream>
#include <numeric>
#include <string>
#include <vector>

#include "core/engine_lock.h"
#include "ir/builder.h"
#include "ops/access.h"
#include "plait/plait.h"
#include "plan/executor.h"

namespace plait {
namespace {

Array counting(const Shape& shape) {
  std::vector<float> values(static_cast<std::size_t>(element_count(shape)));
  std::iota(values.begin(), values.end(), 0.F);
  return reshape(array(values), shape);
}

void run_steps() {
  Array x = counting({64, 512});
  Array y = counting({64, 512});
  Array row = counting({512});
  Array picks = array({3, 60, 7});
  eval(x + y);
  eval(x(Slice(8, 12)) * 2);
  eval(x - row);
  eval(x(Slice(0, 10), Slice(0, 100)) + x(Slice(1, 11), Slice(1, 101)));
  eval(x(Slice(0, 10)) + x(Slice(40, 50)));
  eval(x(Slice(0, 8), Slice(0, 8)) + matrix_transpose(x(Slice(0, 8), Slice(0, 8))));
  eval(sum(x(Slice(), Slice(0, 32)), 1));
  eval(take(x, picks, 0));
  Array shared = row;
  shared.at(Slice(0, 4)) = 1;
  std::cout << shared.to_vector<float>()[4] << '\n';
}

// Two workgroups of 64 threads each copy one element between large buffers.
void run_kernel(const std::string& name) {
  ir::Builder builder(name, 64);
  ir::StorageId from = builder.declare({ir::Space::input});
  ir::StorageId to = builder.declare({ir::Space::output});
  ir::Value i = builder.group_id() * 64 + builder.local_id();
  builder.store(to, i, builder.load(from, float32, i));

  EngineLock lock;
  auto& executor = static_cast<plan::Executor&>(ops::Access::backend(default_device()));
  const std::vector<float> zeros(4096);
  Buffer input = executor.memory().allocate(zeros.size() * sizeof(float));
  Buffer output = executor.memory().allocate(input.size());
  executor.memory().upload(zeros.data(), input, input.size());
  executor.prepare(builder.finish())->run(2, std::vector<const Buffer*>{&input, &output}, {});
}

void run_many(int count) {
  Array x = counting({8});
  for (int i = 0; i < count; ++i) eval(x + i);
}

int run(const std::vector<std::string>& arguments) {
  const std::string& scenario = arguments.at(1);
  default_device();
  if (scenario == "steps") run_steps();
  if (scenario == "kernel") run_kernel(arguments.at(2));
  if (scenario == "many" || scenario == "killed") run_many(std::stoi(arguments.at(2)));
  if (scenario == "killed") {
    synchronize();
    std::_Exit(0);
  }
  return 0;
}

}  // namespace
}  // namespace plait

int main(int argc, char** argv) {
  try {
    return plait::run({argv, argv + argc});
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
