// The generator favours small constants, under which ids stay linear and branches often agree.
#include "cpu/random_programs.h"

#include <random>
#include <stdexcept>

#include "ir/reference.h"

namespace plait::test {
namespace {

using ir::Kind;
using ir::Op;
using ir::Value;

class Generator {
 public:
  Generator(ir::Builder& builder, const ir::Values& inputs, bool is_kernel, unsigned seed)
      : b_(builder), random_(seed), values_(inputs), is_kernel_(is_kernel) {}

  Value run() {
    if (is_kernel_) {
      array_ = b_.declare({ir::Space::local, int32, kArrayLength});
      for (int i = 0; i < kArrayLength; ++i)
        b_.store(array_, b_.integer(int32, i), b_.integer(int32, i));
    }
    variables_.emplace_back(b_.integer(int64, 0));
    block(0, false);
    return variables_[0].get();
  }

 private:
  static constexpr int kArrayLength = 4;
  static constexpr int kMaxDepth = 4;

  std::size_t below(std::size_t count) { return random_() % count; }
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

  Value any_value() {
    return below(4) == 0 ? variables_[below(variables_.size())].get()
                         : values_[below(values_.size())];
  }

  Value operand(DType dtype) {
    if (below(2) == 0) return cast(any_value(), dtype);
    return b_.integer(dtype, one_of<std::int64_t>({-5, -1, 0, 1, 2, 3, 4, 7, 8, 15, 16, 40, 255,
                                                   INT32_MAX, INT64_MAX >> 3, INT64_MIN}));
  }

  Value condition() {
    Value x = any_value();
    if (below(3) == 0) x = x & 3;
    Op op = one_of({Op::less, Op::less_equal, Op::equal, Op::not_equal});
    Value y = operand(x.dtype());
    Value holds = below(2) == 0 ? ir::apply(op, {x, y}) : ir::apply(op, {y, x});
    if (below(6) == 0) return !holds;
    if (below(4) != 0) return holds;
    op = one_of({Op::bit_and, Op::bit_or, Op::bit_xor});
    return ir::apply(op, {holds, condition()});
  }

  Value expression() {
    Value x = any_value();
    if (below(5) == 0) x = cast(x, one_of({int8, uint8, int16, int32, uint32, int64, uint64}));
    Value y = operand(x.dtype());
    if (below(4) == 0) std::swap(x, y);
    if (below(8) == 0) return select(condition(), x, y);
    if (below(10) == 0) return ir::apply(one_of({Op::negative, Op::abs, Op::bit_not}), {x});
    return ir::apply(
        one_of({Op::add, Op::add, Op::subtract, Op::multiply, Op::divide, Op::fmod, Op::minimum,
                Op::maximum, Op::bit_and, Op::bit_or, Op::shift_left, Op::shift_right}),
        {x, y});
  }

  void note(Value x) { variables_[0].set(variables_[0].get() * 31 + cast(x, int64)); }

  void loop(int depth) {
    Value trips = below(2) == 0 ? b_.integer(int32, 3) : cast(any_value() & 3, int32);
    ir::Variable counter(b_.integer(int32, 0));
    b_.loop([&] {
      Value i = counter.get();
      b_.break_if(i >= trips);
      counter.set(i + 1);
      values_.push_back(i);
      block(depth + 1, true);
      values_.pop_back();
    });
    if (below(2) == 0) note(counter.get());
  }

  void statement(int depth, bool in_loop) {
    auto inner = [&] { block(depth + 1, in_loop); };
    switch (below(depth < kMaxDepth ? 9 : 6)) {
      case 0: variables_.emplace_back(expression()); break;
      case 1: {
        const ir::Variable variable = variables_[below(variables_.size())];
        variable.set(cast(expression(), variable.get().dtype()));
        break;
      }
      case 2:
        if (!is_kernel_) break;
        values_.push_back(b_.load(array_, int32, any_value() & (kArrayLength - 1)));
        note(values_.back());
        if (Value index = any_value() & (kArrayLength - 1); below(2) == 0)
          b_.store(array_, index, cast(any_value(), int32));
        break;
      case 3: values_.push_back(any_value()); break;
      case 4:
      case 5:
        values_.push_back(expression());
        note(values_.back());
        break;
      case 6: b_.if_(condition(), inner); break;
      case 7: b_.if_(condition(), inner, inner); break;
      default: loop(depth);
    }
  }

  void block(int depth, bool in_loop) {
    ir::Values outer_values = values_;
    std::vector<ir::Variable> outer_variables = variables_;
    for (std::size_t count = depth == 0 ? 16 : 1 + below(5); count > 0; --count)
      statement(depth, in_loop);
    if (in_loop && below(3) == 0) b_.emit({.kind = one_of({Kind::break_, Kind::continue_})});
    if (is_kernel_ && depth > 0 && below(30) == 0)
      b_.if_(condition(), [&] { b_.emit({.kind = Kind::return_}); });
    values_ = outer_values;
    variables_ = outer_variables;
  }

  ir::Builder& b_;
  std::mt19937 random_;
  ir::Values values_;
  std::vector<ir::Variable> variables_;
  bool is_kernel_;
  ir::StorageId array_{};
};

// The `else_` or `end` of the block that instruction `at` opens.
std::size_t end_of_block(const ir::Program& program, std::size_t at) {
  for (int depth = 0;;) {
    Kind kind = program.code[++at].kind;
    if (depth == 0 && (kind == Kind::else_ || kind == Kind::end)) return at;
    depth += kind == Kind::if_ || kind == Kind::loop ? 1 : kind == Kind::end ? -1 : 0;
  }
}

}  // namespace

Value record_random_code(ir::Builder& builder, const ir::Values& inputs, bool is_kernel,
                         unsigned seed) {
  return Generator(builder, inputs, is_kernel, seed).run();
}

std::vector<Bits> run_one_thread(const ir::Program& program, const Thread& thread) {
  std::vector<Bits> values(program.code.size());
  std::vector<std::size_t> open;
  for (std::size_t at = 0; at < program.code.size(); ++at) {
    const ir::Instruction& i = program.code[at];
    auto in = [&](std::size_t operand) { return values[i.operands[operand]]; };
    switch (i.kind) {
      case Kind::constant: values[at] = i.immediate; break;
      case Kind::parameter: values[at] = thread.parameters[i.immediate]; break;
      case Kind::local_id: values[at] = thread.local; break;
      case Kind::group_id: values[at] = thread.group; break;
      case Kind::compute: {
        DType from = program.code[i.operands.back()].dtype;
        values[at] = i.op == Op::select ? in(in(0) != 0 ? 1 : 2)
                     : i.op == Op::cast ? reference_cast(from, i.dtype, in(0))
                                        : reference(i.op, from, in(0), in(i.operands.size() - 1));
        break;
      }
      case Kind::load: values[at] = thread.storage->at(i.immediate).at(in(0)); break;
      case Kind::store: thread.storage->at(i.immediate).at(in(0)) = in(1); break;
      case Kind::variable:
      case Kind::get: values[at] = in(0); break;
      case Kind::set: values[i.operands[0]] = in(1); break;
      case Kind::if_:
        open.push_back(at);
        if (in(0) != 0) break;
        at = end_of_block(program, at);
        if (program.code[at].kind == Kind::end) open.pop_back();
        break;
      case Kind::else_: at = end_of_block(program, at) - 1; break;
      case Kind::loop: open.push_back(at); break;
      case Kind::break_:
      case Kind::continue_:
        while (program.code[open.back()].kind != Kind::loop) open.pop_back();
        at = open.back();
        if (i.kind == Kind::continue_) break;
        at = end_of_block(program, at);
        open.pop_back();
        break;
      case Kind::end:
        if (program.code[open.back()].kind == Kind::loop) {
          at = open.back();
        } else {
          open.pop_back();
        }
        break;
      case Kind::return_: return {};
      default: throw std::logic_error("no reference");
    }
  }
  std::vector<Bits> results;
  for (ir::Id result : program.results) results.push_back(values[result]);
  return results;
}

}  // namespace plait::test
