// Simplifies integer and boolean operations as they are recorded.
#pragma once

#include <optional>

#include "ir/value.h"

namespace plait::ir {

/// A simpler value equal to `op` of `operands`, if there is one. Index arithmetic relies on this
/// to cost nothing where strides are known.
std::optional<Value> fold(Op op, DType dtype, const Values& operands);

}  // namespace plait::ir
