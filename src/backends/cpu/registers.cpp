// Sizes a tile program's registers, and packs them into scratch space.
#include <algorithm>
#include <limits>
#include <map>
#include <tuple>

#include "backends/cpu/code.h"

namespace plait::cpu {
namespace {

// Finds the span of instructions over which each register is live.
class Liveness {
 public:
  struct Span {
    int first = std::numeric_limits<int>::max();
    int last = kNone;
  };

  explicit Liveness(const Code& code) : code_(code), spans_(code.registers.size()) {
    visit_nest(code.rows);
    // Combiners are called from many places, so they share no room with the rest.
    main_end_ = now_;
    for (const Fold& fold : code.folds) {
      visit_block(fold.in_order.block);
      visit_block(fold.any_order.block);
      for (const Combiner* combiner : {&fold.in_order, &fold.any_order}) {
        for (int reg : combiner->left) spans_[reg] = {};
        for (int reg : combiner->right) spans_[reg] = {};
      }
    }
  }

  const std::vector<Span>& spans() const { return spans_; }
  int main_end() const { return main_end_; }

 private:
  void touch(int reg) {
    if (reg == kNone) return;
    if (int panel = code_.registers[reg].panel; panel != kNone) reg = panel;
    spans_[reg].first = std::min(spans_[reg].first, now_);
    spans_[reg].last = now_;
    touched_.push_back(reg);
  }

  void touch(const Tuple& tuple) {
    for (int reg : tuple) touch(reg);
  }

  // What comes from outside a loop must last through all its trips.
  template <class Body>
  void visit_repeated(const Body& body) {
    int start = ++now_;
    std::size_t mark = touched_.size();
    body();
    for (std::size_t i = mark; i < touched_.size(); ++i) {
      if (Span& span = spans_[touched_[i]]; span.first < start) span.last = now_;
    }
  }

  void visit_loops(const Nest& nest, std::size_t level) {
    if (level == nest.loops.size()) return;
    visit_repeated([&] {
      visit_block(code_.loops[nest.loops[level]].body);
      visit_loops(nest, level + 1);
    });
  }

  void visit_nest(const Nest& nest) {
    visit_block(nest.head);
    visit_loops(nest, 0);
  }

  // What lasts through a whole pass.
  void touch_state(const Pass& pass) {
    visit_block(pass.tail);
    ++now_;
    for (int index : pass.folds) {
      const Fold& fold = code_.folds[index];
      touch(fold.results);
      for (const Tuple& tuple : fold.levels) touch(tuple);
      for (const Tuple& tuple : fold.spare) touch(tuple);
    }
  }

  void visit_block(int block) {
    if (block == kNone) return;
    for (const Instruction& instruction : code_.blocks[block]) {
      ++now_;
      touch(instruction.out);
      for (int reg : instruction.in) touch(reg);
      int item = instruction.item;
      switch (instruction.opcode) {
        case Opcode::when: visit_block(item); break;
        case Opcode::repeat:
          visit_repeated([&] {
            visit_block(item);
            touch(instruction.in[0]);
          });
          break;
        case Opcode::loop: visit_repeated([&] { visit_block(code_.loops[item].body); }); break;
        case Opcode::pass:
          touch_state(code_.passes[item]);
          visit_nest(code_.passes[item].nest);
          touch_state(code_.passes[item]);
          break;
        case Opcode::accumulate: touch(code_.folds[item].operands); break;
        default: break;
      }
    }
  }

  const Code& code_;
  std::vector<Span> spans_;
  std::vector<int> touched_;
  int now_ = 0;
  int main_end_ = 0;
};

}  // namespace

std::int64_t Code::lanes(Dims dims) const {
  if (dims == 0) return kBlock;
  std::int64_t count = 1;
  for (std::size_t dim = 0; dim < tiling.size(); ++dim) {
    if (dims == kCombinerDims || (dims >> dim & 1) != 0) count *= tiling[dim].count;
  }
  return count;
}

std::size_t Code::bytes(int reg) const {
  const Register& r = registers[reg];
  // A fold reads blocks from the middle of a register, so the last may overhang.
  std::int64_t padded = round_up(lanes(r.dims), kBlock) + (r.dims == 0 ? 0 : kBlock);
  return round_up(padded * static_cast<std::int64_t>(itemsize(r.dtype)), kCacheLine);
}

void allocate_registers(Code& code) {
  Liveness liveness(code);
  struct Event {
    int time;
    bool ends;
    int reg;
  };
  std::vector<Event> events;
  for (int reg = 0; reg < static_cast<int>(code.registers.size()); ++reg) {
    Liveness::Span span = liveness.spans()[reg];
    if (span.last == kNone) continue;
    events.push_back({span.first, false, reg});
    events.push_back({span.last, true, reg});
  }
  // An instruction's result starts before its operands end, so the two never share room.
  std::sort(events.begin(), events.end(), [](const Event& a, const Event& b) {
    return std::tie(a.time, a.ends, a.reg) < std::tie(b.time, b.ends, b.reg);
  });

  std::map<std::size_t, std::vector<std::size_t>> vacant;  // Offsets by size.
  bool in_combiners = false;
  for (const Event& event : events) {
    if (event.time > liveness.main_end() && !in_combiners) vacant.clear();
    in_combiners = event.time > liveness.main_end();
    std::size_t bytes = code.bytes(event.reg) * code.registers[event.reg].columns;
    std::size_t& offset = code.registers[event.reg].offset;
    std::vector<std::size_t>& offsets = vacant[bytes];
    if (event.ends) {
      if (!in_combiners || liveness.spans()[event.reg].first > liveness.main_end()) {
        offsets.push_back(offset);
      }
    } else if (offsets.empty()) {
      offset = code.scratch_bytes;
      code.scratch_bytes += bytes;
    } else {
      offset = offsets.back();
      offsets.pop_back();
    }
  }

  for (Fold& fold : code.folds) {
    for (std::size_t i = 0; i < fold.results.size(); ++i) {
      fold.accumulators[i].shared_offset = code.shared_bytes;
      code.shared_bytes += code.bytes(fold.results[i]);
    }
  }
}

}  // namespace plait::cpu
