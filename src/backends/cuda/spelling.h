// How CUDA C++ spells the types and scalar operations of the IR.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "ir/program.h"

namespace plait::cuda {

/// Declares the names that the spellings below use. It includes no header.
extern const std::string_view kPrelude;

/// A half is held as its bits.
std::string_view type_name(DType dtype);

std::string spell_constant(DType dtype, Bits bits);

/// `op` of the variables `operands`, the last of which has dtype `from`. The expression converts
/// implicitly to the type of `to`.
std::string spell_operation(ir::Op op, DType from, DType to, std::span<const std::string> operands);

/// `operands` are those of the instruction, after its index. Local memory needs and takes no
/// atomics.
std::string spell_atomic(ir::AtomicOp op, DType dtype, ir::Space space, const std::string& pointer,
                         std::span<const std::string> operands);

}  // namespace plait::cuda
