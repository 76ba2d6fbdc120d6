// The accuracy of float scatter sums that put many updates into few elements.
#include <bit>
#include <cstdint>
#include <vector>

#include "support/support.h"

namespace plait::test {
namespace {

PLAIT_DEVICE_SUITE(ScatterAccuracy);

// One serial float32 sum of this many 201s is 0.4% too large.
constexpr std::int64_t kUpdates = 1 << 19;
// GPUs add each workgroup's partial sum to the target in float32.
constexpr Tolerance kPartialSums = {.relative = 2e-4};

Array all_in_slot(int slot) { return stored(full({kUpdates}, slot, {.dtype = int32})); }

TEST_P(ScatterAccuracy, LongSumsDoNotDrift) {
  Array slots = all_in_slot(1);
  Array updates = stored(full({kUpdates}, 201.f));
  EXPECT_THAT(scatter_nd(array({1.f, 1e6f}), slots, updates, {.op = Combine::add}),
              HasValuesNear({1, 1e6 + 201. * kUpdates}, kPartialSums));
  EXPECT_THAT(bincount(slots, {.weights = updates, .length = 2}),
              HasValuesNear({0, 201. * kUpdates}, kPartialSums));
}

TEST_P(ScatterAccuracy, SmallUpdatesAreNotLostInALargeTarget) {
  constexpr float kStall = 1 << 24;  // Adding 1 to it changes nothing.
  EXPECT_THAT(scatter_nd(full({1, 2}, kStall), all_in_slot(0), 1.f, {.op = Combine::add}),
              HasValuesNear({kStall + kUpdates, kStall + kUpdates}, kPartialSums));
}

TEST_P(ScatterAccuracy, UntouchedElementsKeepTheirBits) {
  // Zero, then a signalling NaN, minus zero and a subnormal.
  std::vector<std::uint32_t> bits = {0, 0x7f800001, 0x80000000, 1};
  auto target = std::vector<float>(bits.size());
  for (std::size_t i = 0; i < bits.size(); ++i) target[i] = std::bit_cast<float>(bits[i]);
  std::vector<float> sums =
      scatter_nd(array(target), all_in_slot(0), 1.f, {.op = Combine::add}).to_vector<float>();
  EXPECT_EQ(sums[0], kUpdates);
  for (std::size_t i = 1; i < bits.size(); ++i)
    EXPECT_EQ(std::bit_cast<std::uint32_t>(sums[i]), bits[i]);
}

TEST_P(ScatterAccuracy, OnlyNegativeZerosSumToNegativeZero) {
  Array zero = array({-0.f});
  EXPECT_THAT(signbit(scatter_nd(zero, all_in_slot(0), 0.f, {.op = Combine::add})), HasValues({0}));
  EXPECT_THAT(signbit(scatter_nd(zero, all_in_slot(0), -0.f, {.op = Combine::add})),
              HasValues({1}));
}

}  // namespace
}  // namespace plait::test
