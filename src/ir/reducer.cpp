// The library's own reducers, written in the kernel language.
#include "ir/reducer.h"

#include <functional>
#include <string>
#include <tuple>

#include "ir/builder.h"
#include "ir/remembered.h"

namespace plait::ir {
namespace {

using Combiner = std::function<Values(const Values& a, const Values& b)>;

Program record(std::string_view name, const std::vector<DType>& dtypes, const Combiner& combiner) {
  Builder builder{std::string(name)};
  Values a;
  Values b;
  for (DType dtype : dtypes) a.push_back(builder.argument(dtype));
  for (DType dtype : dtypes) b.push_back(builder.argument(dtype));
  return builder.finish(combiner(a, b));
}

Bits identity_of(Op op, DType dtype) {
  switch (op) {
    case Op::multiply: return bits_from_integer(dtype, 1);
    case Op::minimum: return highest_bits(dtype);
    case Op::maximum: return lowest_bits(dtype);
    case Op::bit_and: return bits_from_integer(dtype, -1);
    default: return 0;
  }
}

// Whether `b` is strictly more extreme than `a`.
Value beats(Op op, Value b, Value a) {
  if (!is_floating(a.dtype())) return op == Op::minimum ? b < a : b > a;
  Value holds = op == Op::minimum ? a <= b : a >= b;
  return !(holds | is_nan(a));
}

}  // namespace

void Reducer::add_to(KeyWriter& key) const {
  key.add(combine.digest.low, combine.digest.high, merge.has_value());
  if (merge) key.add(merge->digest.low, merge->digest.high);
  key.add_list(identity);
}

ReducerPtr simple_reducer(Op op, DType dtype) {
  return remembered(std::tuple{op, dtype}, [&] {
    Program combine = record(info(op).name, {dtype}, [&](const Values& a, const Values& b) {
      return Values{apply(op, {a[0], b[0]})};
    });
    return Reducer{{dtype}, {identity_of(op, dtype)}, combine, combine};
  });
}

ReducerPtr arg_reducer(Op op, DType dtype, DType index_dtype) {
  return remembered(std::tuple{op, dtype, index_dtype}, [&] {
    std::vector dtypes = {dtype, index_dtype};
    std::string_view name = op == Op::minimum ? "argmin" : "argmax";
    auto choose = [](Value second, const Values& a, const Values& b) {
      return Values{select(second, b[0], a[0]), select(second, b[1], a[1])};
    };
    // The identity's index survives only if no element beats its value, and then 0 is right.
    return Reducer{dtypes,
                   {identity_of(op, dtype), 0},
                   record(name, dtypes,
                          [&](const Values& a, const Values& b) {
                            return choose(beats(op, b[0], a[0]), a, b);
                          }),
                   record(name, dtypes, [&](const Values& a, const Values& b) {
                     Value earlier_tie = (b[1] < a[1]) & !beats(op, a[0], b[0]);
                     return choose(beats(op, b[0], a[0]) | earlier_tie, a, b);
                   })};
  });
}

ReducerPtr moments_reducer(DType dtype) {
  return remembered(std::tuple{dtype}, [&] {
    std::vector dtypes(3, dtype);
    // The pairwise update of Chan, Golub and LeVeque, which does not cancel.
    Program combine = record("moments", dtypes, [](const Values& a, const Values& b) {
      Value count = a[0] + b[0];
      Value share = b[0] / maximum(count, 1);
      Value delta = b[1] - a[1];
      Value shift = delta * share;
      // In this order an empty side gives 0, even where delta squared would overflow.
      return Values{count, a[1] + shift, (a[2] + b[2]) + (shift * a[0]) * delta};
    });
    return Reducer{dtypes, {0, 0, 0}, combine, combine};
  });
}

}  // namespace plait::ir
