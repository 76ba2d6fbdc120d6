// Prints a tile program, for `explain`.
#include <string_view>

#include "backends/cpu/code.h"
#include "core/fail.h"

namespace plait::cpu {
namespace {

std::string_view name_of(const Instruction& instruction) {
  switch (instruction.opcode) {
    case Opcode::constant: return "constant";
    case Opcode::scalar: return "scalar";
    case Opcode::origin: return "origin";
    case Opcode::ramp: return "ramp";
    case Opcode::apply: return ir::info(instruction.op).name;
    case Opcode::expand: return "expand";
    case Opcode::load: return "load";
    case Opcode::store: return "store";
    case Opcode::load_panel: return "load panel";
    case Opcode::store_panel: return "store panel";
    case Opcode::column: return "column of";
    case Opcode::check: return "check";
    case Opcode::when: return "if any";
    case Opcode::repeat: return "while any";
    case Opcode::yield: return "yield";
    default: return "accumulate";
  }
}

class Listing {
 public:
  explicit Listing(const Code& code) : code_(code) {}

  std::string print() {
    text_ = "tile of";
    for (const Dim& dim : code_.tiling)
      text_ += fmt::format(" {} along axis {},", dim.count, dim.axis);
    if (code_.tiling.empty()) text_ += " one element,";
    text_ += fmt::format(" {} bytes of registers\n", code_.scratch_bytes);
    print_nest(code_.rows, 0);
    return text_;
  }

 private:
  void line(int depth, const std::string& text) {
    text_ += std::string(2 * depth, ' ') + text + '\n';
  }

  std::string results(const Tuple& registers) const {
    std::string text;
    for (int reg : registers) {
      const Register& r = code_.registers[reg];
      text += fmt::format("r{}: {}", reg, r.dtype);
      text += r.dims == 0 ? " " : fmt::format("[{}] ", code_.lanes(r.dims));
    }
    return text + "= ";
  }

  void print_loop(const Loop& loop, int depth) {
    line(depth, fmt::format("for 0 to {} by {}", loop.extent, loop.step));
    print_block(loop.body, depth + 1);
  }

  void print_nest(const Nest& nest, int depth) {
    print_block(nest.head, depth);
    for (int loop : nest.loops) print_loop(code_.loops[loop], depth++);
  }

  void print_block(int block, int depth) {
    for (const Instruction& instruction : code_.blocks[block]) {
      if (instruction.opcode == Opcode::loop) {
        print_loop(code_.loops[instruction.item], depth);
      } else if (instruction.opcode == Opcode::pass) {
        line(depth, "along the line");
        print_nest(code_.passes[instruction.item].nest, depth + 1);
        if (int tail = code_.passes[instruction.item].tail; tail != kNone)
          print_block(tail, depth + 1);
      } else {
        line(depth, spell(instruction));
        if (instruction.opcode == Opcode::when || instruction.opcode == Opcode::repeat) {
          print_block(instruction.item, depth + 1);
        }
      }
    }
  }

  std::string spell(const Instruction& instruction) const {
    const Fold* fold =
        instruction.opcode == Opcode::accumulate ? &code_.folds[instruction.item] : nullptr;
    std::string text = fold != nullptr ? results(fold->results) : "";
    if (instruction.out != kNone) text = results({instruction.out});
    text += name_of(instruction);
    for (int reg : fold != nullptr
                       ? fold->operands
                       : Tuple{instruction.in[0], instruction.in[1], instruction.in[2]}) {
      if (reg != kNone) text += fmt::format(" r{}", reg);
    }
    if (instruction.opcode == Opcode::constant) text += fmt::format(" {:#x}", instruction.bits);
    if (instruction.opcode == Opcode::scalar) text += fmt::format(" {}", instruction.item);
    if (instruction.access != kNone && code_.accesses[instruction.access].buffer != kNone) {
      const Access& access = code_.accesses[instruction.access];
      text += fmt::format(" {} buffer {}{}", instruction.in[0] == kNone ? "from" : "to",
                          access.buffer, access.dense ? ", in place" : "");
    }
    if (instruction.opcode == Opcode::load && instruction.item != kNone)
      text += fmt::format(" to buffer {}", code_.accesses[instruction.item].buffer);
    return text;
  }

  const Code& code_;
  std::string text_;
};

}  // namespace

std::string to_string(const Code& code) { return Listing(code).print(); }

}  // namespace plait::cpu
