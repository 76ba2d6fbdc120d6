// Where each function leaves its first polynomial, as fit_coefficients.py has it.
#pragma once

namespace plait::ir::maths {

inline constexpr double kSinhSeriesEnd = 1;
inline constexpr double kTanhSeriesEnd = 0.625;
inline constexpr double kErfSeriesEnd = 1;

}  // namespace plait::ir::maths
