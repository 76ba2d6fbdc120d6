// Measures a function's worst error over a dtype's whole range, against the host's long double.
#pragma once

#include <string>

#include "plait/plait.h"

namespace plait::test {

/// A function on the device, and its reference. Those of one argument ignore the second.
struct MathsFunction {
  Array (*compute)(const Array&, const Array&);
  long double (*reference)(long double, long double);
};

struct WorstError {
  /// Infinite for a wrong special value or a wrong sign, that of zero included.
  double ulp = 0;
  /// The arguments, the result and the true value.
  std::string where;
};

/// Runs `function` on the default device, on every pair of special values and on `count` seeded
/// ones. If `may_flush`, any denormal argument or result may count as zero.
WorstError sweep(const MathsFunction& function, DType dtype, int count, bool may_flush);

}  // namespace plait::test
