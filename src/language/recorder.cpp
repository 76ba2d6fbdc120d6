// Scopes, variables and facts of a recording.
#include "language/recorder.h"

#include <algorithm>
#include <atomic>

namespace plait::language {
namespace {

using ir::Kind;
using ir::Value;

// Well within what shader compilers take, after lowering has added blocks of its own.
constexpr std::size_t kMaxDepth = 48;

thread_local Recorder* innermost = nullptr;
std::atomic<std::uint64_t> recordings = 0;

}  // namespace

Recorder::Recorder(const std::string& name, std::uint32_t group_size)
    : builder(name, group_size), serial_(++recordings), outer_(std::exchange(innermost, this)) {}

Recorder::~Recorder() { innermost = outer_; }

Recorder& Recorder::current() {
  if (innermost == nullptr) {
    fail<KernelError>(
        "the kernel language works only inside the lambda of a Kernel, a Function, map or reduce");
  }
  return *innermost;
}

Symbols Recorder::symbols(const ir::Values& values) const {
  Symbols all;
  for (Value value : values) all.push_back(symbol(value));
  return all;
}

Value Recorder::value(Symbol symbol) {
  if (symbol.is_variable) return read(slot(symbol));
  check_owns(symbol.recording);
  check_visible(symbol.id);
  return {&builder, symbol.id, builder.program().code[symbol.id].dtype};
}

ir::Values Recorder::values(std::span<const Symbol> symbols) {
  ir::Values all;
  for (Symbol symbol : symbols) all.push_back(value(symbol));
  return all;
}

void Recorder::check_owns(std::uint64_t serial) const {
  if (serial != serial_) {
    refuse("it uses a value or an array of another kernel or function; pass that as a parameter");
  }
}

void Recorder::check_visible(ir::Id id) const {
  if (builder.is_visible(id)) return;
  auto block = std::find_if(ended_.begin(), ended_.end(), [&](const EndedBlock& ended) {
    return id >= ended.first && id < ended.last;
  });
  refuse(
      "a value made in the block at {} is used outside it; declare a Var before the block, and "
      "assign to that",
      ir::to_string(block != ended_.end() ? block->line : SourceLine{}));
}

Symbol Recorder::variable(Value initial) {
  ir::Id id = next_id();
  slots_.push_back({ir::Variable(initial), id, initial, id});
  return {serial_, static_cast<std::uint32_t>(slots_.size() - 1), true};
}

void Recorder::assign(Symbol variable, Value value) {
  Slot& target = slot(variable);
  check_may("assigns to an outer Var", target.declaration);
  target.since = next_id();
  target.latest = value;
  target.variable.set(value);
}

Recorder::Slot& Recorder::slot(Symbol variable) {
  check_owns(variable.recording);
  check_visible(slots_[variable.id].declaration);
  return slots_[variable.id];
}

// Passing on the latest value keeps its range, and leaves most variables unread and so dropped.
Value Recorder::read(Slot& slot) {
  bool may_come_round = std::any_of(open_.begin(), open_.end(), [&](const OpenBlock& block) {
    return block.kind != Block::branch && block.first > slot.since;
  });
  if (may_come_round || !builder.is_visible(slot.since)) {
    slot.since = next_id();
    slot.latest = slot.variable.get();
  }
  return slot.latest;
}

void Recorder::open(Block kind, SourceLine line) {
  if (open_.size() == kMaxDepth) {
    refuse("the block at {} is nested more than {} deep", ir::to_string(line), kMaxDepth);
  }
  open_.push_back({kind, next_id(), line});
  if (kind == Block::loop) builder.emit({.kind = Kind::loop});
}

void Recorder::open_if(Value condition, SourceLine line) {
  open(Block::branch, line);
  builder.emit({.kind = Kind::if_}, {condition});
  learn(condition.id());
}

void Recorder::close() {
  const OpenBlock& block = open_.back();
  ended_.push_back({block.first, next_id(), block.line});
  if (block.kind != Block::sealed) builder.emit({.kind = Kind::end});
  open_.pop_back();
}

void Recorder::check_in_loop(const char* statement, SourceLine line) const {
  auto block = std::find_if(open_.rbegin(), open_.rend(),
                            [](const OpenBlock& open) { return open.kind != Block::branch; });
  if (block == open_.rend() || block->kind != Block::loop) {
    refuse("{} at {} is not inside a for_ or while_", statement, ir::to_string(line));
  }
}

void Recorder::check_may(const char* effect, ir::Id since) const {
  for (const OpenBlock& block : open_) {
    if (block.kind != Block::sealed || block.first <= since) continue;
    refuse("the operator of the collective at {} may only compute its result, but it {}",
           ir::to_string(block.line), effect);
  }
}

void Recorder::learn(ir::Id condition) {
  std::vector<ir::Id> holding = {condition};
  // Bounded, since conditions that share their parts would take exponential time.
  for (std::size_t i = 0; i < holding.size() && i < kMaxDepth; ++i) {
    const ir::Instruction& test = builder.program().code[holding[i]];
    if (test.kind != Kind::compute) continue;
    const auto& x = test.operands;
    if (test.op == ir::Op::less) open_.back().less.emplace_back(x[0], x[1]);
    if (test.op == ir::Op::bit_and) holding.insert(holding.end(), x.begin(), x.end());
  }
}

void Recorder::learn_less(Value a, Value b) { open_.back().less.emplace_back(a.id(), b.id()); }

bool Recorder::proves_within(Value index, Value extent) {
  Range range = ranges.of(index.id());
  if (range.low < 0) return false;
  Range::Bound least_extent = ranges.of(extent.id()).low;
  if (range.high < least_extent) return true;
  for (const OpenBlock& block : open_) {
    for (auto [a, b] : block.less) {
      if (a == index.id() && (b == extent.id() || ranges.of(b).high <= least_extent)) return true;
    }
  }
  return false;
}

ir::Program Recorder::finish(const ir::Values& results) {
  if (!open_.empty()) {
    refuse("an exception left the block at {} unfinished", ir::to_string(open_.back().line));
  }
  return builder.finish(results);
}

}  // namespace plait::language
