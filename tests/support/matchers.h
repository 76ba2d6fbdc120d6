// Matchers for arrays and errors. Those on values read the array back in row-major order.
#pragma once

#include <gmock/gmock.h>

#include <functional>
#include <initializer_list>
#include <string>
#include <vector>

#include "plait/plait.h"

namespace plait::test {

/// Expected values. A long double holds an element of any dtype exactly.
class Values : public std::vector<long double> {
 public:
  using vector::vector;
  template <Element T>
  Values(const std::vector<T>& values) : vector(values.begin(), values.end()) {}
};

/// The elements of `x`, exactly.
Values values_of(const Array& x);

/// A value may be off by `absolute + relative * |expected|`.
struct Tolerance {
  double relative = 1e-6;
  double absolute = 0;
};

using ArrayMatcher = testing::Matcher<const Array&>;

/// Exactly these values. NaN matches NaN, and the sign of zero does not count. Write float32
/// values as `float` literals, since 0.1 is not 0.1f.
ArrayMatcher HasValues(Values expected);

/// These values within a tolerance. NaN and infinities must match exactly.
ArrayMatcher HasValuesNear(Values expected, Tolerance tolerance = {});

ArrayMatcher HasShape(const Shape& shape);
ArrayMatcher HasDType(DType dtype);

/// This dtype, this shape and exactly these values.
ArrayMatcher IsArray(DType dtype, const Shape& shape, Values expected);

using Action = std::function<void()>;
using ErrorTest = bool (*)(const Error&);

/// Whether `action` throws an error that passes `is_expected` and whose message has every part.
testing::AssertionResult fails(const Action& action, ErrorTest is_expected,
                               std::initializer_list<std::string_view> parts);

template <class E>
bool is_error(const Error& error) {
  return dynamic_cast<const E*>(&error) != nullptr;
}

}  // namespace plait::test

/// `EXPECT_ERROR(sum(x, 5), ValueError, "sum:", "axis 5")`: the expression throws that type of
/// error, with each of the texts in its message.
#define EXPECT_ERROR(expression, Type, ...)                                                    \
  EXPECT_TRUE(::plait::test::fails([&] { (void)(expression); }, ::plait::test::is_error<Type>, \
                                   {__VA_ARGS__}))
