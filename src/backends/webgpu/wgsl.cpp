// The WGSL emitter: one statement for each instruction.
//
// Even constants are named by `let`. WGSL evaluates expressions of literals as it compiles, and
// rejects those that overflow or index out of bounds, also in code that never runs.
#include "backends/webgpu/wgsl.h"

#include <algorithm>
#include <iterator>
#include <stdexcept>

#include "backends/webgpu/device.h"
#include "core/fail.h"

namespace plait::webgpu {
namespace {

using ir::AtomicOp;
using ir::Instruction;
using ir::Kind;
using ir::Op;
using ir::Space;

std::string_view type_name(DType dtype) {
  switch (dtype) {
    case bool_: return "bool";
    case int32: return "i32";
    case uint16:
    case float16:  // As its bits.
    case uint32: return "u32";
    case float32: return "f32";
    case int64: return "i64";
    case uint64: return "u64";
    case float64: return "f64";
    default: fail<std::logic_error>("WGSL has no {}", dtype);
  }
}

std::string literal(DType dtype, Bits bits) {
  switch (dtype) {
    case bool_: return bits != 0 ? "true" : "false";
    case int32: return fmt::format("i32({})", integer_from_bits(dtype, bits));
    case int64: return fmt::format("bitcast<i64>({}lu)", bits);
    case uint64: return fmt::format("{}lu", bits);
    case float32: return fmt::format("{:.9e}f", real_from_bits(dtype, bits));
    case float64: return fmt::format("{:.17e}lf", real_from_bits(dtype, bits));
    default: return fmt::format("{}u", bits);
  }
}

// Fields 0 to 2 are the operands' ids, and field 3 is the result's type.
std::string_view pattern(Op op, DType from, DType dtype) {
  switch (op) {
    case Op::cast:
      if (from == float16) return "unpack2x16float(v{0}).x";
      if (dtype == float16) return "pack2x16float(vec2(v{0}, 0.0))";
      return dtype == uint16 ? "v{0} & 0xffffu" : "{3}(v{0})";
    case Op::bitcast: return "bitcast<{3}>(v{0})";
    case Op::select: return "select(v{2}, v{1}, v{0})";
    case Op::add: return "v{0} + v{1}";
    case Op::subtract: return "v{0} - v{1}";
    case Op::multiply: return "v{0} * v{1}";
    case Op::divide: return "v{0} / v{1}";
    case Op::fmod: return "v{0} % v{1}";
    case Op::minimum: return "min(v{0}, v{1})";
    case Op::maximum: return "max(v{0}, v{1})";
    case Op::equal: return "v{0} == v{1}";
    case Op::not_equal: return "v{0} != v{1}";
    case Op::less: return "v{0} < v{1}";
    case Op::less_equal: return "v{0} <= v{1}";
    case Op::bit_not: return dtype == bool_ ? "!v{0}" : "~v{0}";
    case Op::bit_and: return "v{0} & v{1}";
    case Op::bit_or: return "v{0} | v{1}";
    case Op::bit_xor: return "v{0} ^ v{1}";
    case Op::shift_left: return dtype == uint32 ? "v{0} << v{1}" : "v{0} << u32(v{1})";
    case Op::shift_right: return dtype == uint32 ? "v{0} >> v{1}" : "v{0} >> u32(v{1})";
    case Op::floor: return "floor(v{0})";
    case Op::ceil: return "ceil(v{0})";
    case Op::trunc: return "trunc(v{0})";
    case Op::round: return "round(v{0})";
    case Op::sqrt: return "sqrt(v{0})";
    case Op::fma: return "fma(v{0}, v{1}, v{2})";
    case Op::population_count: return "countOneBits(v{0})";
    case Op::count_leading_zeros: return "countLeadingZeros(v{0})";
    case Op::opaque: return dtype == uint32 ? "v{0} | launch.zero" : "v{0} | {3}(launch.zero)";
    default: fail<std::logic_error>("{} was not lowered for WGSL", ir::info(op).name);
  }
}

std::string_view atomic_name(AtomicOp op) {
  switch (op) {
    case AtomicOp::add:
    case AtomicOp::fetch_add: return "atomicAdd";
    case AtomicOp::minimum: return "atomicMin";
    case AtomicOp::maximum: return "atomicMax";
    case AtomicOp::bit_and: return "atomicAnd";
    case AtomicOp::bit_or: return "atomicOr";
    case AtomicOp::bit_xor: return "atomicXor";
    case AtomicOp::exchange: return "atomicExchange";
    case AtomicOp::compare_exchange: return "atomicCompareExchangeWeak";
    case AtomicOp::load: return "atomicLoad";
    case AtomicOp::store: return "atomicStore";
  }
  return {};
}

// The element type of a storage, as its accesses need it.
struct Element {
  bool is_used = false;
  bool is_atomic = false;
  DType dtype = uint32;
  int lanes = 1;

  std::string name() const {
    if (is_atomic) return fmt::format("atomic<{}>", type_name(dtype));
    if (lanes > 1) return fmt::format("vec{}<{}>", lanes, type_name(dtype));
    return std::string(type_name(dtype));
  }
};

class Emitter {
 public:
  Emitter(const ir::Program& kernel, bool watches_loops)
      : kernel_(kernel), watches_loops_(watches_loops), elements_(kernel.storage.size()) {
    for (const Instruction& access : kernel.code) {
      Kind kind = access.kind;
      if (kind != Kind::load && kind != Kind::store && kind != Kind::atomic) continue;
      Element& element = elements_[access.immediate];
      element = {true, element.is_atomic || kind == Kind::atomic, access.dtype,
                 std::max<int>(element.lanes, access.width)};
    }
  }

  Shader run() && {
    line("// {}", ir::identifier(kernel_.name));
    declare_bindings();
    declare_arrays(Space::shared, "var<workgroup>");
    if (watches_loops_) {
      line("fn run(local_id: u32, group_id: u32) {{");
      ++depth_;
      body();
      --depth_;
      line("}}");
    }
    line("@compute @workgroup_size({})", kernel_.group_size);
    line("fn main(@builtin(local_invocation_index) local_id: u32,");
    line("        @builtin(workgroup_id) place: vec3<u32>,");
    line("        @builtin(num_workgroups) grid: vec3<u32>) {{");
    ++depth_;
    line("let group_id = place.y * grid.x + place.x;");
    line("if group_id >= launch.groups {{ return; }}");
    watches_loops_ ? run_and_probe() : body();
    --depth_;
    line("}}");
    return std::move(shader_);
  }

 private:
  template <class... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    shader_.source.append(2 * depth_, ' ');
    fmt::format_to(std::back_inserter(shader_.source), format, std::forward<Args>(args)...);
    shader_.source += '\n';
  }

  void body() {
    declare_arrays(Space::local, "var");
    for (ir::Id id = 0; id < kernel_.code.size(); ++id) statement(id, kernel_.code[id]);
  }

  // Once a thread's iterations are spent, lavapipe ends each later loop after one turn.
  void run_and_probe() {
    line("run(local_id, group_id);");
    line("var turns = 0u;");
    line("loop {{");
    line("  turns += 1u;");
    line("  if turns == (4u | launch.zero) {{ break; }}");
    line("}}");
    line("if turns != 4u {{ atomicStore(&status, launch.tag); }}");
  }

  void declare_bindings() {
    line("struct Launch {{");
    line("  groups: u32,");
    line("  zero: u32,");
    for (std::size_t i = 0; i < kernel_.parameters.size(); ++i) line("  p{}: u32,", i);
    if (watches_loops_) line("  tag: u32,");
    line("}}");
    line("@group(0) @binding(0) var<uniform> launch: Launch;");
    if (watches_loops_) {
      line("@group(0) @binding({}) var<storage, read_write> status: atomic<u32>;", kStatusBinding);
    }
    std::uint32_t buffer = 0;
    for (std::size_t i = 0; i < kernel_.storage.size(); ++i) {
      Space space = kernel_.storage[i].space;
      if (!is_global(space)) continue;
      if (elements_[i].is_used) {
        shader_.buffers.push_back(buffer);
        shader_.writable.push_back(space == Space::output);
        line("@group(0) @binding({}) var<storage, {}> s{}: array<{}>;", shader_.buffers.size(),
             space == Space::output ? "read_write" : "read", i, elements_[i].name());
      }
      ++buffer;
    }
  }

  void declare_arrays(Space space, std::string_view keyword) {
    for (std::size_t i = 0; i < kernel_.storage.size(); ++i) {
      if (kernel_.storage[i].space != space || !elements_[i].is_used) continue;
      line("{} s{}: array<{}, {}>;", keyword, i, elements_[i].name(),
           ceil_div(kernel_.storage[i].length, elements_[i].lanes));
    }
  }

  // The element, or the lane of one, that an access names.
  std::string reference(const Instruction& access) const {
    int lanes = elements_[access.immediate].lanes;
    ir::Id index = access.operands[0];
    const ir::Storage& storage = kernel_.storage[access.immediate];
    const Instruction& source = kernel_.code[index];
    if (!is_global(storage.space) && source.kind == Kind::constant &&
        source.immediate >= storage.length) {
      // wgpu sees through a `let`, and rejects the index even where it is never used.
      return fmt::format("s{}[v{} | launch.zero]", access.immediate, index);
    }
    if (lanes == 1) return fmt::format("s{}[v{}]", access.immediate, index);
    std::string vector = fmt::format("s{}[v{} >> {}u]", access.immediate, index, lanes / 2);
    return access.width > 1 ? vector : fmt::format("{}[v{} & {}u]", vector, index, lanes - 1);
  }

  std::string expression(const Instruction& instruction) const {
    const auto& x = instruction.operands;
    switch (instruction.kind) {
      case Kind::constant: return literal(instruction.dtype, instruction.immediate);
      case Kind::parameter: return fmt::format("launch.p{}", instruction.immediate);
      case Kind::local_id: return "local_id";
      case Kind::group_id: return "group_id";
      case Kind::compute:
        return fmt::format(
            fmt::runtime(pattern(instruction.op, kernel_.code[x[0]].dtype, instruction.dtype)),
            x[0], x[x.size() / 2], x.back(), type_name(instruction.dtype));
      case Kind::load:
        if (kernel_.storage[instruction.immediate].name == ir::kUniformArray) {
          return fmt::format("workgroupUniformLoad(&{})", reference(instruction));
        }
        if (!elements_[instruction.immediate].is_atomic) return reference(instruction);
        return fmt::format("atomicLoad(&{})", reference(instruction));
      case Kind::extract: return fmt::format("v{}[{}]", x[0], instruction.immediate);
      case Kind::get: return fmt::format("v{}", x[0]);
      case Kind::shuffle: return fmt::format("subgroupShuffle(v{}, v{})", x[0], x[1]);
      case Kind::ballot: return fmt::format("subgroupBallot(v{}).x", x[0]);
      default: fail<std::logic_error>("{} was not lowered for WGSL", kernel_.name);
    }
  }

  void store(const Instruction& access) {
    const Element& element = elements_[access.immediate];
    std::string values = fmt::format("v{}", access.operands[1]);
    for (std::size_t i = 2; i < access.operands.size(); ++i) {
      values += fmt::format(", v{}", access.operands[i]);
    }
    if (element.is_atomic) return line("atomicStore(&{}, {});", reference(access), values);
    if (element.lanes > 1) return line("{} = {}({});", reference(access), element.name(), values);
    line("{} = {};", reference(access), values);
  }

  void atomic(ir::Id id, const Instruction& access) {
    const auto& x = access.operands;
    std::string start = fmt::format("{}(&{}", atomic_name(access.atomic), reference(access));
    if (access.atomic == AtomicOp::load) return line("let v{} = {});", id, start);
    if (access.atomic == AtomicOp::store) return line("{}, v{});", start, x[1]);
    if (access.atomic != AtomicOp::compare_exchange) {
      return line("let v{} = {}, v{});", id, start, x[1]);
    }
    // WGSL's compare-exchange may fail although the values match.
    line("var r{}: {};", id, type_name(access.dtype));
    line("loop {{");
    line("  let attempt = {}, v{}, v{});", start, x[2], x[1]);
    line("  r{} = attempt.old_value;", id);
    line("  if attempt.exchanged | (attempt.old_value != v{}) {{ break; }}", x[2]);
    line("}}");
    line("let v{0} = r{0};", id);
  }

  void statement(ir::Id id, const Instruction& instruction) {
    const auto& x = instruction.operands;
    Kind kind = instruction.kind;
    if (kind == Kind::else_ || kind == Kind::end) --depth_;
    switch (kind) {
      case Kind::store: store(instruction); break;
      case Kind::atomic: atomic(id, instruction); break;
      case Kind::variable: line("var v{} = v{};", id, x[0]); break;
      case Kind::set: line("v{} = v{};", x[0], x[1]); break;
      case Kind::if_: line("if v{} {{", x[0]); break;
      case Kind::else_: line("}} else {{"); break;
      case Kind::loop: line("loop {{"); break;
      case Kind::break_: line("break;"); break;
      case Kind::continue_: line("continue;"); break;
      case Kind::return_: line("return;"); break;
      case Kind::end: line("}}"); break;
      case Kind::barrier:
        if (ir::Fence(instruction.immediate) == ir::Fence::shared_and_global)
          line("storageBarrier();");
        line("workgroupBarrier();");
        break;
      default: line("let v{} = {};", id, expression(instruction));
    }
    if (kind == Kind::if_ || kind == Kind::else_ || kind == Kind::loop) ++depth_;
  }

  const ir::Program& kernel_;
  bool watches_loops_;
  std::vector<Element> elements_;  // For each storage.
  Shader shader_;
  std::size_t depth_ = 0;
};

}  // namespace

Shader emit_wgsl(const ir::Program& kernel, bool watches_loops) {
  return Emitter(kernel, watches_loops).run();
}

}  // namespace plait::webgpu
