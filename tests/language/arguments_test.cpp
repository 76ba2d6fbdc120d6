// Launches: their grids and arguments, and their place among the lazy work.
#include <functional>
#include <numeric>

#include "plait/interop.h"
#include "plait/kernel.h"
#include "support/support.h"

namespace plait::test {
namespace {

using namespace kernel;

PLAIT_DEVICE_SUITE(KernelLaunch);
PLAIT_FUSED_AND_UNFUSED_SUITE(KernelCases);

Array integers(const Shape& shape) {
  std::int64_t count =
      std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies{});
  return stored(reshape(arange(count, {.dtype = int32}), shape));
}

const Kernel kAdd("add", [](In<int> x, Int amount, Out<int> y) {
  y[global_id()] = x[global_id()] + amount;
});

const Kernel kIncrement("increment", [](Out<int> x) { x[global_id()] += 1; });

TEST_P(KernelLaunch, IdsCountThroughThreeAxes) {
  Kernel ids("ids", [](Out<int> out) {
    Int i = global_id();
    for (int axis = 0; axis < 3; ++axis) {
      out(i, axis) = global_id(axis) * 10000 + group_id(axis) * 100 + local_id(axis);
      out(i, axis + 3) = global_size(axis) * 10000 + group_count(axis) * 100 + group_size(axis);
    }
    out(i, 6) = group_id() * 100 + local_id();
    out(i, 7) = global_size() * 10000 + group_count() * 100 + group_size();
  });
  Array out = zeros({5 * 7 * 9, 8}, {.dtype = int32});
  ids({.threads = {5, 7, 9}, .group_size = {2, 3, 4}}, out);
  Values expected;
  for (int n = 0; n < 5 * 7 * 9; ++n) {
    int i = n / 63;
    int j = n / 9 % 7;
    int k = n % 9;
    std::array row = {i * 10000 + i / 2 * 100 + i % 2,
                      j * 10000 + j / 3 * 100 + j % 3,
                      k * 10000 + k / 4 * 100 + k % 4,
                      50302,
                      70303,
                      90304,
                      (i / 2 * 9 + j / 3 * 3 + k / 4) * 100 + i % 2 * 12 + j % 3 * 4 + k % 4,
                      3152724};
    expected.insert(expected.end(), row.begin(), row.end());
  }
  EXPECT_THAT(out, HasValues(expected));
}

TEST_P(KernelCases, SeventyThousandGroups) {
  Array x = integers({70'000 * 2});
  kIncrement({.groups = 70'000, .group_size = 2}, x);
  EXPECT_TRUE(all(x == arange(1, 140'001)).item<bool>());
}

TEST_P(KernelCases, KernelsOfOneNameStayApart) {
  Array a = array({5});
  Array b = a;
  Kernel("k", [](Out<int> x) { x[0] -= 1; })({.threads = 1}, a);
  Kernel("k", [](Out<int> x) { x[0] *= x[0]; })({.threads = 1}, b);
  EXPECT_THAT(a, HasValues({4}));
  EXPECT_THAT(b, HasValues({25}));
}

TEST_P(KernelLaunch, AnyTextIsAName) {
  Array a = array({5});
  const std::string name = std::string("3 \"é\"\n*/ {}\xff") + '\0' + "\\";
  Kernel(name, [](Out<int> x) { x[0] = 1; })({.threads = 1}, a);
  EXPECT_THAT(a, HasValues({1}));
}

TEST_P(KernelLaunch, ViewsAreReadWhereTheyLie) {
  Array x = integers({4, 6});
  Kernel copy("copy", [](In<int> in, Out<int> flat, Out<int> by_axis) {
    flat[global_id()] = in[global_id()];
    by_axis(global_id(0), global_id(1)) = in(global_id(0), global_id(1));
  });
  for (const Array& view : {matrix_transpose(x), x(Slice(1, 3), Slice(5, 0, -2)), x(Slice(2, {})),
                            broadcast_to(x(Slice(), 1), {3, 4})}) {
    Array flat = empty_like(view);
    Array by_axis = empty_like(view);
    std::int64_t launches = stats().launches;
    copy({.threads = view.shape()}, view, flat, by_axis);
    EXPECT_EQ(stats().launches, launches + 1);
    EXPECT_THAT(flat, HasValues(values_of(view)));
    EXPECT_THAT(by_axis, HasValues(values_of(view)));
  }
}

TEST_P(KernelLaunch, PendingInputsAreEvaluatedFirst) {
  Array y = empty({6}, {.dtype = int32});
  kAdd({.threads = 6}, reshape(matrix_transpose(integers({2, 3}) * 2), {6}), 1, y);
  EXPECT_THAT(y * 10, HasValues({10, 70, 30, 90, 50, 110}));
  kAdd({.threads = 6}, reshape(matrix_transpose(integers({2, 3})), {6}), 1, y);
  EXPECT_THAT(y, HasValues({1, 4, 2, 5, 3, 6}));
}

TEST_P(KernelLaunch, APartOfAnArrayIsWrittenInPlace) {
  Array x = integers({3, 4});
  std::int64_t copied = stats().bytes_copied;
  kAdd({.threads = 3}, x(Slice(), 0), 100, x.at(Slice({}, {}, -1), 2));
  EXPECT_EQ(stats().bytes_copied, copied);
  EXPECT_THAT(x, HasValues({0, 1, 108, 3, 4, 5, 104, 7, 8, 9, 100, 11}));
}

TEST_P(KernelLaunch, AWriteChangesOnlyItsTarget) {
  Array x = integers({4});
  Array copy = x;
  Array pending = x * 2;
  Array part = x(Slice(1, 3));
  kIncrement({.threads = 3}, x);
  kIncrement({.threads = 2}, part);
  kIncrement({.threads = 1}, pending);
  EXPECT_THAT(x, HasValues({1, 2, 3, 3}));
  EXPECT_THAT(copy, HasValues({0, 1, 2, 3}));
  EXPECT_THAT(pending, HasValues({1, 2, 4, 6}));
  EXPECT_THAT(part, HasValues({2, 3}));
}

TEST_P(KernelLaunch, AnInputThatIsAlsoTheTargetKeepsItsOldElements) {
  Kernel reverse("reverse", [](In<int> in, Out<int> out) {
    out[global_id()] = in[in.size() - 1 - global_id()];
  });
  Array x = integers({1000});
  reverse({.threads = 1000}, x, x);
  EXPECT_TRUE(all(x == arange(999, -1, -1)).item<bool>());
}

TEST(KernelLaunchOnHost, BorrowedMemoryIsReadButNeverWritten) {
  std::vector<int> host = {1, 2, 3, 4};
  Array x = borrow(host.data() + 1, {3}, {.device = "cpu"});
  Array window = x;
  kAdd({.threads = 3}, window, 10, x);
  Array only = borrow(host.data(), {4}, {.device = "cpu"});
  kIncrement({.threads = 4}, only);
  EXPECT_THAT(x, HasValues({12, 13, 14}));
  EXPECT_THAT(only, HasValues({2, 3, 4, 5}));
  EXPECT_THAT(host, testing::ElementsAre(1, 2, 3, 4));
}

TEST_P(KernelLaunch, ALoopOfLaunchesCopiesNothing) {
  Array x = reshape(integers({4096}), {64, 64});
  Array total = zeros({}, {.dtype = int64});
  std::int64_t copied = stats().bytes_copied;
  for (int step = 0; step < 5; ++step) {
    total += sum(x(0));
    kIncrement({.threads = x.size()}, x);
  }
  EXPECT_EQ(stats().bytes_copied, copied);
  EXPECT_EQ(total.item<int>(), 5 * 2016 + 10 * 64);
}

TEST_P(KernelLaunch, ARepeatedLaunchIsNotRecordedAgain) {
  int recordings = 0;
  Kernel apply("apply", [&](Out<int> x, Int amount, const Function<int(int, int)>& op) {
    ++recordings;
    x[global_id()] = op(x[global_id()], amount);
  });
  std::int64_t compiles = 0;
  for (int n = 1; n < 20; ++n) {
    Array x = array(std::vector<int>(n, 3));
    apply({.threads = n}, x, n, std::plus{});
    if (n == 1) compiles = stats().compiles;
    EXPECT_THAT(x, HasValues(std::vector<int>(n, 3 + n)));
  }
  EXPECT_EQ(recordings, 1);
  EXPECT_EQ(stats().compiles, compiles);
}

TEST_P(KernelLaunch, AFunctionThatCapturesIsRecordedWithWhatItHolds) {
  Kernel apply("apply", types<int, float>,
               []<class T>(Out<T> x, Function<T(T)> f) { x[0] = f(x[0]); });
  Array x = array({1});
  for (int factor : {2, 3, 2}) {
    apply({.threads = 1}, x, Function<int(int)>([factor](Int v) { return v * factor; }));
  }
  static int offset = 0;
  for (offset = 100; offset <= 200; offset += 100) {
    apply({.threads = 1}, x, Function<int(int)>([](Int v) { return v + offset; }));
  }
  EXPECT_THAT(x, HasValues({312}));
  EXPECT_ERROR(apply({.threads = 1}, x, Function<float(float)>(std::negate{})), TypeError,
               "apply: argument 2 is a function float32(float32)", "int32(int32)");
}

TEST_P(KernelLaunch, EveryDtypeIsAnArrayAndAScalar) {
  Kernel choose("choose", types<bool> | integer_types | float_types,
                []<class T>(In<T> x, Value<T> other, Out<T> y) {
                  Int i = global_id();
                  y[i] = where(i == 1, other, x[i]);
                });
  for (DType dtype : dtypes()) {
    Array y = empty({3}, {.dtype = dtype});
    choose({.threads = 3}, astype(array({1, 0, 0}), dtype), true, y);
    EXPECT_THAT(y, IsArray(dtype, {3}, {1, 1, 0}));
  }
}

TEST_P(KernelLaunch, EmptyArraysAndGrids) {
  Kernel sizes("sizes", [](In<int> none, Out<int> nothing, Out<int> out) {
    out[0] = none.size() + nothing.shape(-1) + none.get_or(7, 0);
  });
  Array nothing = zeros({0, 5}, {.dtype = int32});
  Array out = array({0});
  sizes({.threads = 0}, integers({0}), nothing, out);
  EXPECT_THAT(out, HasValues({0}));
  sizes({.threads = 1}, integers({0}), nothing, out);
  EXPECT_THAT(out, HasValues({12}));
}

TEST_P(KernelLaunch, BadArgumentsThrowBeforeAnythingRuns) {
  Array x = integers({4});
  Array y = integers({4});
  Array reals = array({1.F});
  std::int64_t launches = stats().launches;
  EXPECT_ERROR(kAdd({.threads = 4}, x * 0.5, 1, y), TypeError,
               "add: argument 1 is an array of float32, where the kernel takes int32");
  EXPECT_ERROR(kAdd({.threads = 4}, x, 1, reals), TypeError, "argument 3");
  EXPECT_ERROR(kAdd({.threads = 4}, x, 0.5, y), TypeError, "argument 2 is a real number");
  EXPECT_ERROR(kAdd({.threads = 4}, x, 1LL << 40, y), ValueError, "add:", "int32");
  EXPECT_ERROR(kAdd({.threads = 4}, Array(), 1, y), ValueError, "add:", "no value");
  EXPECT_ERROR(kAdd({.threads = 4}, x, 1, y.at(9)), IndexError, "add:");
  EXPECT_ERROR(kAdd({.threads = 4}, x, 1, y.at(x)), TypeError, "add:");
  Kernel two("two", [](Out<int>, Out<int>) {});
  EXPECT_ERROR(two({.threads = 1}, y, y.at(0)), ValueError, "two: argument 2", "earlier");
  EXPECT_EQ(stats().launches, launches);
  EXPECT_THAT(y, HasValues({0, 1, 2, 3}));
}

TEST_P(KernelLaunch, ArraysOnTwoDevicesAreRefused) {
  Array y = array({0, 1, 2, 3});
  Array elsewhere = y.to(device() == Device("cpu") ? "check" : "cpu");
  std::int64_t launches = stats().launches;
  Kernel two("two", [](Out<int>, Out<int>) {});
  EXPECT_ERROR(two({.threads = 1}, y, elsewhere), ValueError, "two:", "cpu");
  EXPECT_EQ(stats().launches, launches);
  EXPECT_THAT(y, HasValues({0, 1, 2, 3}));
}

TEST_P(KernelLaunch, GridsBeyondTheLimitsAreRefused) {
  Array x = integers({4});
  EXPECT_ERROR(kIncrement({}, x), ValueError, "increment:", "neither");
  EXPECT_ERROR(kIncrement({.threads = 1, .groups = 1}, x), ValueError, "both");
  EXPECT_ERROR(kIncrement({.threads = -1}, x), ValueError, "(-1,)");
  EXPECT_ERROR(kIncrement({.threads = {1, 1, 1, 1}}, x), ValueError, "one to three");
  EXPECT_ERROR(kIncrement({.threads = {2, 2}, .group_size = 4}, x), ValueError, "each axis");
  EXPECT_ERROR(kIncrement({.threads = 4, .group_size = 0}, x), ValueError, "1 or more");
  EXPECT_ERROR(kIncrement({.groups = {1, 1}, .group_size = {64, 64}}, x), ValueError, "(64, 64)",
               device().name());
  EXPECT_ERROR(kIncrement({.groups = {1 << 16, 1 << 15}}, x), ValueError, "2147483647");
  EXPECT_ERROR(kIncrement({.threads = INT64_MAX}, x), ValueError, "2147483647");
  EXPECT_ERROR(kIncrement({.groups = 1 << 24}, x), ValueError, "global_id<std::int64_t>()");
}

TEST_P(KernelLaunch, MemoryBeyondTheLimitsIsRefused) {
  Array x = integers({4});
  auto launch = [&](const std::function<void()>& declare) {
    Kernel("k", [&](Out<int>) { declare(); })({.threads = 1}, x);
  };
  EXPECT_ERROR(launch([] { Shared<float>({1024, 1024}); }), ValueError, "4194304 bytes of shared");
  EXPECT_ERROR(launch([] { Shared<float>(1LL << 40); }), ValueError, "beyond the limit");
  EXPECT_ERROR(launch([] { Shared<float>(0); }), ValueError, "empty", "arguments_test.cpp");
  EXPECT_ERROR(launch([] { Local<float>(1 << 20); }), ValueError, "local arrays");
}

TEST_P(KernelLaunch, AHugeViewNeedsWideSizes) {
  Array huge = broadcast_to(integers({3}), {1LL << 31, 3});
  Array out = zeros({2}, {.dtype = int64});
  Kernel narrow("narrow",
                [](In<int> x, Out<std::int64_t> y) { y[0] = cast<std::int64_t>(x.size()); });
  EXPECT_ERROR(narrow({.threads = 1}, huge, out), ValueError, "size<std::int64_t>()");
  Kernel wide("wide", [](In<int> x, Out<std::int64_t> y) {
    y[0] = x.size<std::int64_t>();
    y[1] = cast<std::int64_t>(x[x.size<std::int64_t>() - 1]);
  });
  wide({.threads = 1}, huge, out);
  EXPECT_THAT(out, HasValues({3LL << 31, 2}));
}

TEST_P(KernelLaunch, LargeArraysTakeWideIds) {
  if (!device().name().starts_with("cuda") && device().name() != "cpu") GTEST_SKIP();
  Array x = empty({(1LL << 32) + 5}, {.dtype = uint8});
  Kernel fill("fill", [](Out<std::uint8_t> out) {
    auto i = global_id<std::int64_t>();
    out[i] = cast<std::uint8_t>(i >> 31);
  });
  fill({.threads = x.shape()}, x);
  EXPECT_EQ(sum(x).item<std::int64_t>(), (1LL << 31) + 10);
}

TEST_P(KernelLaunch, ExplainShowsTheCodeAndWritesNothing) {
  Array x = integers({4});
  EXPECT_THAT(kIncrement.explain({.threads = 4}, x), testing::ContainsRegex("add|\\+"));
  EXPECT_THAT(x, HasValues({0, 1, 2, 3}));
}

}  // namespace
}  // namespace plait::test
