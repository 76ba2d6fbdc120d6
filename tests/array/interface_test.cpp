// What compiles and what does not, devices, and the array as a handle.
#include <chrono>
#include <cstdlib>
#include <future>
#include <iostream>
#include <set>
#include <utility>

#include "array/reference.h"

namespace plait::test {
namespace {

// Whether an expression compiles with `x` as an array variable.
#define COMPILES(...)                      \
  []<class A>(A*) {                        \
    return requires(A x) { __VA_ARGS__; }; \
  }(static_cast<Array*>(nullptr))

// Options cannot be taken for axes.
static_assert(COMPILES(sum(x, all_axes, {.keepdims = true})));
static_assert(COMPILES(sum(x, {0, std::size_t{1}})));
static_assert(COMPILES(var(x, {0, 1}, {.correction = 1})));
static_assert(COMPILES(var(x, {0, 1})));
static_assert(!COMPILES(sum(x, {.keepdims = true})));
static_assert(!COMPILES(var(x, {.correction = 1})));
static_assert(!COMPILES(sum(x, true)));
static_assert(!COMPILES(sum(x, 1.0)));
static_assert(!COMPILES(sum(x, {})));

// A write to a temporary or to a constant would be lost.
static_assert(COMPILES(x.at(0) = 1));
static_assert(COMPILES(x.at(0) += x));
static_assert(COMPILES(x += 1));
static_assert(!COMPILES(x(0) = x));
static_assert(!COMPILES(x(0) = 1));
static_assert(!COMPILES(x(0) += 1));
static_assert(!COMPILES(x(0).at(0) = 1));
static_assert(!COMPILES(std::as_const(x).at(0) = 1));
static_assert(!COMPILES(x.at(0) = x.at(1)));
static_assert(!std::is_assignable_v<Selection&, int>);

// Scalars are operands, not arrays, and arrays are not conditions.
static_assert(COMPILES(maximum(x, 1)));
static_assert(!COMPILES(x = 1));
static_assert(!std::is_convertible_v<float, Array>);
static_assert(!std::is_constructible_v<bool, Array>);
static_assert(!COMPILES(x(1.5)));
static_assert(!COMPILES(x(true)));
static_assert(!std::is_constructible_v<Shape, double>);
static_assert(!std::is_constructible_v<Slice, int>);

// Extents, axes and positions are integers.
static_assert(COMPILES(x(Slice(2, {}), Slice({}, {}, -1), Slice(0, 2, {}))));
static_assert(COMPILES(take(x, x, std::size_t{0})));
static_assert(COMPILES(concat({x, x}, 1)));
static_assert(COMPILES(x.to("cpu")));
static_assert(!std::is_constructible_v<Slice, double, double>);
static_assert(!std::is_constructible_v<Slice, int, int, double>);
static_assert(!COMPILES(take(x, x, 0.5)));
static_assert(!COMPILES(concat(std::vector{x, x}, 1.5)));
static_assert(!COMPILES(stack(std::vector{x, x}, 1.5)));
static_assert(!COMPILES(bincount(x, {.length = 2.5})));
static_assert(!COMPILES(x.shape(1.7)));
static_assert(COMPILES(eye(x.size())));
static_assert(!COMPILES(eye(x.size() / 2.0)));
static_assert(!COMPILES(linspace(0, 1, x.size() / 2.0)));
static_assert(!COMPILES(x.to(nullptr)));

static_assert(sizeof(Array) == sizeof(void*));
static_assert(std::is_nothrow_move_constructible_v<Array>);
static_assert(dtype_of<long long> == int64 && dtype_of<unsigned char> == uint8);
static_assert(!Element<char> && !Element<long double>);

TEST(HostHalves, RoundToNearestEven) {
  EXPECT_EQ(Float16(1.0).bits(), 0x3c00);
  EXPECT_EQ(Float16(2049.0), 2048.f);
  EXPECT_EQ(Float16(2051.0), 2052.f);
  EXPECT_EQ(Float16(65520.0), kInf);
  EXPECT_EQ(Float16::from_bits(1), 0x1p-24f);
  EXPECT_EQ(BFloat16(-2.0).bits(), 0xc000);
  EXPECT_EQ(BFloat16(257.0), 256.f);
}

TEST(DeviceNames, BadOnesAreRefused) {
  for (const char* name : {"", "gpu", "CPU", "cuda:", "cuda:-1", "cuda:1x", "cuda:99999999999"}) {
    EXPECT_ERROR(Device(name), ValueError, "not a device name") << name;
  }
  EXPECT_ERROR(Device("cpu:1"), DeviceError, "cpu:1 is unavailable");
  EXPECT_ERROR(Device("cuda:4000"), DeviceError, "cuda");
  EXPECT_ERROR(Device("webgpu:4000"), DeviceError, "webgpu");
}

TEST(DeviceNames, TheListHasEveryBackEndOrTheReasonForItsAbsence) {
  std::set<std::string> names;
  for (const DeviceStatus& status : list_devices()) {
    names.insert(status.name);
    if (status.available) {
      EXPECT_EQ(Device(status.name).description(), status.description);
      EXPECT_NE(status.description, "");
    } else {
      EXPECT_NE(status.reason, "");
      EXPECT_ERROR(Device(status.name), DeviceError, status.reason);
    }
  }
  for (const char* name : {"cpu", "cuda", "webgpu", "check"})
    EXPECT_TRUE(names.contains(name)) << name;
}

// Reports the default device of a fresh process.
[[noreturn]] void report_default_device(const char* setting) {
  setenv("PLAIT_DEVICE", setting, 1);
  try {
    std::cerr << "on " << zeros({1}).device() << '.';
  } catch (const Error& error) {
    std::cerr << error.what();
  }
  std::exit(0);
}

TEST(DeviceNames, TheEnvironmentChoosesTheDefaultAndNothingStandsIn) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(report_default_device("cpu"), testing::ExitedWithCode(0), "on cpu\\.");
  EXPECT_EXIT(report_default_device("cpu:3"), testing::ExitedWithCode(0), "cpu:3 is unavailable");
  EXPECT_EXIT(report_default_device("tpu"), testing::ExitedWithCode(0), "PLAIT_DEVICE: \"tpu\"");
}

// Exits with the best device as the default, and fails if that is the CPU and a thread is paused.
[[noreturn]] void exit_while_a_thread_works() {
  unsetenv("PLAIT_DEVICE");
  if (default_device().name() == "cpu") {
    std::atexit([] {
      auto work = std::async(std::launch::async, synchronize);
      std::_Exit(work.wait_for(std::chrono::milliseconds(1500)) == std::future_status::ready ? 0
                                                                                             : 1);
    });
  }
  std::exit(0);
}

TEST(DeviceNames, FallingBackToTheCpuPausesNoThreadAtExit) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(exit_while_a_thread_works(), testing::ExitedWithCode(0), "");
}

PLAIT_DEVICE_SUITE(Interface);

TEST_P(Interface, KMeansFindsTwoClusters) {
  Array points = array({{0.f, 0.f}, {9.f, 9.f}, {0.f, 2.f}, {11.f, 9.f}, {3.f, 1.f}, {10.f, 12.f}});
  Array centres = points(Slice(0, 2));
  for (int step = 0; step < 20; ++step) {
    Array d = points(Slice(), newaxis) - centres;
    Array nearest = argmin(sum(d * d, 2), 1);
    Array sums =
        scatter_nd(zeros_like(centres), nearest(Slice(), newaxis), points, {.op = Combine::add});
    Array counts = bincount(nearest, {.length = 2});
    centres = sums / maximum(counts, 1)(Slice(), newaxis);
  }
  EXPECT_THAT(centres, HasValuesNear({1, 1, 10, 10}));
  centres.at(0, Slice()) = 0;
  EXPECT_EQ(to_string(centres), "[[ 0.  0.]\n [10. 10.]]");
}

TEST_P(Interface, AnArrayDescribesItself) {
  Array x = counting({2, 3, 4});
  EXPECT_EQ(x.dtype(), int32);
  EXPECT_EQ(x.shape(), Shape(2, 3, 4));
  EXPECT_EQ(x.shape(-1), 4);
  EXPECT_EQ(x.ndim(), 3);
  EXPECT_EQ(x.size(), 24);
  EXPECT_EQ(x.device().name(), GetParam().device);
  EXPECT_EQ(x.device(), Device(GetParam().device + ":0"));
  EXPECT_ERROR(x.shape(3), ValueError, "shape:", "axis 3");
}

TEST_P(Interface, AnArrayWithNoValueIsSafe) {
  Array none;
  Array x = counting({2});
  EXPECT_FALSE(none.has_value());
  EXPECT_EQ(to_string(none), "<no value>");
  EXPECT_ERROR(none.dtype(), ValueError, "dtype:", "no value");
  EXPECT_ERROR(x + none, ValueError, "add:", "no value");
  EXPECT_ERROR(sum(none), ValueError, "sum:", "no value");
  EXPECT_ERROR(none.to_vector<int>(), ValueError, "to_vector:", "no value");
  EXPECT_ERROR(none.at(0) = 1, ValueError, "at:", "no value");
  EXPECT_ERROR(eval(x, none), ValueError, "eval:", "no value");
  EXPECT_ERROR(concat({x, none}), ValueError, "concat:", "no value");

  none = std::move(x);
  EXPECT_FALSE(x.has_value());  // NOLINT(bugprone-use-after-move)
  Array& same = none;
  none = same;
  none = std::move(same);
  EXPECT_THAT(none, HasValues({0, 1}));
}

TEST_P(Interface, ArraysMoveBetweenDevicesOnlyWhenAsked) {
  for (DType dtype : dtypes()) {
    Values values = samples_of(dtype);
    Array on_cpu = flip(array_of(values, dtype)).to("cpu");
    EXPECT_EQ(on_cpu.device().name(), "cpu");
    EXPECT_EQ(on_cpu.to(device()).device(), device());
    EXPECT_THAT(flip(on_cpu.to(device())), IsArray(dtype, values.size(), values));
  }
  EXPECT_THAT(zeros({0, 2}).to("cpu"), HasShape({0, 2}));
  if (device() == "cpu") return;
  Array here = counting({2});
  Array there = here.to("cpu");
  EXPECT_EQ(zeros_like(there).device().name(), "cpu");
  EXPECT_ERROR(here + there, ValueError, "add:", "different devices", "cpu");
  EXPECT_ERROR(take(here, there), ValueError, "take:", "different devices");
  EXPECT_ERROR(stack({here, there}), ValueError, "stack:", "different devices");
  EXPECT_ERROR(here.at(ellipsis) = there, ValueError, "at:", "different devices");
  Array a = here + 1;
  Array b = there + 2;
  eval(a, b);
  EXPECT_THAT(a, HasValues({1, 2}));
  EXPECT_THAT(b, HasValues({2, 3}));
}

TEST_P(Interface, Float64IsExactOrRefusedByName) {
  if (device().supports(float64)) {
    EXPECT_EQ((array({1.0}) * 0.1).item<double>(), 0.1);
    return;
  }
  EXPECT_ERROR(array({1.0}), TypeError, "array:", "float64", device().name());
  EXPECT_ERROR(zeros({1}, {.dtype = float64}), TypeError, "zeros:", "float64");
  EXPECT_ERROR(astype(ones({1}), float64), TypeError, "astype:", "float64");
  EXPECT_ERROR(array({1.0}, {.device = "cpu"}).to(device()), TypeError, "to:", "float64");
  EXPECT_EQ(array({0.5}, {.dtype = float32}).item<double>(), 0.5);
}

TEST_P(Interface, EvalStoresOnceAndExplainRunsNothing) {
  Array x = counting({1000});
  std::vector<Array> results = {x + 1, x * 2};
  std::int64_t before = stats().launches;
  EXPECT_THAT(explain(results[0]), testing::HasSubstr("add"));
  EXPECT_EQ(stats().launches, before);

  eval(results);
  synchronize();
  std::int64_t after = stats().launches;
  EXPECT_GT(after, before);
  eval(results[0], results[1]);
  EXPECT_EQ(results[1].to_vector<int>().back(), 1998);
  EXPECT_EQ(stats().launches, after);
}

TEST_P(Interface, StatsFollowMemory) {
  constexpr std::int64_t kBytes = 1 << 20;
  std::int64_t before = stats().bytes_in_use;
  Array x = stored(ones({kBytes}, {.dtype = uint8}));
  EXPECT_GE(stats().bytes_in_use, before + kBytes);
  x = {};
  EXPECT_LT(stats().bytes_in_use, before + kBytes);
  EXPECT_GE(stats().peak_bytes, before + kBytes);
  reset_peak_bytes();
  EXPECT_EQ(stats().peak_bytes, stats().bytes_in_use);
}

}  // namespace
}  // namespace plait::test
