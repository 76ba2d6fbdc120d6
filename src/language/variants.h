// Matches the arguments of a call to the types that a user's lambda takes.
#pragma once

#include <span>
#include <string>

#include "plait/kernel/launch.h"

namespace plait::language {

/// Whether a scalar is of no higher kind (bool, integer or real) than `dtype`.
bool takes_scalar(DType dtype, const Scalar& scalar);

/// "a bool", "an integer" or "a real number".
const char* kind_of(const Scalar& scalar);

/// The array that an argument reads or writes, or null.
const Array* array_of(const detail::Argument& argument);

/// The first variant that the arguments fit. Throws TypeError, in the name of `kernel`, if none
/// does.
const detail::Variant& choose_variant(const std::string& kernel,
                                      std::span<const detail::Variant> variants,
                                      std::span<const detail::Argument> arguments);

}  // namespace plait::language
