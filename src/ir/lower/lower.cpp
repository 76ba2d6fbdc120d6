// Runs the lowering passes in order.
#include "ir/lower/lower.h"

#include "core/fail.h"
#include "ir/lower/passes.h"
#include "ir/maths/maths.h"

namespace plait::ir {
namespace {

void check_support(const Program& kernel, const Target& target) {
  if (target.has_64_bit_types) return;
  for (const Instruction& instruction : kernel.code) {
    if (instruction.dtype == float64) {
      fail<TypeError>("{} uses float64, which this device lacks", kernel.name);
    }
    if (instruction.kind == Kind::atomic && instruction.atomic != AtomicOp::add &&
        itemsize(instruction.dtype) == 8) {
      fail<TypeError>("{} uses an atomic operation on {} other than add, which this device lacks",
                      kernel.name, instruction.dtype);
    }
  }
}

}  // namespace

Program lower(const Program& kernel, const Target& target) {
  check_support(kernel, target);
  Program program = lower_storage(lower_maths(kernel), target);
  program = lower_division(lower_narrow_integers(lower_floats(program)), target);
  if (!target.has_64_bit_types) program = lower_to_pairs(program);
  return lower_integers(program, target);
}

}  // namespace plait::ir
