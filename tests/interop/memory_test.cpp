// Borrowed memory and `copy_to`.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <memory>
#include <numeric>
#include <thread>

#include "interop/shared.h"

namespace plait::test {
namespace {

using Floats = std::vector<float>;
using Bytes = std::vector<std::uint8_t>;

INSTANTIATE_TEST_SUITE_P(, Shared,
                         testing::Values(Target{"cpu"}, Target{"cpu", false}, Target{"cuda"},
                                         Target{"cuda", false}),
                         testing::PrintToStringParamName());

PLAIT_DEVICE_SUITE(Interop);

struct Strided {
  Shape shape;
  Shape strides;

  // Of each element in row-major order, from the lowest.
  std::vector<std::int64_t> positions() const {
    std::vector<std::int64_t> all = {0};
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      std::vector<std::int64_t> finer;
      for (std::int64_t outer : all) {
        for (std::int64_t i = 0; i < shape[axis]; ++i) finer.push_back(outer + i * strides[axis]);
      }
      all = finer;
    }
    std::int64_t lowest = *std::min_element(all.begin(), all.end());
    for (std::int64_t& position : all) position -= lowest;
    return all;
  }
};

// Each can be written to as well.
std::vector<Strided> layouts() {
  return {{{}, {}},
          {{3}, {1}},
          {{1001}, {1}},
          {{77}, {-1}},
          {{67}, {2}},
          {{5, 37}, {64, 1}},
          {{9, 100}, {-128, 1}},
          {{33, 35}, {1, 40}},
          {{70, 3}, {4, 1}},
          {{40, 16}, {20, 1}},
          {{3, 1, 4, 5}, {-6, 999, 100, -1}}};
}

// Runs `test` with the elements at the very start of some memory, just after it, and at its end.
template <class Test>
void at_each_edge(const Strided& layout, std::size_t element_bytes, const Test& test) {
  std::vector<std::int64_t> positions = layout.positions();
  std::size_t span = *std::max_element(positions.begin(), positions.end()) + 1;
  Outside memory(default_device(), (span + 1) * element_bytes);
  for (std::size_t lowest :
       {std::size_t{0}, std::size_t{1}, memory.size() / element_bytes - span}) {
    SCOPED_TRACE(to_string(layout.shape) + to_string(layout.strides) + std::to_string(lowest));
    std::vector<std::int64_t> moved = positions;
    for (std::int64_t& position : moved) position += static_cast<std::int64_t>(lowest);
    test(memory, moved);
  }
}

template <class T>
void expect_reads_any_layout() {
  std::vector<Strided> all = layouts();
  all.push_back({{4, 50}, {0, 1}});
  all.push_back({{30, 5}, {1, 1}});
  for (const Strided& layout : all) {
    at_each_edge(layout, sizeof(T), [&](const Outside& memory, const auto& positions) {
      std::vector<T> held(memory.size() / sizeof(T));
      for (std::size_t i = 0; i < held.size(); ++i) held[i] = static_cast<T>(i * 7 % 101);
      put(default_device(), memory.data(), held);
      std::vector<T> expected;
      for (std::int64_t position : positions) expected.push_back(held[position]);

      Array x = borrow(memory.data<T>() + positions[0], layout.shape,
                       {.strides = layout.strides, .device = default_device()});
      EXPECT_THAT(x, IsArray(dtype_of<T>, layout.shape, expected));
      EXPECT_THAT(maximum(x, 0), HasValues(expected));
      EXPECT_EQ(sum(x).item<int>(), std::accumulate(expected.begin(), expected.end(), 0.0));
      EXPECT_EQ(argmax(x).item<int>(),
                std::max_element(expected.begin(), expected.end()) - expected.begin());
    });
  }
}

TEST_P(Shared, BorrowsAnyLayoutAndStaysInItsPages) {
  expect_reads_any_layout<float>();
  expect_reads_any_layout<std::uint8_t>();
}

template <class T>
void expect_writes_any_layout() {
  constexpr T kUntouched = 127;
  for (const Strided& layout : layouts()) {
    at_each_edge(layout, sizeof(T), [&](const Outside& memory, const auto& positions) {
      std::vector<T> expected(memory.size() / sizeof(T), kUntouched);
      put(default_device(), memory.data(), expected);
      std::vector<T> values;
      for (std::int64_t position : positions) {
        values.push_back(static_cast<T>(values.size() % 100));
        expected[position] = static_cast<T>(values.back() + 1);
      }
      copy_to(reshape(array(values), layout.shape) + 1, memory.data<T>() + positions[0],
              {.strides = layout.strides, .device = default_device()});
      EXPECT_EQ(get<T>(default_device(), memory.data(), expected.size()), expected);
    });
  }
}

TEST_P(Shared, CopyToWritesTheElementsAndNoOtherByte) {
  expect_writes_any_layout<float>();
  expect_writes_any_layout<std::uint8_t>();
}

TEST_P(Shared, NeverTouchesThePagesBetweenRows) {
  constexpr std::int64_t kColumns = 300;
  auto page = static_cast<std::int64_t>(Outside::page_bytes() / sizeof(float));
  Outside memory(device(), 5 * Outside::page_bytes());
  memory.forbid_page(1);
  memory.forbid_page(3);
  Floats values = counting(3 * kColumns);
  float* first = memory.data() + page - kColumns;
  copy_to(reshape(array(values), {3, kColumns}), first,
          {.strides = {2 * page, 1}, .device = device()});

  Array x = window(memory, {3, kColumns}, {2 * page, 1}, page - kColumns);
  EXPECT_THAT(abs(x), HasValues(values));
  EXPECT_THAT(max(x, 1), HasValues({299, 599, 899}));
  EXPECT_THAT(abs(x(1)), HasValues(counting(kColumns, kColumns)));
  Array widened = astype(x, float64);
  synchronize();
  EXPECT_THAT(widened, HasValues(values));
}

TEST_P(Shared, LargeBorrowedImagesMatchOwnArrays) {
  constexpr std::int64_t kRows = 1203, kColumns = 1021, kPitch = 1024;
  std::vector<std::int32_t> values = random_integers(kRows * kPitch, 1, 0, 1000);
  Outside in(device(), values);
  Outside out(device(), values);
  for (std::int64_t first : {0, 3}) {
    Array own = reshape(array(values), {kRows, kPitch})(Slice(), Slice(first, first + kColumns));
    Array x = borrow(in.data<std::int32_t>() + first, own.shape(),
                     {.strides = {kPitch, 1}, .device = device()});
    EXPECT_TRUE(all(sum(x, 0) == sum(own, 0)).item<bool>());
    copy_to(x - max(x, 1, {.keepdims = true}), out.data<std::int32_t>() + first,
            {.strides = {kPitch, 1}, .device = device()});
    Array expected = reshape(array(values), {kRows, kPitch});
    expected.at(Slice(), Slice(first, first + kColumns)) =
        stored(own - max(own, 1, {.keepdims = true}));
    EXPECT_TRUE(get<std::int32_t>(device(), out.data(), values.size()) ==
                expected.to_vector<std::int32_t>());
    put(device(), out.data(), values);
  }
}

TEST_P(Shared, CopyToIsTheLastKernel) {
  if (!fused()) GTEST_SKIP() << "counts the launches of fused work";
  Array x = reshape(array(counting(200 * 100)), {200, 100});
  Outside memory(device(), 200 * 128 * sizeof(float));
  reset_peak_bytes();
  Stats before = stats();
  copy_to(x - max(x, 1, {.keepdims = true}), memory.data(),
          {.strides = {128, 1}, .device = device()});
  EXPECT_EQ(stats().launches, before.launches + 1);
  EXPECT_EQ(stats().bytes_copied, before.bytes_copied);
  EXPECT_LT(stats().peak_bytes - before.bytes_in_use, x.size());
  EXPECT_EQ(get<float>(device(), memory.data() + 199 * 128, 100), counting(100, -99));
}

TEST_P(Shared, CopyToMayOverwriteWhatItReads) {
  Outside memory(device(), counting(5000));
  Array x = window(memory, {5000});
  Array total = sum(x(Slice(0, 3)));
  copy_to(x(Slice({}, {}, -1)), memory.data(), {.device = device()});
  copy_to(x(Slice(0, -1)) + 1, memory.data() + 1, {.device = device()});
  Floats expected = counting(5000, 1);
  std::reverse(expected.begin() + 1, expected.end());
  expected[0] = 4999;
  EXPECT_THAT(x, HasValues(expected));
  EXPECT_EQ(total.item<float>(), 3);
}

TEST_P(Shared, OnlyWindowsSeeWhatTheOwnerWritesAfterSynchronize) {
  std::vector<std::int32_t> old = {1, 2, 3, 4};
  Outside memory(device(), old);
  for (Shape strides : {Shape{1}, Shape{-1}}) {
    put(device(), memory.data(), old);
    Array x = borrow(memory.data<std::int32_t>() + (strides[0] < 0 ? 3 : 0), {4},
                     {.strides = strides, .device = device()});
    std::vector<std::int32_t> shown = x.to_vector<std::int32_t>();
    Array same = x;  // NOLINT(performance-unnecessary-copy-initialization): it is the subject
    Array part = x(Slice(1, 3));
    Array assigned = zeros_like(x);
    assigned.at(ellipsis) = x;
    Array none = zeros({0}, {.dtype = int32});
    std::vector<Array> results = {x + 0,
                                  copy(x),
                                  astype(x, int32),
                                  positive(x),
                                  floor(x),
                                  concat({x}),
                                  clip(x, {}, {}),
                                  astype(x, int64),
                                  assigned,
                                  take(x, arange(4)),
                                  scatter_nd(x, none, 0)};
    synchronize();
    put<std::int32_t>(device(), memory.data(), {9, 9, 9, 9});
    for (const Array& result : results) EXPECT_THAT(result, HasValues(shown));
    EXPECT_THAT(same, HasValues({9, 9, 9, 9}));
    EXPECT_THAT(part, HasValues({9, 9}));
    EXPECT_THAT(x + 1, HasValues({10, 10, 10, 10}));
  }
}

TEST_P(Shared, SynchronizeStoresTheSmallerOfResultsAndInputs) {
  if (!fused()) GTEST_SKIP() << "needs pending work";
  constexpr std::int64_t kCount = 1 << 14;
  Outside memory(device(), counting(kCount));
  std::int64_t before = stats().bytes_in_use;
  Array x = window(memory, {kCount});
  Array greatest = max(x);
  synchronize();
  EXPECT_LT(stats().bytes_in_use - before, kCount);

  Array differences = x(Slice(), newaxis) - x;
  synchronize();
  EXPECT_LT(stats().bytes_in_use - before, 10 * kCount);
  put(device(), memory.data(), Floats(kCount));
  EXPECT_EQ(differences(100, 1).item<float>(), 99);
  EXPECT_EQ(greatest.item<float>(), kCount - 1);
}

TEST_P(Shared, WritesLeaveBorrowedMemoryAndOtherWindowsAlone) {
  Outside memory(device(), counting(8));
  Array whole = window(memory, {8});
  whole.at(0) = 50;
  EXPECT_THAT(whole(Slice(0, 2)), HasValues({50, 1}));
  Array pending = scatter_nd(window(memory, {8}), array({1}), 60);
  EXPECT_THAT(pending(Slice(0, 2)), HasValues({0, 60}));
  Array even = window(memory, {4}, {2});
  Array other = even;
  even.at(1) = 70;
  EXPECT_EQ(get<float>(device(), memory.data(), 8), counting(8));

  synchronize();
  put(device(), memory.data(), counting(8, 10));
  EXPECT_THAT(even, HasValues({0, 70, 4, 6}));
  EXPECT_THAT(other, HasValues({10, 12, 14, 16}));
}

TEST_P(Shared, AnyByteButZeroIsTrue) {
  Outside memory(device(), Bytes{0, 1, 2, 255, 128});
  Array own = array({false, true, true, true, true});
  EXPECT_EQ(sum(own).item<int>(), 4);  // Its plan must not serve for the next.
  Array x = borrow(memory.data<bool>(), {5}, {.device = device()});
  EXPECT_EQ(sum(x).item<int>(), 4);
  EXPECT_TRUE(all(x == own).item<bool>());
  EXPECT_THAT(logical_not(x), HasValues({1, 0, 0, 0, 0}));
  EXPECT_EQ(sum(scatter_nd(x, array({0}), true)).item<int>(), 5);

  Bytes read(5);
  copy_to(x, read.data(), bool_);
  EXPECT_EQ(read, (Bytes{0, 1, 1, 1, 1}));
  EXPECT_EQ(sum(x.to("cpu")).item<int>(), 4);
  x.at(0) = true;
  EXPECT_EQ(sum(x).item<int>(), 5);
}

TEST_P(Shared, DeleterRunsOnceAfterTheLastUseWithNoLockHeld) {
  Outside memory(device(), counting(4));
  int calls = 0;
  auto deleter = [&] {
    std::thread([] { (void)stats(); }).join();  // It would never end under the engine's lock.
    ++calls;
  };
  std::int64_t before = stats().bytes_in_use;
  Array x = borrow(memory.data(), {4}, {.device = device(), .deleter = deleter});
  EXPECT_EQ(stats().bytes_in_use, before);
  Array part = x(Slice(2, 4));
  x = {};
  synchronize();
  EXPECT_EQ(calls, 0);
  Array result = part * 2;
  part = {};
  synchronize();
  EXPECT_EQ(calls, 1);
  EXPECT_THAT(result, HasValues({4, 6}));

  EXPECT_THAT(borrow(nullptr, float32, {0, 3}, {.device = device(), .deleter = deleter}),
              HasShape({0, 3}));
  EXPECT_EQ(calls, 2);
}

TEST_P(Shared, PendingResultsDoNotPinEveryBorrowedBatch) {
  constexpr std::int64_t kCount = 4 << 20;
  constexpr int kBatches = 40;
  Outside memory(device(), Floats(kCount, 1));
  int returned = 0;
  std::vector<Array> totals(kBatches);
  for (Array& total : totals) {
    total =
        sum(borrow(memory.data(), {kCount}, {.device = device(), .deleter = [&] { ++returned; }}));
    (void)array(1).item<int>();  // Lets the device catch up.
  }
  EXPECT_GT(returned, kBatches / 2);
  EXPECT_EQ(totals[0].item<int>(), kCount);
  synchronize();
  EXPECT_EQ(returned, kBatches);
}

TEST_P(Shared, BadDescriptionsAreRefusedAndTheMemoryKept) {
  Outside memory(device(), counting(16));
  bool deleted = false;
  auto attempt = [&](const void* data, const Shape& shape, const Shape& strides) {
    return borrow(data, float32, shape,
                  {.strides = strides, .device = device(), .deleter = [&] { deleted = true; }});
  };
  EXPECT_ERROR(attempt(nullptr, {2}, {}), ValueError, "borrow:", "null");
  EXPECT_ERROR(attempt(memory.data<char>() + 2, {2}, {}), ValueError, "not aligned", "float32");
  EXPECT_ERROR(attempt(memory.data(), {2, 2}, {1}), ValueError, "strides (1,)", "shape (2, 2)");
  EXPECT_ERROR(attempt(memory.data(), {-2}, {}), ValueError, "negative extent");
  for (std::int64_t stride : {INT64_MAX, INT64_MIN, -(std::int64_t{1} << 55)}) {
    EXPECT_ERROR(attempt(memory.data(), {3}, {stride}), ValueError, "outside the address space");
  }
  synchronize();
  EXPECT_FALSE(deleted);

  Array x = ones({2, 3});
  for (Shape strides : {Shape{0, 1}, Shape{2, 1}, Shape{-1, 1}}) {
    EXPECT_ERROR(copy_to(x, memory.data() + 4, {.strides = strides, .device = device()}),
                 ValueError, "copy_to:", "overlap");
  }
  EXPECT_ERROR(copy_to(x, memory.data<std::int32_t>(), {.device = device()}), TypeError, "float32",
               "int32");
  EXPECT_ERROR(copy_to(x, nullptr, float32, {.device = device()}), ValueError, "null");
  EXPECT_ERROR(copy_to(Array(), memory.data()), ValueError, "copy_to:", "no value");
  EXPECT_EQ(get<float>(device(), memory.data(), 16), counting(16));
  copy_to(ones({0, 3}), nullptr, float32, {.device = device()});
}

TEST_P(Shared, BadIndicesAreReportedBeforeAnyoneReadsTheResult) {
  Outside memory(device(), counting(4));
  auto bad = [] { return take(array(counting(4)), array({1, 7})) + 1; };
  EXPECT_ERROR(copy_to(bad(), memory.data(), {.device = device()}), IndexError, "index 7");
  EXPECT_ERROR(to_dlpack(bad()), IndexError, "index 7");
  EXPECT_ERROR(to_dlpack(bad()(Slice(1, 2)), {.read_only = true}), IndexError, "index 7");
}

TEST_P(Shared, CopyToUploadsFromAnotherDevice) {
  Outside memory(device(), Floats(4));
  copy_to(array({1.f, 2.f}, {.device = "cpu"}), memory.data(),
          {.strides = {2}, .device = device()});
  EXPECT_EQ(get<float>(device(), memory.data(), 4), (Floats{1, 0, 2, 0}));
}

TEST_P(Interop, CopiesToTheHostFromAnyDevice) {
  Array x = reshape(array(counting(6)), {2, 3}) + 1;
  Floats dense(7);
  copy_to(x, dense.data());
  EXPECT_EQ(dense, (Floats{1, 2, 3, 4, 5, 6, 0}));
  Floats pitched(8);
  copy_to(x, pitched.data() + 4, {.strides = {-4, 1}});
  EXPECT_EQ(pitched, (Floats{4, 5, 6, 0, 1, 2, 3, 0}));
  EXPECT_THAT(borrow(dense.data(), {3}).to(device()), HasValues({1, 2, 3}));
}

TEST_P(Interop, SaysWhatADeviceCannotShare) {
  float value = 0;
  if (device().name() == "cuda") {
    EXPECT_ERROR(borrow(&value, {}, {.device = device()}), ValueError, "not CUDA device memory");
    EXPECT_ERROR(copy_to(ones({}), &value, {.device = device()}), ValueError, "not CUDA device");
    Outside memory(device(), sizeof(float));
    EXPECT_ERROR(borrow(memory.data(), {}), ValueError, "is on cuda:0, not the host");
    EXPECT_ERROR(borrow(memory.data(), {std::int64_t{1} << 44}, {.device = device()}), ValueError,
                 "past the end");
    return;
  }
  EXPECT_ERROR(wait_for_stream(nullptr, device()), ValueError, "wait_for_stream:", "not a CUDA");
  EXPECT_ERROR(hand_over(nullptr, device()), ValueError, "hand_over:", "not a CUDA");
  EXPECT_ERROR(cuda_stream(device()), ValueError, "cuda_stream:", "not a CUDA");
  if (device() == "cpu") {
    EXPECT_ERROR(borrow(&value, {}, {.stream = reinterpret_cast<CudaStream>(&value)}), ValueError,
                 "only CUDA memory");
    return;
  }
  EXPECT_ERROR(borrow(&value, {}, {.device = device()}), ValueError, "borrow:", device().name());
  EXPECT_ERROR(copy_to(ones({}), &value, {.device = device()}), ValueError, "no addresses");
  EXPECT_ERROR(to_dlpack(ones({})), ValueError, "to_dlpack:", "use cpu or cuda");
}

// `copy_to` ends in such a write, and this way devices without addresses try its kernels too.
TEST_P(Interop, AStridedWriteCanEndAReduction) {
  for (Shape shape : {Shape{40, 300}, Shape{2, 70000}}) {
    std::vector<std::int32_t> values = random_integers(shape[0] * shape[1], 2, 0, 1000);
    Array x = reshape(array(values), shape);
    Array totals = full({shape[0], 3}, -1, {.dtype = int32});
    totals.at(Slice({}, {}, -1), 1) = sum(x, 1, {.dtype = int32});
    Array centred = full({shape[0], shape[1] + 5}, -1, {.dtype = int32});
    centred.at(Slice(), Slice(1, -4)) = x - sum(x, 1, {.dtype = int32, .keepdims = true});

    std::vector<std::int32_t> expected_totals(totals.size(), -1);
    std::vector<std::int32_t> expected_centred(centred.size(), -1);
    for (std::int64_t row = 0; row < shape[0]; ++row) {
      const std::int32_t* first = &values[row * shape[1]];
      std::int32_t total = std::accumulate(first, first + shape[1], 0);
      expected_totals[(shape[0] - 1 - row) * 3 + 1] = total;
      std::transform(first, first + shape[1], &expected_centred[row * (shape[1] + 5) + 1],
                     [&](std::int32_t value) { return value - total; });
    }
    EXPECT_EQ(totals.to_vector<std::int32_t>(), expected_totals);
    EXPECT_TRUE(centred.to_vector<std::int32_t>() == expected_centred);
  }
}

}  // namespace
}  // namespace plait::test
