// Whole-program housekeeping: dead code, digests and costs.
#include "ir/program.h"

namespace plait::ir {
namespace {

bool has_effect(Kind kind) {
  switch (kind) {
    case Kind::constant:
    case Kind::parameter:
    case Kind::local_id:
    case Kind::group_id:
    case Kind::compute:
    case Kind::load:
    case Kind::extract:
    case Kind::variable:
    case Kind::get:
    case Kind::shuffle: return false;
    default: return true;
  }
}

void remove_dead_code(Program& program) {
  std::vector<Instruction>& code = program.code;
  std::vector<bool> live(code.size());
  for (Id result : program.results) live[result] = true;
  for (std::size_t i = code.size(); i-- > 0;) {
    if (!live[i] && !has_effect(code[i].kind)) continue;
    live[i] = true;
    for (Id operand : code[i].operands) live[operand] = true;
  }
  std::vector<Id> moved(code.size());
  Id kept = 0;
  for (std::size_t i = 0; i < code.size(); ++i) {
    if (!live[i]) continue;
    for (Id& operand : code[i].operands) operand = moved[operand];
    moved[i] = kept;
    code[kept++] = code[i];
  }
  code.erase(code.begin() + kept, code.end());
  for (Id& result : program.results) result = moved[result];
}

}  // namespace

void finalize(Program& program) {
  remove_dead_code(program);
  KeyWriter key;
  key.add_list(program.name);
  key.add_list(program.parameters);
  key.add_list(program.results);
  key.add(program.group_size, program.storage.size());
  for (const Storage& storage : program.storage) {
    key.add(storage.space, storage.dtype, storage.length);
  }
  for (const Instruction& i : program.code) {
    key.add(i.kind, i.dtype, i.op, i.atomic, i.width, i.immediate);
    key.add_list(i.operands);
  }
  program.digest = key.digest();
}

int cost(const Program& program) {
  int total = 0;
  for (const Instruction& instruction : program.code) {
    if (instruction.kind == Kind::compute) total += info(instruction.op).cost;
  }
  return total;
}

}  // namespace plait::ir
