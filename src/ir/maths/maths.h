// Accurate maths for targets whose own is not, written in the kernel language.
#pragma once

#include "ir/program.h"

namespace plait::ir {

/// `program` with its float32 and float64 divide, sqrt, fmod and transcendental operations
/// rewritten into simpler ones. Run it once, before any other lowering.
///
/// The only divide and sqrt that remain are float32 estimates, which need no more accuracy than
/// WGSL promises. Every other operation that it emits must have the meaning that the table of
/// operations gives, except that `fma` may round twice and arithmetic may flush denormals. Integers
/// are 32 bits wide, apart from the bits of a float64.
///
/// With `exact_fma`, quotients and roots take fewer steps, and need `fma` to round once.
Program lower_maths(const Program& program, bool exact_fma);

}  // namespace plait::ir
