// Chooses the replacement for each operation.
#include "ir/maths/maths.h"

namespace plait::ir {

Program lower_maths(const Program& program) { return program; }

}  // namespace plait::ir
