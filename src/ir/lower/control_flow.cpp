// Matches the ends of blocks, finds divergent code, and removes code that no thread gets to.
#include "ir/lower/control_flow.h"

#include <algorithm>

#include "ir/lower/passes.h"

namespace plait::ir {
namespace {

void match_blocks(const Program& program, ControlFlow& flow) {
  std::vector<Id> open;
  Id loop = ControlFlow::kNoLoop;
  for (Id id = 0; id < program.code.size(); ++id) {
    Kind kind = program.code[id].kind;
    flow.loop[id] = loop;
    if (opens_statement(kind)) open.push_back(id);
    if (kind == Kind::loop) loop = id;
    if (kind == Kind::else_) flow.middle[open.back()] = id;
    if (kind != Kind::end) continue;
    Id start = open.back();
    open.pop_back();
    flow.end[start] = id;
    if (flow.middle[start] == 0) flow.middle[start] = id;
    loop = flow.loop[start];
  }
}

bool differs_by_itself(const Program& program, const Instruction& instruction) {
  switch (instruction.kind) {
    case Kind::local_id:
    case Kind::atomic:
    case Kind::shuffle:
    case Kind::ballot: return true;
    case Kind::load: return program.storage[instruction.immediate].space != Space::input;
    default: return false;
  }
}

// One pass over the code. `varies` marks the values and variables that may differ among threads,
// and the branches and loops that they may take differently. Returns whether it learned something
// about earlier code.
bool spread_divergence(const Program& program, ControlFlow& flow, std::vector<bool>& varies) {
  bool learned = false;
  auto mark = [&](Id earlier) {
    learned = learned || !varies[earlier];
    varies[earlier] = true;
  };
  Id apart_until = 0;
  for (Id id = 0; id < program.code.size(); ++id) {
    const Instruction& instruction = program.code[id];
    Kind kind = instruction.kind;
    bool diverges = id < apart_until;
    flow.diverges[id] = diverges;
    if (differs_by_itself(program, instruction)) varies[id] = true;
    for (Id operand : instruction.operands) varies[id] = varies[id] || varies[operand];

    if (opens_statement(kind) && varies[id]) apart_until = std::max(apart_until, flow.end[id]);
    if (kind == Kind::set && (diverges || varies[id])) mark(instruction.operands[0]);
    if (!diverges || !is_jump(kind)) continue;
    if (kind != Kind::return_) {
      mark(flow.loop[id]);
      continue;
    }
    apart_until = static_cast<Id>(program.code.size());
    for (Id loop = flow.loop[id]; loop != ControlFlow::kNoLoop; loop = flow.loop[loop]) mark(loop);
  }
  return learned;
}

}  // namespace

ControlFlow::ControlFlow(const Program& program)
    : end(program.code.size()),
      middle(program.code.size()),
      loop(program.code.size()),
      diverges(program.code.size()) {
  match_blocks(program, *this);
  std::vector<bool> varies(program.code.size());
  while (spread_divergence(program, *this, varies)) {
  }
}

Program remove_unreachable(const Program& program) {
  int skipped_blocks = 0;  // The one that jumped, and those that are open within it.
  return rewrite(program, [&](Builder&, const Instruction& instruction, const Values&) {
    Kind kind = instruction.kind;
    if (skipped_blocks > 0 && opens_statement(kind)) ++skipped_blocks;
    bool closes = kind == Kind::end || (kind == Kind::else_ && skipped_blocks == 1);
    if (skipped_blocks > 0 && closes) --skipped_blocks;
    if (skipped_blocks > 0 || kind == Kind::in_range) return std::optional(Value());
    if (is_jump(kind)) skipped_blocks = 1;
    return std::optional<Value>();
  });
}

}  // namespace plait::ir
