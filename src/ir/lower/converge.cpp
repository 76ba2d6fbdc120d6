// Brings every thread of a workgroup to every barrier.
//
// Where threads may part ways around a barrier, all of them walk through the code together. One
// that would have jumped ahead notes where to, and does nothing until the others get there.
#include <algorithm>

#include "ir/lower/atomic_forms.h"
#include "ir/lower/control_flow.h"
#include "ir/lower/passes.h"

namespace plait::ir {
namespace {

constexpr Id kRunning = ~Id{0};

class Converger {
 public:
  Converger(const Program& program, const ControlFlow& flow, bool masks_all_jumps, Builder& builder)
      : code_(program.code),
        flow_(flow),
        masks_all_jumps_(masks_all_jumps),
        builder_(builder),
        values_(code_.size()),
        is_masked_loop_(code_.size()),
        resumes_at_(builder.integer(uint32, kRunning)) {
    for (Id id = 0; id < code_.size(); ++id) {
      Id last = opens_statement(code_[id].kind) ? flow_.end[id] : id;
      if (holds_barrier(id, last)) past_barriers_ = last + 1;
      id = last;
    }
  }

  // The statements from `first` up to `last`, which all threads walk through.
  void walk(Id first, Id last) {
    for (Id id = first; id < last; ++id) {
      if (opens_statement(code_[id].kind)) {
        statement(id);
        id = flow_.end[id];
      } else if (is_masked_jump(id)) {
        wait_if(is_running(), destination(id));
      } else if (flow_.diverges[id] && needs_mask(code_[id])) {
        copy_masked(id);
      } else {
        copy(id);
      }
    }
  }

 private:
  // The rest are harmless on the stale values of a thread that waits.
  static bool needs_mask(const Instruction& instruction) {
    Kind kind = instruction.kind;
    return kind == Kind::store || kind == Kind::atomic || kind == Kind::set || is_jump(kind) ||
           (kind == Kind::load && instruction.width == 1);
  }

  bool holds_barrier(Id first, Id last) const {
    return std::any_of(code_.begin() + first, code_.begin() + last + 1,
                       [](const Instruction& it) { return it.kind == Kind::barrier; });
  }

  bool is_masked_jump(Id id) const {
    Kind kind = code_[id].kind;
    if (masks_all_jumps_ && is_jump(kind) && kind != Kind::break_) return true;
    if (kind == Kind::return_) return flow_.diverges[id] && id < past_barriers_;
    return is_jump(kind) && is_masked_loop_[flow_.loop[id]];
  }

  bool holds_masked_jump(Id first, Id last) const {
    for (Id id = first; id < last; ++id) {
      if (is_masked_jump(id)) return true;
    }
    return false;
  }

  Id destination(Id jump) const {
    if (code_[jump].kind == Kind::return_) return static_cast<Id>(code_.size());
    return code_[jump].kind == Kind::break_ ? flow_.end[flow_.loop[jump]] : flow_.loop[jump];
  }

  Value is_running() const { return resumes_at_.get() == kRunning; }
  void wait_if(Value condition, Id place) const {
    resumes_at_.set(select(condition, place, resumes_at_.get()));
  }
  void arrive(Id place) const { wait_if(resumes_at_.get() == place, kRunning); }

  void copy(Id id) {
    Values operands;
    for (Id operand : code_[id].operands) operands.push_back(values_[operand]);
    values_[id] = builder_.emit(code_[id], operands);
  }

  void copy_masked(Id id) {
    bool has_result = code_[id].kind == Kind::load ||
                      (code_[id].kind == Kind::atomic && gives_old_value(code_[id].atomic));
    if (!has_result) return builder_.if_(is_running(), [&] { copy(id); });
    Variable result(builder_.constant(code_[id].dtype, 0));
    builder_.if_(is_running(), [&] {
      copy(id);
      result.set(values_[id]);
    });
    values_[id] = result.get();
  }

  void statement(Id start) {
    Id end = flow_.end[start];
    if (!holds_barrier(start, end) && !holds_masked_jump(start, end)) {
      builder_.if_(flow_.diverges[start] ? is_running() : builder_.integer(bool_, 1), [&] {
        for (Id id = start; id <= end; ++id) copy(id);
      });
    } else if (!flow_.diverges[start + 1]) {
      copy(start);
      walk(start + 1, end + 1);
    } else if (code_[start].kind == Kind::loop) {
      masked_loop(start, end);
    } else {
      masked_branches(start, flow_.middle[start], end);
    }
  }

  void masked_branches(Id start, Id middle, Id end) {
    wait_if(is_running() & !values_[code_[start].operands[0]], middle);
    walk(start + 1, middle);
    if (middle != end) {
      wait_if(is_running(), end);
      arrive(middle);
      walk(middle + 1, end);
    }
    arrive(end);
  }

  void masked_loop(Id start, Id end) {
    is_masked_loop_[start] = true;
    builder_.loop([&] {
      arrive(start);
      builder_.break_if(!(holds_barrier(start, end) ? is_any_running() : is_running()));
      walk(start + 1, end);
    });
    arrive(end);
  }

  // If the flag starts out set, a loop takes one more turn in which no thread runs.
  Value is_any_running() {
    if (!poll_) {
      poll_ = {builder_.declare({Space::shared, uint32, 1}),
               builder_.declare({Space::shared, uint32, 1, std::string(kUniformArray)})};
    }
    Poll poll = *poll_;
    Value zero = builder_.integer(uint32, 0);
    builder_.if_(is_running(),
                 [&] { builder_.atomic(AtomicOp::store, poll.flag, zero, zero + 1); });
    builder_.barrier();
    builder_.if_(builder_.local_id() == 0, [&] {
      builder_.store(poll.outcome, zero,
                     builder_.atomic(AtomicOp::exchange, poll.flag, zero, zero));
    });
    return builder_.load(poll.outcome, uint32, zero) != 0;
  }

  struct Poll {
    StorageId flag;
    StorageId outcome;
  };

  const std::vector<Instruction>& code_;
  const ControlFlow& flow_;
  bool masks_all_jumps_;
  Builder& builder_;
  Values values_;
  std::vector<bool> is_masked_loop_;
  Id past_barriers_ = 0;  // From here on, a thread may really return.
  Variable resumes_at_;
  std::optional<Poll> poll_;
};

Program converge(const Program& program, const ControlFlow& flow, bool masks_all_jumps) {
  Builder builder(program.name, program.group_size);
  for (DType dtype : program.parameters) builder.declare_parameter(dtype);
  for (const Storage& storage : program.storage) builder.declare(storage);
  Converger(program, flow, masks_all_jumps, builder).walk(0, static_cast<Id>(program.code.size()));
  return builder.finish();
}

}  // namespace

Program converge_at_barriers(Program program) {
  ControlFlow flow(program);
  for (Id id = 0; id < program.code.size(); ++id) {
    if (program.code[id].kind == Kind::barrier && flow.diverges[id])
      return converge(program, flow, false);
  }
  return program;
}

Program mask_all_jumps(const Program& program) {
  ControlFlow flow(program);
  flow.diverges.assign(program.code.size(), true);
  return converge(program, flow, true);
}

}  // namespace plait::ir
