// The steps that the planner makes for given limits. Nothing here runs.
#include "plan/partition.h"

#include "core/engine_lock.h"
#include "ops/access.h"
#include "support/support.h"

namespace plait::test {
namespace {

constexpr SumOptions kKeep{.keepdims = true};
constexpr plan::PlanLimits kRoomy{.max_buffers = 48, .rows_to_fill = 256};

Array input(const Shape& shape) { return stored(ones(shape, {.device = "cpu"})); }

std::vector<plan::Step> steps_for(const Array& x, const plan::PlanLimits& limits = kRoomy) {
  EngineLock lock;
  graph::Node* root = ops::Access::node(x);
  std::vector<plan::Step> steps;
  for (const plan::BoundStep& bound : plan::partition(plan::Snapshot({&root, 1}), limits)) {
    steps.push_back(bound.step);
  }
  return steps;
}

TEST(Partition, AxesCollapseAsFarAsTheOperandsAllow) {
  Array x = input({4, 5, 6, 7});
  EXPECT_EQ(steps_for(x + x).at(0).extents, SmallVector<std::int64_t>{840});
  EXPECT_EQ(steps_for(x + input({6, 7})).at(0).extents, (SmallVector<std::int64_t>{20, 42}));
  EXPECT_EQ(steps_for(sum(permute_dims(x, {3, 1, 0, 2}))).at(0).extents,
            SmallVector<std::int64_t>{840});
}

TEST(Partition, ViewsAndGathersArePushedDownToLoads) {
  Array x = input({30, 40});
  Array rows = stored(arange(5, {.device = "cpu"}));
  Array y = take(matrix_transpose(x * 2)(Slice({}, {}, -2)), rows, 0) + 1;
  EXPECT_EQ(steps_for(y).size(), 1);
  EXPECT_EQ(steps_for(reshape(matrix_transpose(x) + 1, {-1}) * 2).size(), 1);
}

TEST(Partition, AFewLongRowsAreSplitAndManyAreNot) {
  Array x = input({8, 100000});
  EXPECT_EQ(steps_for(x / sum(x, 1, kKeep)).size(), 2);
  EXPECT_EQ(steps_for(x / sum(x, 1, kKeep), {.max_buffers = 48, .rows_to_fill = 8}).size(), 1);
}

TEST(Partition, ACostlyValueIsStoredBeforeItIsBroadcastAndACheapOneIsNot) {
  Array x = input({1000, 1000});
  Array row = input({1000});
  EXPECT_EQ(steps_for(x + erf(exp(row))).size(), 2);
  EXPECT_EQ(steps_for(x + row * 2).size(), 1);
}

TEST(Partition, ALongSumIsStoredOnlyIfSomethingElseRefersToIt) {
  Array x = input({10, 1000});
  Array alone = x / (sum(x, 1, kKeep) + 1);
  EXPECT_EQ(steps_for(alone).at(0).stores.size(), 1);
  Array named = sum(x, 1, kKeep) + 1;
  Array shared = x / named;
  EXPECT_EQ(steps_for(shared).at(0).stores.size(), 2);
}

TEST(Partition, NoStepBindsMoreBuffersThanTheDeviceAllows) {
  Array total = input({3});
  for (int i = 1; i < 40; ++i) total = total + input({3});
  std::vector<plan::Step> steps = steps_for(total, {.max_buffers = 6, .rows_to_fill = 1});
  EXPECT_EQ(steps.size(), 10);
  for (const plan::Step& step : steps) EXPECT_LE(step.buffers.size(), 6);
}

TEST(Partition, ATinyAxisSharesItsCostlyValues) {
  Array p = input({200, 3});
  Array d = p(newaxis) - p(Slice(), newaxis);
  Array forces = sum(d / sqrt(sum(d * d, 2, kKeep)), 1);
  plan::Step step = steps_for(forces).at(0);
  EXPECT_EQ(step.count(step.tiny), 3);
  auto is_load = [](const plan::Value& value) { return value.kind == plan::Value::Kind::load; };
  EXPECT_EQ(std::count_if(step.values.begin(), step.values.end(), is_load), 2);
}

TEST(Partition, AStepReadsOnlyTheSliceThatIsNeeded) {
  Array x = input({1000, 100});
  Array part = sum(exp(x), 1)(Slice(10, 13)) + 1;
  plan::Step step = steps_for(part).at(0);
  EXPECT_EQ(step.count(plan::set_of(step.rows)), 3);
}

}  // namespace
}  // namespace plait::test
