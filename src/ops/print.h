// The spelling of an array that Python's `repr` gives. `to_string` is the public one.
#pragma once

#include <string>

#include "plait/array.h"

namespace plait::ops {

/// As NumPy's, but always with the dtype and device: `Array([1, 2], dtype=int64, device='cpu')`.
std::string to_repr(const Array& x);

}  // namespace plait::ops
