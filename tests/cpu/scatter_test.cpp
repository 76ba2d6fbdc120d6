// The CPU's scatters against plain loops, in each way that threads share them.
#include <algorithm>

#include "cpu/lines.h"
#include "graph/make.h"
#include "ops/operands.h"
#include "support/support.h"

namespace plait::test::host {
namespace {

using graph::Update;

struct Updates {
  int64_t slots;
  int64_t count;
  int64_t slice;
};

// Few slots, where threads keep copies; long slices, where they own slots; and neither.
constexpr Updates kUpdates[] = {{37, 300'001, 1}, {3001, 6000, 40}, {90'000, 250'000, 1}};

// Updates `target[i][indices[i][j]][k]` with `updates[i][j][k]`, and drops bad indices.
Array scattered(const Array& target, const Array& indices, const Array& updates, Update update) {
  graph::Layout layout = graph::Layout::row_major(target.shape());
  graph::Indices slots{node_of(broadcast_to(indices, updates.shape())),
                       {target.shape(1), std::exchange(layout.strides[1], 0), graph::Bounds::drop}};
  layout.shape = updates.shape();
  return ops::wrap(graph::scatter(node_of(target), layout, {&slots, 1}, node_of(updates), update));
}

template <class T>
void expect_scatter(Updates updates, Update op, T (*combine)(T, T), const std::vector<T>& values) {
  auto slots = static_cast<std::int32_t>(updates.slots);
  std::vector<std::int32_t> indices = random_integers(updates.count, 2, 0, slots + 2);
  std::vector<T> expected(values.end() - slots * updates.slice, values.end());
  const std::vector<T> before = expected;
  for (int64_t i = 0; i < updates.count * updates.slice; ++i) {
    if (indices[i / updates.slice] >= slots) continue;
    T& element = expected[indices[i / updates.slice] * updates.slice + i % updates.slice];
    element = combine(element, values[i]);
  }
  for (Device device : {cpus()[0], cpus()[2]}) {
    Array result =
        scattered(array(before, {1, slots, updates.slice}, {.device = device}),
                  array(indices, {updates.count, 1}, {.device = device}),
                  array(values, {1, updates.count, updates.slice}, {.device = device}), op);
    EXPECT_TRUE(result.to_vector<T>() == expected) << slots << " slots, " << static_cast<int>(op);
  }
}

TEST(CpuScatter, GivesWhatUpdatingInOrderGives) {
  for (Updates updates : kUpdates) {
    int64_t size = updates.count * updates.slice;
    Words odd = random_bits(size, 1);
    for (Bits& word : odd) word |= 1;
    expect_scatter<Bits>(
        updates, Update::assign, [](Bits, Bits b) { return b; }, odd);
    expect_scatter<Bits>(
        updates, Update::add, [](Bits a, Bits b) { return a + b; }, odd);
    expect_scatter<Bits>(
        updates, Update::multiply, [](Bits a, Bits b) { return a * b; }, odd);
    expect_scatter<int>(
        updates, Update::minimum, [](int a, int b) { return std::min(a, b); },
        random_integers(size, 1, -99'999, 99'999));
    std::vector<float> reals = random_floats(size, 1, -2, -1);
    expect_scatter<float>(
        updates, Update::maximum, [](float a, float b) { return std::max(a, b); }, reals);
    std::vector<double> thirds(reals.begin(), reals.end());
    for (double& real : thirds) real /= 3;
    expect_scatter<double>(
        updates, Update::add, [](double a, double b) { return a + b; }, thirds);
  }
}

TEST(CpuScatter, SumsInFloat64HaveTheSameBitsAtAnyThreadCount) {
  // Each slot's huge updates cancel, and leave only what rounding took from the small ones.
  std::vector<float> values = random_floats(400'000, 1);
  std::fill_n(values.begin(), 10, 1e15F);
  std::fill_n(values.rbegin(), 10, -1e15F);
  auto sums = [&](Device device) {
    Array indices = reshape(arange(400'000, {.device = device}) % 10, {-1, 1});
    return bits_of(scattered(zeros({1, 10, 1}, {.device = device}), indices,
                             array(values, {1, 400'000, 1}, {.device = device}), Update::add));
  };
  for (Device device : cpus()) EXPECT_EQ(sums(device), sums(cpus()[0]));
}

TEST(CpuScatter, SharesBatchesAndKeepsTheLastOfEach) {
  constexpr int64_t kBatches = 7;
  constexpr int64_t kCount = 50'001;
  constexpr std::int32_t kSlots = 999;
  std::vector<std::int32_t> indices = random_integers(kBatches * kCount, 1, 0, kSlots);
  std::vector<std::int32_t> expected(kBatches * kSlots);
  for (std::int32_t i = 0; i < kBatches * kCount; ++i)
    expected[i / kCount * kSlots + indices[i]] = i;
  CreateOptions options{.dtype = int32, .device = cpus()[2]};
  Array result = scattered(
      zeros({kBatches, kSlots, 1}, options), array(indices, {kBatches, kCount, 1}, options),
      reshape(arange(kBatches * kCount, options), {kBatches, kCount, 1}), Update::assign);
  EXPECT_TRUE(result.to_vector<std::int32_t>() == expected);
}

}  // namespace
}  // namespace plait::test::host
