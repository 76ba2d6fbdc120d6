// Runs the lowering passes in order.
#include "ir/lower/lower.h"

#include <algorithm>
#include <utility>

#include "core/fail.h"
#include "ir/lower/limits.h"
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

// lavapipe's compiler nests all that follows a `return` or a `continue` in a branch, and computes
// nonsense more than 80 levels down.
bool may_nest_too_deep(const Program& program) {
  constexpr std::int64_t kSafeDepth = 70;
  auto jumps = std::count_if(program.code.begin(), program.code.end(), [](const Instruction& it) {
    return it.kind == Kind::return_ || it.kind == Kind::continue_;
  });
  std::int64_t depth = deepest_nesting(program);
  return depth <= kSafeDepth && depth + jumps > kSafeDepth;  // Deeper ones are refused anyway.
}

Program lower_to_words(const Program& kernel, const Target& target, bool pads_shared_arrays) {
  Program program = lower_storage(kernel, target, pads_shared_arrays);
  program = lower_division(lower_narrow_integers(lower_floats(program, target)), target);
  if (!target.has_64_bit_types) program = lower_to_pairs(program);
  program = lower_integers(program, target);
  if (target.nests_jumps && may_nest_too_deep(program)) return mask_all_jumps(program);
  return converge_at_barriers(std::move(program));
}

}  // namespace

Program lower(const Program& kernel, const Target& target) {
  Program program = remove_unreachable(kernel);
  check_support(program, target);
  program = lower_subgroups(lower_maths(program, target.has_exact_fma), target);
  Program padded = lower_to_words(program, target, true);
  if (array_bytes(padded, Space::shared, kArrayAlignment) <= target.shared_bytes) return padded;
  return lower_to_words(program, target, false);
}

}  // namespace plait::ir
