// The steps that the planner makes for given limits. Nothing here runs.
#include "plan/partition.h"

#include <string>

#include "core/engine_lock.h"
#include "graph/make.h"
#include "ops/access.h"
#include "ops/primitives.h"
#include "support/support.h"

namespace plait::test {
namespace {

using testing::ElementsAre;

constexpr SumOptions kKeep{.keepdims = true};
constexpr plan::PlanLimits kRoomy{.max_buffers = 48, .rows_to_fill = 256};
constexpr plan::PlanLimits kBaseline{.max_buffers = 8, .rows_to_fill = 256};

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

// For each step its primitive and the results that it writes, as in "sort _1", or else "other".
std::vector<std::string> outline(const Array& x, const plan::PlanLimits& limits = kRoomy) {
  std::vector<std::string> lines;
  for (const plan::Step& step : steps_for(x, limits)) {
    std::string& line = lines.emplace_back("other");
    if (!step.primitive) continue;
    line = std::string(step.primitive->primitive->name()) + ' ';
    const auto& results = step.primitive->results;
    for (std::size_t i = 0; i < results.size(); ++i) {
      line += results[i] == plan::kNone ? "_" : std::to_string(i);
    }
  }
  return lines;
}

// Work that reads `count` stored arrays.
Array sum_of_inputs(int count) {
  Array total = input({100});
  for (int i = 1; i < count; ++i) total = total + input({100});
  return total;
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

TEST(Partition, AProducerIsFusedIntoEachPrimitive) {
  Array x = input({30, 100, 3});
  auto producer = [&] { return sum(exp(flip(x)), 2) + 1; };
  EXPECT_THAT(outline(cumulative_sum(producer(), 0)), ElementsAre("scan 0"));
  EXPECT_THAT(outline(sort(producer())), ElementsAre("sort 0"));
  EXPECT_THAT(outline(top_k(producer(), 4).values), ElementsAre("top_k 01"));
  Array offsets = array({0, 7, 30}, {.device = "cpu"});
  graph::SegmentReduce adding{ir::simple_reducer(ir::Op::add, float32)};
  EXPECT_THAT(outline(ops::segments_reduced(adding, {producer()}, 0, offsets, {float32})[0]),
              ElementsAre("segment_reduce 0"));

  // The public functions would run a selection at once.
  Array flat = reshape(producer(), {-1});
  graph::NodeRef operands[] = {ops::ref_of("", flat > 2), ops::ref_of("", flat)};
  auto results = graph::run({graph::Select{}, 0, {{int64, 1}, {float32, flat.size()}}}, operands);
  EXPECT_THAT(outline(ops::wrap(results[0])), ElementsAre("select 01"));
}

TEST(Partition, ALongReductionIsStoredBeforeAPrimitiveAndNoReaderJoinsOne) {
  EXPECT_THAT(outline(sort(sum(input({10, 1000}), 1)) + 1),
              ElementsAre("other", "sort 0", "other"));
}

TEST(Partition, OneStepWritesTheResultsOfAPrimitiveThatAreAliveAndNoOthers) {
  Array x = input({100});
  SortByKeyResult both = sort_by_key(x, x + 1);
  EXPECT_THAT(outline(both.keys), ElementsAre("sort 01"));
  EXPECT_THAT(outline(both.keys + both.values), ElementsAre("sort 01", "other"));
  both.keys = {};
  EXPECT_THAT(outline(both.values), ElementsAre("sort _1"));
}

TEST(Partition, TwoPrimitivesOfOneArrayShareNoResult) {
  Array x = input({100});
  Array best = top_k(x, 3).values;
  Array places = top_k(x, 3, -1, {.largest = false}).indices;
  EXPECT_THAT(outline(best + places), ElementsAre("top_k 0_", "top_k _1", "other"));
}

TEST(Partition, ACrowdedPrimitiveStoresItsOperandsBeforeItRunsTwice) {
  SortByKeyResult both = sort_by_key(sum_of_inputs(3), sum_of_inputs(3));
  EXPECT_THAT(outline(both.keys), ElementsAre("sort 01"));
  EXPECT_THAT(outline(both.keys, kBaseline), ElementsAre("other", "other", "sort 01"));

  ops::Arrays three = ops::sorted({}, {input({100}), input({100}), input({100})}, 0);
  EXPECT_THAT(outline(three[0], kBaseline), ElementsAre("sort 0__", "sort _1_", "sort __2"));
}

}  // namespace
}  // namespace plait::test
