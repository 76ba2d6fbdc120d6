// Compares arrays and errors with what a test expects.
#include "support/matchers.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <iomanip>
#include <limits>
#include <optional>
#include <ostream>
#include <utility>

namespace plait::test {
namespace {

static_assert(std::numeric_limits<long double>::digits >= 64);

constexpr std::size_t kValuesShown = 12;
constexpr int kDigitsShown = 20;

bool is_close(long double actual, long double expected, Tolerance tolerance) {
  if (std::isnan(expected)) return std::isnan(actual);
  if (std::isinf(expected)) return actual == expected;
  return std::abs(actual - expected) <=
         tolerance.absolute + tolerance.relative * std::abs(expected);
}

// Checks whichever of its members are present.
struct Expectation {
  using is_gtest_matcher = void;

  std::optional<DType> dtype = {};
  std::optional<Shape> shape = {};
  std::optional<Values> values = {};
  Tolerance tolerance = {.relative = 0};

  bool MatchAndExplain(const Array& x, testing::MatchResultListener* why) const {
    if ((dtype && x.dtype() != *dtype) || (shape && x.shape() != *shape) ||
        (values && std::cmp_not_equal(x.size(), values->size()))) {
      *why << "which is " << x.dtype() << " of shape " << x.shape();
      return false;
    }
    if (!values) return true;
    Values actual = values_of(x);
    for (std::size_t i = 0; i < actual.size(); ++i) {
      if (is_close(actual[i], (*values)[i], tolerance)) continue;
      *why << std::setprecision(kDigitsShown) << "whose element " << i << " is " << actual[i]
           << ", not " << (*values)[i];
      return false;
    }
    return true;
  }

  void DescribeTo(std::ostream* out) const {
    *out << "is an array";
    if (dtype) *out << " of " << *dtype;
    if (shape) *out << " of shape " << *shape;
    if (!values) return;
    *out << " with the " << values->size() << " values";
    for (std::size_t i = 0; i < std::min(values->size(), kValuesShown); ++i) {
      *out << ' ' << (*values)[i];
    }
    if (values->size() > kValuesShown) *out << " ...";
  }

  void DescribeNegationTo(std::ostream* out) const {
    *out << "fails: ";
    DescribeTo(out);
  }
};

}  // namespace

Values values_of(const Array& x) {
  if (x.dtype() == int64) return x.to_vector<std::int64_t>();
  if (x.dtype() == uint64) return x.to_vector<std::uint64_t>();
  return x.to_vector<double>();
}

ArrayMatcher HasValues(Values expected) { return Expectation{.values = std::move(expected)}; }

ArrayMatcher HasValuesNear(Values expected, Tolerance tolerance) {
  return Expectation{.values = std::move(expected), .tolerance = tolerance};
}

ArrayMatcher HasShape(const Shape& shape) { return Expectation{.shape = shape}; }

ArrayMatcher HasDType(DType dtype) { return Expectation{.dtype = dtype}; }

ArrayMatcher IsArray(DType dtype, const Shape& shape, Values expected) {
  return Expectation{.dtype = dtype, .shape = shape, .values = std::move(expected)};
}

testing::AssertionResult fails(const Action& action, ErrorTest is_expected,
                               std::initializer_list<std::string_view> parts) {
  try {
    action();
  } catch (const Error& error) {
    std::string_view message = error.what();
    if (!is_expected(error)) {
      return testing::AssertionFailure() << "another type of error says: " << message;
    }
    for (std::string_view part : parts) {
      if (message.find(part) == std::string_view::npos) {
        return testing::AssertionFailure() << '"' << part << "\" is not in: " << message;
      }
    }
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace plait::test
