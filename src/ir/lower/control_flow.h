// The blocks of a kernel, and where the threads of a workgroup may part ways.
#pragma once

#include <vector>

#include "ir/program.h"

namespace plait::ir {

constexpr bool opens_statement(Kind kind) { return kind == Kind::if_ || kind == Kind::loop; }

constexpr bool is_jump(Kind kind) {
  return kind == Kind::break_ || kind == Kind::continue_ || kind == Kind::return_;
}

/// Facts about each instruction. It proves no more than WGSL's uniformity analysis does, so a
/// browser accepts every barrier that does not diverge here.
struct ControlFlow {
  explicit ControlFlow(const Program& program);

  std::vector<Id> end;         // Of an `if_` or a `loop`.
  std::vector<Id> middle;      // Of an `if_`: its `else_`, or else its `end`.
  std::vector<Id> loop;        // The innermost one around it, or `kNoLoop`.
  std::vector<bool> diverges;  // Whether some threads of a workgroup may run it without the rest.

  static constexpr Id kNoLoop = ~Id{0};
};

}  // namespace plait::ir
