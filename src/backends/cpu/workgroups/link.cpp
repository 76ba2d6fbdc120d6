// Finishes a routine: shares its registers, and resolves its jumps.
#include <algorithm>
#include <numeric>
#include <utility>

#include "backends/cpu/workgroups/routine.h"

namespace plait::cpu::workgroups {
namespace {

using Code = std::vector<Instruction>;

int size_of(const Code& code) { return static_cast<int>(code.size()); }

void resolve_jumps(Routine& routine) {
  Code& code = routine.code;
  std::vector<int> ends;  // Of the blocks that are open, going backwards.
  for (int at = size_of(code) - 1; at >= 0; --at) {
    Instruction& instruction = code[at];
    Opcode opcode = instruction.opcode;
    if (opcode == Opcode::stop && !ends.empty()) routine.body = at + 1;
    if (!ends.empty()) instruction.exit = ends.back();
    if (opens_block(opcode)) {
      instruction.target = ends.back();
      ends.pop_back();
    }
    if (opcode == Opcode::loop) code[instruction.target].target = at;
    if (closes_block(opcode)) ends.push_back(at);
  }
}

// For each register, the last instruction during which it must keep its value.
std::vector<int> find_last_uses(const Routine& routine) {
  const Code& code = routine.code;
  std::vector<int> first(routine.registers, kUnused);
  std::vector<int> last = first;
  std::vector<std::pair<int, int>> loops;  // Where each open one starts and ends.
  for (int at = 0; at < size_of(code); ++at) {
    const Instruction& instruction = code[at];
    if (at == routine.body) loops.emplace_back(at - 1, size_of(code));
    if (instruction.opcode == Opcode::loop) loops.emplace_back(at, instruction.target);
    if (instruction.opcode == Opcode::repeat) loops.pop_back();
    for (int reg : {instruction.out, instruction.in[0], instruction.in[1], instruction.in[2]}) {
      if (reg == kUnused) continue;
      if (first[reg] == kUnused) first[reg] = at;
      // What comes from outside a loop must last through all its trips.
      auto outermost = std::find_if(loops.begin(), loops.end(),
                                    [&](const auto& loop) { return loop.first >= first[reg]; });
      last[reg] = std::max(last[reg], outermost == loops.end() ? at : outermost->second);
    }
  }
  return last;
}

// Besides saving the copy, this leaves a variable as the only owner of its lanes, which a masked
// write can then change in place.
void drop_copies(Routine& routine) {
  Code& code = routine.code;
  std::vector<int> last = find_last_uses(routine);
  std::vector<std::vector<int>> sets(routine.registers);
  for (int at = 0; at < size_of(code); ++at) {
    if (code[at].opcode == Opcode::set) sets[code[at].out].push_back(at);
  }
  std::vector<int> source(routine.registers);
  std::iota(source.begin(), source.end(), 0);
  Code kept;
  for (int at = 0; at < size_of(code); ++at) {
    Instruction instruction = code[at];
    for (int& reg : instruction.in) {
      if (reg != kUnused) reg = source[reg];
    }
    if (instruction.opcode == Opcode::copy && sets[instruction.out].empty()) {
      const std::vector<int>& changes = sets[instruction.in[0]];
      auto next = std::upper_bound(changes.begin(), changes.end(), at);
      if (next == changes.end() || *next > last[instruction.out]) {
        source[instruction.out] = instruction.in[0];
        continue;
      }
    }
    kept.push_back(instruction);
  }
  code = std::move(kept);
}

// An instruction's result never takes the register of one of its inputs.
void share_registers(Routine& routine) {
  std::vector<int> last = find_last_uses(routine);
  std::vector<std::vector<int>> freed(routine.code.size() + 1);  // After each instruction.
  std::vector<int> shared(routine.registers, kUnused);
  std::vector<int> vacant;
  routine.registers = 0;
  for (int at = 0; at < size_of(routine.code); ++at) {
    Instruction& instruction = routine.code[at];
    for (int& reg : instruction.in) {
      if (reg != kUnused) reg = shared[reg];
    }
    if (int out = instruction.out; out != kUnused) {
      if (shared[out] == kUnused) {
        if (vacant.empty()) vacant.push_back(routine.registers++);
        shared[out] = vacant.back();
        vacant.pop_back();
        freed[last[out]].push_back(shared[out]);
      }
      instruction.out = shared[out];
    }
    vacant.insert(vacant.end(), freed[at].begin(), freed[at].end());
  }
}

}  // namespace

void link(Routine& routine) {
  resolve_jumps(routine);
  drop_copies(routine);
  resolve_jumps(routine);
  share_registers(routine);
}

}  // namespace plait::cpu::workgroups
