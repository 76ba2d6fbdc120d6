// Users' kernels on borrowed and exported memory.
#include <numeric>

#include "interop/dlpack_abi.h"
#include "interop/outside.h"
#include "plait/interop.h"
#include "plait/kernel.h"
#include "support/support.h"

namespace plait::test {
namespace {

using kernel::In, kernel::Int, kernel::Kernel, kernel::Out;
using Floats = std::vector<float>;

class SharedInKernels : public DeviceTest {};
INSTANTIATE_TEST_SUITE_P(, SharedInKernels, testing::Values(Target{"cpu"}, Target{"cuda"}),
                         testing::PrintToStringParamName());

auto adder() {
  return Kernel("add_to", [](In<float> in, Out<float> out) {
    Int i = kernel::global_id();
    out[i] += in[i];
  });
}

TEST_P(SharedInKernels, InputsAreReadWhereTheyLie) {
  Floats all(Outside::page_bytes() / sizeof(float));
  std::iota(all.begin(), all.end(), 0.f);
  Outside memory(device(), all);
  Kernel add_to = adder();
  for (std::ptrdiff_t count : {3, 77, 301}) {
    Array last = borrow(memory.data() + all.size() - count, {count}, {.device = device()});
    Array first = borrow(memory.data() + count - 1, {count}, {.strides = {-1}, .device = device()});
    Array total = zeros({count});
    add_to({.threads = count}, last, total);
    add_to({.threads = count}, first, total);
    EXPECT_THAT(total, HasValues(Floats(count, all.back())));
  }
}

TEST_P(SharedInKernels, TargetsMoveToMemoryOfTheirOwn) {
  Kernel add_to = adder();
  Outside memory(device(), Floats{1, 2, 3, 4});
  Array whole = borrow(memory.data(), {4}, {.device = device()});
  add_to({.threads = 4}, ones({4}), whole);
  Array odd = borrow(memory.data() + 1, {2}, {.strides = {2}, .device = device()});
  Array other = odd;
  add_to({.threads = 2}, other, odd);
  EXPECT_EQ(get<float>(device(), memory.data(), 4), (Floats{1, 2, 3, 4}));
  synchronize();
  put(device(), memory.data(), Floats(4, 9));
  EXPECT_THAT(whole, HasValues({2, 3, 4, 5}));
  EXPECT_THAT(odd, HasValues({4, 8}));
  EXPECT_THAT(other, HasValues({9, 9}));

  dlpack::Managed* tensor = dlpack::Managed::from(to_dlpack(whole));
  add_to({.threads = 4}, ones({4}), whole);
  EXPECT_THAT(whole, HasValues({3, 4, 5, 6}));
  EXPECT_EQ(get<float>(device(), tensor->tensor.data, 4), (Floats{2, 3, 4, 5}));
  tensor->deleter(tensor);
}

TEST_P(SharedInKernels, AnyByteButZeroIsTrue) {
  Kernel negate("negate", [](In<bool> in, Out<int> out) {
    Int i = kernel::global_id();
    out[i] = 1 - kernel::cast<int>(in[i]);
  });
  Outside memory(device(), std::vector<std::uint8_t>{0, 1, 2, 255});
  Array result = empty({4}, {.dtype = int32});
  negate({.threads = 4}, borrow(memory.data<bool>(), {4}, {.device = device()}), result);
  EXPECT_THAT(result, HasValues({1, 0, 0, 0}));
}

}  // namespace
}  // namespace plait::test
