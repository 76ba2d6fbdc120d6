// Follows a step's values into its loops, as a kernel does.
#include "plan/loop_work.h"

#include <vector>

namespace plait::plan {
namespace {

// Allowed for a scalar function, or an operation that loops: float64 fmod takes up to 92.
constexpr std::int64_t kCallIterations = 96;
constexpr std::int64_t kFarTooMany = 1 << 20;

struct Counter {
  // Counts a loop over `axes` that runs `repeats` times in all and needs `tips`. What does not vary
  // in it is marked in `outside`.
  void loop(const SmallVector<int>& tips, AxisSet axes, std::int64_t repeats,
            std::vector<bool>& outside) {
    std::vector<bool> needed(step.values.size());
    for (int tip : tips) needed[tip] = true;
    for (std::size_t v = needed.size(); v-- > 0;) {
      if (!needed[v]) continue;
      if ((step.values[v].axes & axes) == 0) {
        outside[v] = true;
      } else {
        compute(v, repeats, needed);
      }
    }
  }

  void compute(std::size_t v, std::int64_t repeats, std::vector<bool>& needed) {
    const Value& value = step.values[v];
    if (computed[v]) work.repeated_code += step.code_of(value) * step.count(value.axes & step.tiny);
    computed[v] = true;
    if (work.repeated_code > kFarTooMany || work.iterations > kFarTooMany) return;
    bool reduces = value.kind == Value::Kind::reduce;
    AxisSet axes = reduces ? set_of(step.reductions[value.slot].over) & ~unrolled : 0;
    if (axes == 0) {
      for (int source : step.sources(value)) needed[source] = true;
      if (value.kind == Value::Kind::call ||
          (value.kind == Value::Kind::compute && ir::may_loop(value.op, value.dtype))) {
        work.iterations += repeats * kCallIterations * (tile ? tile(value.axes) : 1);
      }
    } else if (step.reductions[value.slot].serial) {
      work.iterations += repeats * step.count(axes);
      loop(step.sources(value), axes, repeats * step.count(axes), needed);
    } else {
      ++work.line_loops;
      loop(step.sources(value), axes, repeats, needed);
    }
  }

  const Step& step;
  AxisSet unrolled;
  const std::function<int(AxisSet)>& tile;
  LoopWork& work;
  std::vector<bool> computed = std::vector<bool>(step.values.size());
};

}  // namespace

LoopWork::LoopWork(const Step& step, AxisSet unrolled, const std::function<int(AxisSet)>& tile) {
  Counter counter{step, unrolled, tile, *this};
  std::vector<bool> needed(step.values.size());
  for (const Store& store : step.stores) {
    if (AxisSet line = store.over & set_of(step.line) & ~unrolled; line != 0) {
      ++line_loops;
      counter.loop(Step::sources(store), line, 1, needed);
    } else {
      for (int source : Step::sources(store)) needed[source] = true;
    }
  }
  for (std::size_t v = needed.size(); v-- > 0;) {
    if (needed[v]) counter.compute(v, 1, needed);
  }
}

}  // namespace plait::plan
