// Converts elements on the host, exactly as a kernel's cast does.
#pragma once

#include <cstddef>

#include "core/bits.h"
#include "plait/scalar.h"

namespace plait::ops {

Bits convert(Bits bits, DType from, DType to);

/// Element `i` of a host array, which need not be aligned.
Bits element_at(const void* elements, DType dtype, std::size_t i);

void convert(const void* source, DType from, void* destination, DType to, std::size_t count);

/// `scalar` as an element of `dtype`. Throws ValueError if that is an integer type that cannot
/// hold it, after truncation.
Bits scalar_bits(const char* function, const Scalar& scalar, DType dtype);

}  // namespace plait::ops
