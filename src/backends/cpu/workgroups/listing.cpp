// Prints a routine, as the source of a kernel on the CPU.
#include <string_view>

#include "backends/cpu/workgroups/routine.h"
#include "core/fail.h"

namespace plait::cpu::workgroups {
namespace {

std::string name_of(const Routine& routine, const Instruction& instruction) {
  auto access = [&](std::string_view verb) {
    std::string text =
        fmt::format("{} storage {}", verb, routine.accesses[instruction.item].storage);
    return instruction.immediate == 0 ? text : fmt::format("{} + {}", text, instruction.immediate);
  };
  switch (instruction.opcode) {
    case Opcode::constant: return fmt::format("constant {:#x}", instruction.immediate);
    case Opcode::parameter: return fmt::format("parameter {}", instruction.immediate);
    case Opcode::local_id: return "local id";
    case Opcode::group_id: return "group id";
    case Opcode::place: return "place in batch";
    case Opcode::set: return "set";
    case Opcode::load: return access("load from");
    case Opcode::store: return access("store to");
    case Opcode::atomic: return access("atomic on");
    case Opcode::shuffle: return "shuffle";
    case Opcode::ballot: return "ballot";
    case Opcode::watch: return "check " + ir::to_string(routine.watched[instruction.item].line);
    case Opcode::if_: return "if";
    case Opcode::else_: return "else";
    case Opcode::loop: return "loop";
    case Opcode::leave: return fmt::format("leave {} masks", instruction.levels + 1);
    case Opcode::end:
    case Opcode::repeat:
    case Opcode::stop: return "end";
    default: return std::string(ir::info(instruction.op).name);
  }
}

}  // namespace

std::string to_string(const Routine& routine) {
  std::string text = fmt::format("batch of {} x {} threads, {} registers\nonce\n",
                                 routine.extents[0], routine.group_size(), routine.registers);
  std::size_t depth = 1;
  for (const Instruction& instruction : routine.code) {
    if (&instruction == &routine.code[routine.body]) {
      text += "for each batch\n";
      ++depth;
    }
    Opcode opcode = instruction.opcode;
    if (closes_block(opcode)) --depth;
    text.append(2 * depth, ' ');
    if (instruction.out != kUnused)
      text += fmt::format("r{}: {} = ", instruction.out, instruction.dtype);
    text += name_of(routine, instruction);
    for (int reg : instruction.in) {
      if (reg != kUnused) text += fmt::format(" r{}", reg);
    }
    text += '\n';
    if (opens_block(opcode)) ++depth;
  }
  return text;
}

}  // namespace plait::cpu::workgroups
