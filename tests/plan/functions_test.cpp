// Reductions and maps whose functions are programs in the IR, as those of users are.
#include <numeric>

#include "core/engine_lock.h"
#include "graph/make.h"
#include "ir/builder.h"
#include "ops/access.h"
#include "plan/partition.h"
#include "support/launches.h"
#include "support/support.h"

namespace plait::test {
namespace {

using Arrays = std::vector<Array>;
using Tuple = ir::Values;
using Words = std::vector<std::uint32_t>;
using testing::HasSubstr;

PLAIT_DEVICE_SUITE(Reducers);
PLAIT_DEVICE_SUITE(Calls);

std::vector<graph::NodeRef> nodes_of(const Arrays& arrays) {
  std::vector<graph::NodeRef> nodes;
  for (const Array& x : arrays) nodes.push_back(ops::ref_of("test", x));
  return nodes;
}

using Combine = std::function<Tuple(const Tuple&, const Tuple&)>;

ir::Reducer reducer_of(const std::vector<DType>& dtypes, const std::vector<Bits>& identity,
                       const Combine& combine) {
  ir::Builder builder("combine");
  Tuple sides[2];
  for (Tuple& side : sides) {
    for (DType dtype : dtypes) side.push_back(builder.argument(dtype));
  }
  return {dtypes, identity, builder.finish(combine(sides[0], sides[1])), std::nullopt};
}

// Every result, from a reducer object of its own. `axes` has a bit for each.
Arrays fold(const ir::Reducer& reducer, const Arrays& operands, std::uint32_t axes) {
  auto shared = std::make_shared<const ir::Reducer>(reducer);
  Arrays results;
  for (graph::NodeRef& node : graph::reduce_all(shared, nodes_of(operands), axes)) {
    results.push_back(ops::wrap(std::move(node)));
  }
  return results;
}

Array call(const Arrays& operands, const std::function<ir::Value(const Tuple&)>& function) {
  ir::Builder builder("function");
  Tuple arguments;
  for (const Array& x : operands) arguments.push_back(builder.argument(x.dtype()));
  auto program = std::make_shared<ir::Program>(builder.finish({function(arguments)}));
  return ops::admitted(graph::call(program, nodes_of(operands)));
}

// Composes maps x -> a x + b, the earlier first.
Tuple compose(const Tuple& f, const Tuple& g) { return {g[0] * f[0], g[0] * f[1] + g[1]}; }

Tuple add_each(Tuple a, const Tuple& b) {
  for (std::size_t i = 0; i < a.size(); ++i) a[i] = a[i] + b[i];
  return a;
}

ir::Reducer affine() { return reducer_of({uint32, uint32}, {1, 0}, compose); }

// Odd factors forget nothing, so any element that is lost, repeated or moved changes the result.
Arrays random_maps(const Shape& shape) {
  Words factors;
  Words terms;
  for (std::uint64_t bits : random_bits(element_count(shape), 1)) {
    factors.push_back(static_cast<std::uint32_t>(bits) | 1);
    terms.push_back(static_cast<std::uint32_t>(bits >> 32));
  }
  return {array(factors, shape), array(terms, shape)};
}

std::array<Words, 2> compose_on_host(const Arrays& maps, std::uint32_t axes) {
  const Shape& shape = maps[0].shape();
  Words a = maps[0].to_vector<std::uint32_t>();
  Words b = maps[1].to_vector<std::uint32_t>();
  std::array<Words, 2> total;
  for (std::size_t i = 0; i < a.size(); ++i) {
    std::size_t to = 0;
    for (std::size_t axis = shape.size(), rest = i, stride = 1; axis-- > 0; rest /= shape[axis]) {
      if ((axes >> axis & 1) != 0) continue;
      to += rest % shape[axis] * stride;
      stride *= shape[axis];
    }
    if (to == total[0].size()) {
      total[0].push_back(1);
      total[1].push_back(0);
    }
    total[0][to] *= a[i];
    total[1][to] = a[i] * total[1][to] + b[i];
  }
  return total;
}

void expect_composed(const Arrays& maps, std::uint32_t axes,
                     const ir::Reducer& reducer = affine()) {
  Arrays results = fold(reducer, maps, axes);
  eval(results);
  auto expected = compose_on_host(maps, axes);
  for (int i : {0, 1}) {
    EXPECT_TRUE(results[i].to_vector<std::uint32_t>() == expected[i])
        << maps[0].shape() << ", axes " << axes << ", result " << i;
  }
}

Arrays each(const Arrays& arrays, const std::function<Array(const Array&)>& change) {
  Arrays changed;
  for (const Array& x : arrays) changed.push_back(change(x));
  return changed;
}

TEST_P(Reducers, KeepOrderAlongMemory) {
  // Serial; a few threads, a subgroup and a workgroup a row; split; whole, ragged and unaligned.
  for (const Shape& shape : {Shape(9, 1), Shape(9, 64), Shape(301, 65), Shape(301, 68),
                             Shape(33, 1024), Shape(33, 1100), Shape(9, 8192), Shape(3, 70001),
                             Shape(1, 259), Shape(1, 1 << 18), Shape(1, (1 << 18) + 7)}) {
    expect_composed(random_maps(shape), 0b10);
  }
}

TEST_P(Reducers, KeepOrderAcrossMemory) {
  for (const Shape& shape : {Shape(1, 1031, 256), Shape(1, 301, 333), Shape(1, 70, 4000),
                             Shape(1, 30001, 12), Shape(1, 50001, 3), Shape(6, 100, 36)}) {
    expect_composed(random_maps(shape), 0b010);
  }
}

TEST_P(Reducers, KeepOrderWhereAShortAxisIsUnrolled) {
  Arrays maps = random_maps({210001, 5});
  expect_composed(maps, 0b01);
  expect_composed(maps, 0b10);
}

// More trips than one thread may make, and more partial results than a workgroup has threads.
TEST_P(Reducers, LargeLinesKeepOrder) {
  expect_composed(random_maps({(1 << 24) + 3}), 1);
  expect_composed(random_maps({1 << 17, 128}), 1);
}

TEST_P(Reducers, ViewsAndSeveralAxesFoldInRowMajorOrder) {
  Arrays maps = random_maps({12, 70, 264});
  auto view = [&](const std::function<Array(const Array&)>& change) { return each(maps, change); };
  expect_composed(maps, 0b101);
  expect_composed(view([](const Array& x) { return permute_dims(x, {2, 0, 1}); }), 0b111);
  expect_composed(view([](const Array& x) { return permute_dims(x, {2, 1, 0}); }), 0b011);
  expect_composed(view([](const Array& x) { return flip(x, 2); }), 0b100);
  // The ends of these rows lie between the tiles, and the end of a lone one after them.
  Arrays ragged = view([](const Array& x) { return x(Slice(), Slice(), Slice(4, 263)); });
  expect_composed(ragged, 0b110);
  expect_composed(ragged, 0b100);
  expect_composed({broadcast_to(maps[0](Slice(), Slice(0, 1)), maps[1].shape()), maps[1]}, 0b110);
  expect_composed(view([](const Array& x) { return broadcast_to(x(0, 0, 0), {100003}); }), 1);
  expect_composed(view([](const Array& x) { return x(Slice(0, 4), Slice(0, 5), 3); }), 0b11);
}

TEST_P(Reducers, ResultsAreBroadcastBackBesideOnesThatCommute) {
  for (const Shape& shape : {Shape(40, 1000), Shape(1, 1003)}) {
    Arrays maps = random_maps(shape);
    Array y = maps[1] - reshape(fold(affine(), maps, 0b10)[1], {-1, 1}) +
              max(maps[1], 1, {.keepdims = true});
    EXPECT_THAT(explain(y), HasSubstr("Step 1 of 1"));
    Words expected = maps[1].to_vector<std::uint32_t>();
    auto row = expected.begin();
    auto composed = compose_on_host(maps, 0b10);
    for (std::uint32_t term : composed[1]) {
      std::uint32_t peak = *std::max_element(row, row + shape[1]);
      for (std::int64_t i = 0; i < shape[1]; ++i) *row++ += peak - term;
    }
    EXPECT_TRUE(y.to_vector<std::uint32_t>() == expected) << shape;
  }
}

TEST_P(Reducers, CombinersMayBranchAndLoop) {
  // The same composition, with the low bits of a product by repeated addition.
  ir::Reducer slow = reducer_of({uint32, uint32}, {1, 0}, [](const Tuple& f, const Tuple& g) {
    ir::Builder& builder = f[0].builder();
    ir::Variable term(g[1]);
    builder.if_(f[1] != 0, [&] {
      term.set(term.get() + g[0] * (f[1] & ~7));
      builder.for_(builder.integer(uint32, 0), f[1] & 7, 1,
                   [&](ir::Value) { term.set(term.get() + g[0]); });
    });
    return Tuple{g[0] * f[0], term.get()};
  });
  expect_composed(random_maps({100, 50}), 0b10, slow);
  expect_composed(random_maps({1, 200003}), 0b10, slow);
  expect_composed(random_maps({20000, 8}), 0b01, slow);
}

// Beside a flag that says whether it is empty, a tuple keeps its first or its last elements. Its
// identity is one only as a whole.
TEST_P(Reducers, SixteenAccumulatorsOfMixedDtypes) {
  std::vector<DType> dtypes = {bool_, int8, uint8, bool_, int16, uint16, float32};
  dtypes.resize(16, int64);
  std::vector<Bits> identity(dtypes.size(), 1);
  identity[0] = 0;
  ir::Reducer ends = reducer_of(dtypes, identity, [](const Tuple& a, const Tuple& b) {
    Tuple joined = {a[0] | b[0]};
    for (std::size_t i = 1; i < a.size(); ++i) {
      joined.push_back(select(i % 2 == 0 ? a[0] : !b[0], a[i], b[i]));
    }
    return joined;
  });
  for (const Shape& shape : {Shape(3, 7), Shape(3, 501)}) {
    std::vector<std::int32_t> host = random_integers(element_count(shape), 1, -60, 60);
    Array x = array(host, shape);
    Arrays operands = {ones(shape, {.dtype = bool_})};
    for (int i = 1; i < 16; ++i) operands.push_back(astype(x + i, dtypes[i]));
    Arrays results = fold(ends, operands, 0b10);
    eval(results);
    for (int i = 0; i < 16; ++i) {
      Array expected = astype(operands[i](Slice(), i % 2 == 0 ? 0 : -1).to("cpu"), int64);
      EXPECT_EQ(astype(results[i].to("cpu"), int64).to_vector<std::int64_t>(),
                expected.to_vector<std::int64_t>())
          << shape << i;
    }
  }
}

TEST_P(Reducers, SiblingsComeFromOnePassHoweverTheyAreAskedFor) {
  Arrays maps = random_maps({40, 500});
  auto expected = compose_on_host(maps, 0b10);
  auto values = [](const Array& x) { return x.to_vector<std::uint32_t>(); };
  Arrays apart = fold(affine(), maps, 0b10);
  EXPECT_EQ(launches_of([&] {
              EXPECT_EQ(values(apart[1]), expected[1]);
              EXPECT_EQ(values(apart[0]), expected[0]);
            }),
            1);

  Arrays one_is_used = fold(affine(), maps, 0b10);
  EXPECT_EQ(launches_of([&] {
              EXPECT_EQ(values(~~one_is_used[0]), expected[0]);
              EXPECT_EQ(values(one_is_used[1]), expected[1]);
            }),
            1);

  for (std::uint32_t axes : {0b10, 0b01}) {
    Arrays both = each(fold(affine(), maps, axes), [](const Array& x) { return ~~x; });
    EXPECT_EQ(launches_of([&] { eval(both); }), 1);
    EXPECT_EQ(values(both[1]), compose_on_host(maps, axes)[1]);
  }
}

TEST_P(Reducers, SiblingsThatCannotFuseAreStoredTogether) {
  for (std::int64_t length : {60, 500}) {
    Arrays maps = random_maps({200, length});
    auto [factors, terms] = compose_on_host(maps, 0b10);
    Words expected;
    for (std::uint32_t factor : factors) {
      for (std::uint32_t term : terms) expected.push_back(factor ^ term);
    }
    Arrays results = fold(affine(), maps, 0b10);
    Array table = reshape(results[0], {-1, 1}) ^ results[1];
    EXPECT_EQ(launches_of([&] { eval(table); }), 2) << length;
    EXPECT_TRUE(table.to_vector<std::uint32_t>() == expected) << length;
  }
}

// All of these at once would take more shared memory than baseline WebGPU has.
TEST_P(Reducers, ManyWideAccumulatorsThatCommute) {
  ir::Reducer sums = reducer_of(std::vector(9, int64), std::vector<Bits>(9), add_each);
  sums.merge = sums.combine;
  Array x = stored(reshape(arange(301 * 3), {301, 3}));
  Arrays operands(9, x);
  operands[8] = x + 1;
  Array last = fold(sums, operands, 0b01)[8];
  EXPECT_THAT(last, HasValues({301 * 451, 301 * 452, 301 * 453}));
}

TEST_P(Reducers, SiblingsRoundAlikeInWhateverKernelsTheyAreUsed) {
  ir::Reducer twice = reducer_of({float32, float32}, {0, 0}, add_each);
  Array x = array(random_floats(3 * 15000, 1), {3, 15000});
  Arrays sums = fold(twice, {x, x}, 0b10);
  Array spread = stored(x * 0 + reshape(sums[0], {3, 1}));
  EXPECT_EQ(spread(Slice(), 7).to_vector<float>(), sums[1].to_vector<float>());
}

TEST_P(Reducers, CachesKnowAReducerByItsContent) {
  Arrays maps = random_maps({2, 300});
  expect_composed(maps, 0b10);
  auto& executor = static_cast<plan::Executor&>(ops::Access::backend(device()));
  int planned = 0;
  auto earlier = std::exchange(executor.observer, [&](const plan::Step&) { ++planned; });
  eval(fold(affine(), maps, 0b10));
  executor.observer = earlier;
  EXPECT_EQ(planned, 0);

  Array x = array({{-3, -2}});
  auto peak = [&](ir::Op op, Bits identity) {
    auto combine = [&](const Tuple& a, const Tuple& b) { return Tuple{apply(op, {a[0], b[0]})}; };
    return fold(reducer_of({int32}, {identity}, combine), {x}, 0b10)[0];
  };
  EXPECT_THAT(peak(ir::Op::maximum, lowest_bits(int32)), HasValues({-2}));
  EXPECT_THAT(peak(ir::Op::maximum, 0), HasValues({0}));
  EXPECT_THAT(peak(ir::Op::add, 0), HasValues({-5}));

  // A plan that takes the elements in any order must not serve a reducer that cannot.
  Arrays others = random_maps({2, 304});
  ir::Reducer careless = affine();
  careless.merge = careless.combine;
  eval(fold(careless, others, 0b10));
  expect_composed(others, 0b10);
}

TEST_P(Calls, FunctionsWithLoopsFuseWithTheirNeighbours) {
  std::vector<std::int32_t> host = random_integers(3 * 1001, 1, 0, 500);
  std::vector<std::int64_t> expected(3);
  for (std::size_t i = 0; i < host.size(); ++i) expected[i / 1001] += std::gcd(host[i] + 1, 360);
  Array x = array(host, {3, 1001});
  Array divisors = call({x + 1, full({3, 1001}, 360, {.dtype = int32})}, [](const Tuple& in) {
    ir::Variable a(in[0]);
    ir::Variable b(in[1]);
    in[0].builder().loop([&] {
      ir::Value divisor = b.get();
      in[0].builder().break_if(divisor == 0);
      b.set(a.get() % divisor);
      a.set(divisor);
    });
    return a.get();
  });
  Array total = sum(divisors, 1);
  EXPECT_THAT(explain(total), HasSubstr("Step 1 of 1"));
  EXPECT_THAT(total, HasValues(expected));
}

TEST_P(Calls, ManyOperandsFuseAndUnusedOnesAreNotRead) {
  Array x = array({1, 2, 3});
  Arrays operands;
  for (int i = 0; i < 40; ++i) operands.push_back(i % 2 == 0 ? x + i : array({i, i, i}));
  Array y = call(operands, [](const Tuple& in) {
    ir::Value total = in[39];
    for (std::size_t i = 0; i < in.size(); i += 2) total = total + in[i];
    return total;
  });
  EXPECT_THAT(explain(y), testing::AllOf(HasSubstr("Step 1 of 1"), Not(HasSubstr(" b3: "))));
  EXPECT_THAT(y, HasValues({439, 459, 479}));
  EXPECT_THAT(call({x}, [](const Tuple& in) { return in[0].builder().integer(int8, 7); }),
              HasValues({7, 7, 7}));
}

std::vector<plan::BoundStep> steps_with_eight_buffers(const Array& x) {
  EngineLock lock;
  graph::Node* root = ops::Access::node(x);
  return plan::partition(plan::Snapshot({&root, 1}), {.max_buffers = 8, .rows_to_fill = 256});
}

Arrays inputs(int count) {
  Arrays made;
  for (int i = 0; i < count; ++i) made.push_back(stored(ones({1000}, {.device = "cpu"})));
  return made;
}

Arrays sums_of(const Arrays& operands) {
  std::size_t count = operands.size();
  return fold(reducer_of(std::vector(count, float32), std::vector<Bits>(count), add_each), operands,
              1);
}

// Alone, the larger result would fold serially to save room, and the smaller would not.
TEST(Siblings, OfDifferentSizesShareAFold) {
  Array x = broadcast_to(inputs(1)[0], {10000, 1000});
  Arrays sums =
      fold(reducer_of({int8, int64}, {0, 0}, add_each), {astype(x, int8), astype(x, int64)}, 0b10);
  std::vector<plan::BoundStep> steps = steps_with_eight_buffers(sums[0] + sums[1]);
  ASSERT_EQ(steps.size(), 1);
  EXPECT_EQ(steps[0].step.reductions.size(), 1);
}

TEST(FewBuffers, SiblingsShareAsFewStepsAsFit) {
  for (auto [count, steps] : {std::pair(3, 1), std::pair(4, 2), std::pair(6, 6)}) {
    Arrays sums = sums_of(inputs(count));
    std::vector<plan::BoundStep> planned = steps_with_eight_buffers(sums[0]);
    EXPECT_EQ(planned.size(), steps);
    for (const plan::BoundStep& bound : planned) EXPECT_EQ(bound.step.reductions.size(), 1);
  }
}

TEST(FewBuffers, OnlyAnOperationThatCannotFitIsRefused) {
  auto total = [](const Arrays& operands) {
    return call(operands, [](const Tuple& in) {
      return std::accumulate(in.begin() + 1, in.end(), in[0],
                             [](ir::Value a, ir::Value b) { return a + b; });
    });
  };
  // The reduction needs cuts that leave room for scratch space, and the call before it does not.
  Arrays six = inputs(6);
  six[0] = total(inputs(7));
  six[1] = total(inputs(2));
  Array first = sums_of(six)[0];
  EXPECT_EQ(steps_with_eight_buffers(first).size(), 3);

  auto refusal = [](const char* text) {
    return testing::ThrowsMessage<ValueError>(HasSubstr(text));
  };
  EXPECT_THAT([&] { steps_with_eight_buffers(total(inputs(8))); },
              refusal("cannot read 8 arrays in one operation; its limit is 7"));
  EXPECT_THAT([&] { steps_with_eight_buffers(sums_of(inputs(7))[0]); },
              refusal("cannot read 7 arrays in one reduction; its limit is 6"));
}

}  // namespace
}  // namespace plait::test
