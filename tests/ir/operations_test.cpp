// Every exactly specified operation on every dtype, against the host.
#include <cmath>

#include "core/fail.h"
#include "ir/driver_fixture.h"
#include "ir/reference.h"

namespace plait::test {
namespace {

using ir::Op;
using ir::Value;
using ir::Values;

constexpr std::size_t kRandomCount = 20000;

PLAIT_DRIVER_SUITE(KernelOperations);

// The maths functions, and with them float division, have accuracy tests of their own.
std::vector<Op> exact_operations(DType dtype) {
  std::vector<Op> ops;
  for (Op op = Op::negative; op <= Op::round; op = static_cast<Op>(static_cast<int>(op) + 1)) {
    bool is_maths = is_floating(dtype) && (op == Op::divide || op == Op::fmod);
    if (accepts(op, dtype) && !is_maths) ops.push_back(op);
  }
  if (dtype != bool_) ops.push_back(Op::opaque);
  if (dtype == uint32) {
    ops.insert(ops.end(), {Op::multiply_high, Op::population_count, Op::count_leading_zeros});
  }
  return ops;
}

Value apply_to(Op op, Value a, Value b) {
  return info(op).arity == 1 ? ir::apply(op, {a}) : ir::apply(op, {a, b});
}

bool same(DType dtype, Bits a, Bits b) {
  return a == b || (is_nan_bits(dtype, a) && is_nan_bits(dtype, b));
}

// Arithmetic may flush subnormals, but float16's are normal in the float32 that computes them.
bool may_flush(Op op, DType dtype, Bits a, Bits b, Bits result) {
  bool rounds = op == Op::add || op == Op::subtract || op == Op::multiply || op == Op::floor ||
                op == Op::ceil;
  // A result that rounds up to the least normal float may count as subnormal.
  return rounds && dtype != float16 &&
         (is_subnormal_bits(dtype, a) || is_subnormal_bits(dtype, b) ||
          is_subnormal_bits(dtype, result) || is_subnormal_bits(dtype, result - 1));
}

// Reports the first wrong row.
void check(Op op, const Column& a, const Column& b, const Column& results) {
  for (std::size_t i = 0; i < a.bits.size(); ++i) {
    Bits expected = reference(op, a.dtype, a.bits[i], b.bits[i]);
    if (same(results.dtype, results.bits[i], expected)) continue;
    if (may_flush(op, a.dtype, a.bits[i], b.bits[i], expected)) continue;
    FAIL() << fmt::format("{} {}({:#x}, {:#x}) gave {:#x}, not {:#x}", a.dtype, info(op).name,
                          a.bits[i], b.bits[i], results.bits[i], expected);
  }
}

// Every value of the 8- and 16-bit dtypes, and a sample of the others.
Column samples(DType dtype) {
  Column column{dtype, edge_values(dtype)};
  if (dtype != bool_ && itemsize(dtype) <= 2) {
    for (Bits x = 0; x <= bit_mask(dtype); ++x) column.bits.push_back(x);
  } else {
    for (Bits x : random_values(dtype, kRandomCount, 1)) column.bits.push_back(x);
  }
  return column;
}

TEST_P(KernelOperations, MatchTheHostOnEdgeAndRandomValues) {
  for (DType dtype : dtypes()) {
    Column a{dtype, random_values(dtype, kRandomCount, 1)};
    Column b{dtype, random_values(dtype, kRandomCount, 2)};
    std::vector<Bits> edges = edge_values(dtype);
    for (Bits left : edges) {
      a.bits.insert(a.bits.end(), edges.size(), left);
      b.bits.insert(b.bits.end(), edges.begin(), edges.end());
    }
    std::vector<Op> ops = exact_operations(dtype);
    std::vector<Column> results = map({a, b}, [&](const Values& x) {
      Values all;
      for (Op op : ops) all.push_back(apply_to(op, x[0], x[1]));
      return all;
    });
    for (std::size_t i = 0; i < ops.size(); ++i) check(ops[i], a, b, results[i]);
  }
}

// A target may put off the choice until the end of a chain.
TEST_P(KernelOperations, ChainsOfMinimaAndMaximaMatchTheHost) {
  std::vector<Bits> edges = edge_values(float32);
  std::vector<Column> x(3, {float32, {}});
  std::size_t n = edges.size();
  for (std::size_t i = 0; i < n * n * n; ++i) {
    x[0].bits.push_back(edges[i % n]);
    x[1].bits.push_back(edges[i / n % n]);
    x[2].bits.push_back(edges[i / n / n]);
  }
  for (Op inner : {Op::minimum, Op::maximum}) {
    std::vector<Column> results = map(x, [&](const Values& v) {
      Value pair = apply_to(inner, v[0], v[1]);
      return Values{pair, minimum(pair, v[2]), maximum(v[2], pair)};
    });
    check(inner, x[0], x[1], results[0]);
    check(Op::minimum, results[0], x[2], results[1]);
    check(Op::maximum, x[2], results[0], results[2]);
  }
}

// Compilers reject or fold what they can see: x / 0, x << 40, NaN, x * 0, 0 - x.
TEST_P(KernelOperations, MatchTheHostWhenOperandsAreConstants) {
  for (DType dtype : {int8, int32, uint32, int64, float32}) {
    Column x{dtype, edge_values(dtype)};
    std::vector<Op> ops = exact_operations(dtype);
    Bits all_ones = bit_mask(dtype);  // -1, or a NaN.
    for (Bits bits : {Bits{0}, bits_from_integer(dtype, 40), all_ones, lowest_bits(dtype)}) {
      std::vector<Column> results = map({x}, [&](const Values& loaded) {
        Value c = loaded[0].builder().constant(dtype, bits);
        Values all;
        for (Op op : ops) {
          all.insert(all.end(),
                     {apply_to(op, loaded[0], c), apply_to(op, c, loaded[0]), apply_to(op, c, c)});
        }
        return all;
      });
      Column c{dtype, std::vector<Bits>(x.bits.size(), bits)};
      for (std::size_t i = 0; i < ops.size(); ++i) {
        check(ops[i], x, c, results[3 * i]);
        check(ops[i], c, x, results[3 * i + 1]);
        check(ops[i], c, c, results[3 * i + 2]);
      }
    }
  }
}

// Compilers that see a widening redo what follows in the narrower dtype, not always rightly.
TEST_P(KernelOperations, MatchTheHostOnWidenedOperands) {
  const std::vector<std::pair<DType, DType>> widenings = {{int8, int32},   {uint16, int32},
                                                          {int32, int64},  {uint32, int64},
                                                          {int32, uint64}, {uint32, uint64}};
  for (const auto& widening : widenings) {
    Column narrow{widening.first, edge_values(widening.first)};
    Column x{widening.second, narrow.bits};
    for (Bits& bits : x.bits) bits = reference_cast(narrow.dtype, x.dtype, bits);
    std::vector<Op> ops = exact_operations(x.dtype);
    std::vector<Bits> constants = {0, bit_mask(x.dtype), bit_mask(narrow.dtype) + 2};
    std::vector<Column> results = map({narrow}, [&](const Values& loaded) {
      Value wide = cast(loaded[0], x.dtype);
      Values all;
      for (Bits bits : constants) {
        Value c = wide.builder().constant(x.dtype, bits);
        for (Op op : ops) all.insert(all.end(), {apply_to(op, wide, c), apply_to(op, c, wide)});
      }
      return all;
    });
    auto result = results.begin();
    for (Bits bits : constants) {
      Column c{x.dtype, std::vector<Bits>(x.bits.size(), bits)};
      for (Op op : ops) {
        check(op, x, c, *result++);
        check(op, c, x, *result++);
      }
    }
  }
}

TEST_P(KernelOperations, CastsRoundOnceAndSaturate) {
  std::vector<DType> all = dtypes();
  for (DType from : all) {
    Column x = samples(from);
    std::vector<Column> results = map({x}, [&](const Values& loaded) {
      Values casts;
      for (DType to : all) casts.push_back(cast(loaded[0], to));
      return casts;
    });
    for (const Column& result : results) {
      for (std::size_t i = 0; i < x.bits.size(); ++i) {
        Bits expected = reference_cast(from, result.dtype, x.bits[i]);
        if (same(result.dtype, result.bits[i], expected)) continue;
        ADD_FAILURE() << fmt::format("{} {:#x} to {} gave {:#x}, not {:#x}", from, x.bits[i],
                                     result.dtype, result.bits[i], expected);
        break;
      }
    }
  }
}

TEST_P(KernelOperations, MovesKeepEveryBit) {
  for (DType dtype : dtypes()) {
    if (dtype == bool_) continue;
    Column x = samples(dtype);
    std::vector<Column> results = map({x}, [&](const Values& loaded) {
      ir::Builder& builder = loaded[0].builder();
      Value always = builder.local_id() != builder.group_id() + kGroupSize;
      ir::Variable held(builder.integer(dtype, 0));
      builder.if_(always, [&] { held.set(loaded[0]); });
      Value bits = bitcast(loaded[0], unsigned_like(dtype));
      return Values{select(always, loaded[0], 1), held.get(), bits, bitcast(~(~bits), dtype)};
    });
    for (const Column& result : results) EXPECT_TRUE(result.bits == x.bits) << dtype;
  }
}

// Each formula is one that an optimiser would like to simplify. It is run on host floats, and on
// symbolic ones, of which `twin` is `a` by another route.
template <class T>
std::vector<T> tempting_formulas(T a, T b, T c, T twin) {
  return {a * b + c,          c - a * b,         -(a * b) + c,
          (a + b) - b,        (a + b) + c,       a * b + a * c,
          a * b - a * b,      a - twin,          a + -a,
          a * 0.0F,           a + 0.0F,          0.0F - a,
          -(a - b),           (a * 3.0F) * 7.0F, (a + 1e8F) - 1e8F,
          (a * 1.0F) * b + c, ((a + b) - a) - b, (a + b) + (c + a),
          (a + c) - (b + c),  -(a * b),          -(a + b) * c};
}

template <class T>
void check_formulas(const std::vector<Column>& x, const std::vector<Column>& results) {
  DType dtype = x[0].dtype;
  for (std::size_t row = 0; row < x[0].bits.size(); ++row) {
    auto at = [&](std::size_t i) { return static_cast<T>(real_from_bits(dtype, x[i].bits[row])); };
    std::vector<T> expected = tempting_formulas(at(0), at(1), at(2), at(0));
    for (std::size_t i = 0; i < expected.size(); ++i) {
      ASSERT_TRUE(same(dtype, results[i].bits[row], bits_from_real(dtype, expected[i])))
          << fmt::format("{} formula {} of {}, {}, {} gave {}, not {}", dtype, i, at(0), at(1),
                         at(2), real_from_bits(dtype, results[i].bits[row]), expected[i]);
    }
  }
}

TEST_P(KernelOperations, FloatsAreNeitherContractedNorRearranged) {
  const std::vector<double> values = {0.0,  -0.0, 1.1,  -0.3,     0.33,      -1.21,
                                      3e13, 1e-9, 1e30, INFINITY, -INFINITY, NAN};
  for (DType dtype : dtypes()) {
    if (dtype != float32 && dtype != float64) continue;
    std::vector<Column> x(3, {dtype, {}});
    std::size_t n = values.size();
    for (std::size_t i = 0; i < n * n * n; ++i) {
      x[0].bits.push_back(bits_from_real(dtype, values[i % n]));
      x[1].bits.push_back(bits_from_real(dtype, values[i / n % n]));
      x[2].bits.push_back(bits_from_real(dtype, values[i / n / n]));
    }
    std::vector<Column> results = map(x, [](const Values& v) {
      return tempting_formulas(v[0], v[1], v[2], ir::Variable(v[0]).get());
    });
    (dtype == float32 ? check_formulas<float> : check_formulas<double>)(x, results);
  }
}

// With an exact product it is a plain sum, and as tempting.
TEST_P(KernelOperations, ChainsOfFmaKeepTheirRounding) {
  constexpr double kLarge = 0x1p30;
  Column small{float32, {bits_from_real(float32, 1.5)}};
  Column large{float32, {bits_from_real(float32, kLarge)}};
  std::vector<Column> results = map({small, large}, [&](const Values& x) {
    Value one = x[0].builder().real(float32, 1);
    Value two = x[0].builder().real(float32, 2);
    Value held = ir::Variable(one).get();
    return Values{fma(x[1], -1, fma(x[1], one, x[0])), fma(fma(x[0], one, x[1]), one, -x[1]),
                  fma(two, -kLarge, fma(two, kLarge, x[0])),
                  fma(held, -kLarge, fma(held, kLarge, x[0]))};
  });
  for (std::size_t i = 0; i < results.size(); ++i) EXPECT_EQ(results[i].bits[0], 0) << i;
}

TEST_P(KernelOperations, RoundTripsKeepTheirRounding) {
  std::vector<Column> results = map({{int32, {2049, 16777217}}}, [](const Values& x) {
    Value real = cast(x[0], float32);
    return Values{cast(real, int32), cast(cast(cast(real, float16), float32), int32)};
  });
  EXPECT_EQ(results[0].bits, (std::vector<Bits>{2049, 16777216}));
  EXPECT_EQ(results[1].bits, (std::vector<Bits>{2048, highest_bits(int32)}));
}

}  // namespace
}  // namespace plait::test
