// The maths functions that the CPU computes without SLEEF.
#pragma once

#include "backends/cpu/loops/loops.h"

namespace plait::cpu {

/// Null for any other operation.
MapLoop polynomial_loop(ir::Op op, DType operands);

}  // namespace plait::cpu
