// Branches and loops of the kernel language.
#include "language/kernel_recorder.h"

namespace plait::detail::record {
namespace {

using ir::Kind;
using ir::Value;
using language::Range;
using language::Recorder;

// Whether a counter at `i` has yet to reach `last`.
Value is_short_of(Value i, Value last, Value step, Range steps) {
  if (steps.low > 0) return i < last;
  if (steps.high < 0) return i > last;
  return ((step > 0) & (i < last)) | ((step < 0) & (i > last));
}

// The counter after `i`, which stops at `last` rather than wrap round past it.
Value advanced(Value i, Value last, Value step, Range counters, Range steps) {
  Range sums{counters.low + steps.low, counters.high + steps.high};
  Value next = i + step;
  if (sums.within(Range::of(i.dtype()))) return next;
  return select(steps.low >= 0 ? next < i : (next < i) != (step < 0), last, next);
}

}  // namespace

void open_if(Symbol condition, SourceLine line) {
  Recorder& recorder = Recorder::current();
  recorder.open_if(recorder.value(condition), line);
}

void open_loop(SourceLine line) { Recorder::current().open(Recorder::Block::loop, line); }

void close() { Recorder::current().close(); }

Symbol open_for(Symbol first, Symbol last, Symbol step, SourceLine line) {
  Recorder& recorder = Recorder::current();
  Value from = recorder.value(first);
  Value to = recorder.value(last);
  Value by = recorder.value(step);
  Range starts = recorder.ranges.of(from.id());
  Range ends = recorder.ranges.of(to.id());
  Range steps = recorder.ranges.of(by.id());

  ir::Variable counter(from);
  recorder.open(Recorder::Block::loop, line);
  Value i = counter.get();
  recorder.builder.break_if(!is_short_of(i, to, by, steps));
  if (steps.low >= 0) {
    recorder.ranges.assume(i.id(), {starts.low, ends.high - 1});
    recorder.learn_less(i, to);
  } else if (steps.high <= 0) {
    recorder.ranges.assume(i.id(), {ends.low + 1, starts.high});
  }
  // Before the body, so that `continue_` needs no copy of it.
  counter.set(advanced(i, to, by, recorder.ranges.of(i.id()), steps));
  return recorder.symbol(i);
}

void break_(SourceLine line) {
  Recorder& recorder = Recorder::current();
  recorder.check_in_loop("break_", line);
  recorder.builder.emit({.kind = Kind::break_});
}

void continue_(SourceLine line) {
  Recorder& recorder = Recorder::current();
  recorder.check_in_loop("continue_", line);
  recorder.builder.emit({.kind = Kind::continue_});
}

void return_() {
  auto& recorder = language::KernelRecorder::current("return_");
  recorder.check_may("ends the thread");
  recorder.end_thread();
}

}  // namespace plait::detail::record
