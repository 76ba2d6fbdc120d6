// The kernel that makes passes over a line.
#include "kernels/reduce.h"

#include <tuple>
#include <utility>

#include "kernels/lanes.h"
#include "kernels/line_schedule.h"
#include "kernels/partials.h"

namespace plait::kernels {
namespace {

using plan::Step;

// Left to itself, a compiler keeps to 32 registers by issuing this many loads a few at a time.
constexpr int kManyChunks = 16;

// For each reduction of a pass, a tuple for each of the thread's rows.
using Totals = std::vector<std::vector<ir::Values>>;
using Running = std::vector<std::vector<Accumulators>>;

// Pairwise, which is more accurate than a chain and lets the combiner's operations overlap.
ir::Values combine_all(const ir::Program& function, std::vector<ir::Values> tuples) {
  for (std::size_t gap = 1; gap < tuples.size(); gap *= 2) {
    for (std::size_t i = 0; i + gap < tuples.size(); i += 2 * gap) {
      tuples[i] = combine(function, tuples[i], tuples[i + gap]);
    }
  }
  return tuples[0];
}

class LineKernel {
 public:
  /// With `split`, `step` is its first step.
  LineKernel(const Step& step, const Tiling& tiling, const LineSchedule& schedule,
             const Capabilities& capabilities, const SplitStep* split)
      : step_(step),
        schedule_(schedule),
        split_(split),
        writer_(schedule.passes.back().stores.empty() ? "reduce" : "rows", step, capabilities),
        lanes_(writer_, schedule.lane_bits, schedule.team_bits, schedule.adjacent),
        row_(writer_, tiling) {}

  Launch record() {
    if (!schedule_.resident && schedule_.chunks >= kManyChunks) {
      writer_.builder.set_resident_groups(1);
    }
    place_thread();
    for (const Pass& pass : schedule_.passes) {
      Totals totals = schedule_.resident ? visit(row_, pass, step_.line_reordered) : stream(pass);
      for (std::size_t i = 0; i < totals.size(); ++i) finish(pass, pass.reductions[i], totals[i]);
    }
    for (const plan::Store& store : step_.stores) {
      if (split_ != nullptr || (store.over & schedule_.line.axes()) != 0) continue;
      writer_.builder.if_(lanes_.lane() == 0, [&] { Evaluator(row_).write(store); });
    }
    return writer_.finish(schedule_.row_groups() * schedule_.splits());
  }

 private:
  void place_thread() {
    ir::Value row_group = writer_.group();
    begin_ = writer_.literal(0);
    end_ = writer_.uniform(schedule_.line.count());
    if (split_ != nullptr) {
      ir::Value part;
      std::tie(part, row_group) = Divisor(writer_, schedule_.row_groups()).divide(row_group);
      ir::Value span = writer_.uniform(schedule_.span);
      begin_ = part * span;
      end_ = begin_ + minimum(span, end_ - begin_);
      row_.bind({{split_->split_axis}, {1}, {{part}}}, Spread::none);
    }
    ir::Value row = row_group * writer_.uniform(kGroupSize >> schedule_.lane_bits) + lanes_.row();
    row_.bind(schedule_.rows.place(writer_, row, 0, 1, writer_.uniform(schedule_.rows.count())),
              Spread::rows);
    if (schedule_.resident) {
      row_.bind(schedule_.line.place(writer_, lanes_.lane(), lanes_.count(), schedule_.chunks, end_,
                                     schedule_.full_chunks),
                Spread::line);
    }
  }

  const ir::Program& combiner(int reduction, bool out_of_order) const {
    const ir::Reducer& reducer = *step_.reductions[reduction].reducer;
    return out_of_order && reducer.merge ? *reducer.merge : reducer.combine;
  }

  // Does a pass over the chunks that `at` is bound to.
  Totals visit(Evaluator& at, const Pass& pass, bool out_of_order) {
    Totals totals;
    for (int r : pass.reductions) {
      totals.emplace_back();
      at.frame().grid(at.result_axes(r)).for_each([&](const Point& row) {
        totals.back().push_back(fold_chunks(at, r, row, combiner(r, out_of_order)));
      });
    }
    for (const plan::Store* store : pass.stores) at.write(*store);
    return totals;
  }

  ir::Values fold_chunks(Evaluator& at, int r, const Point& row, const ir::Program& function) {
    const plan::Reduction& reduction = step_.reductions[r];
    ir::Values identity = identity_of(at.writer().builder, *reduction.reducer);
    auto width = static_cast<std::size_t>(at.frame().tiling().count(schedule_.line.axes()));
    std::vector<ir::Values> chunks;
    std::vector<ir::Values> elements;
    auto add = [&](const Point& point) {
      elements.push_back(at.operands(reduction, point));
      if (elements.size() < width) return;
      ir::Values& chunk = chunks.emplace_back(combine_all(function, std::exchange(elements, {})));
      for (std::size_t i = 0; i < chunk.size(); ++i) {
        chunk[i] = select(at.frame().is_valid(Spread::line, point), chunk[i], identity[i]);
      }
    };
    at.frame().grid(step_.line).for_each(add, row);
    return combine_all(function, chunks);
  }

  // Does a pass in a loop over this workgroup's span.
  Totals stream(const Pass& pass) {
    SmallVector<int> tips;
    Running running;
    for (int r : pass.reductions) {
      for (int operand : step_.reductions[r].operands) tips.push_back(operand);
      running.emplace_back();
      row_.frame().grid(row_.result_axes(r)).for_each([&](const Point&) {
        running.back().emplace_back(
            identity_of(row_.writer().builder, *step_.reductions[r].reducer));
      });
    }
    for (const plan::Store* store : pass.stores) tips.push_back(store->value);
    row_.hoist(tips, schedule_.line.axes());

    if (pass.ordered) {
      loop_in_order(pass, running);
    } else {
      loop_interleaved(pass, running);
    }

    Totals totals(running.size());
    for (std::size_t k = 0; k < running.size(); ++k) {
      for (const Accumulators& tuple : running[k]) totals[k].push_back(tuple.get());
    }
    return totals;
  }

  void absorb(const Pass& pass, const Running& running, const Totals& totals, bool out_of_order) {
    for (std::size_t k = 0; k < totals.size(); ++k) {
      const ir::Program& function = combiner(pass.reductions[k], out_of_order);
      for (std::size_t row = 0; row < totals[k].size(); ++row) {
        running[k][row].set(combine(function, running[k][row].get(), totals[k][row]));
      }
    }
  }

  Totals visit(const Placement& tiles, const Pass& pass, bool out_of_order) {
    Evaluator at = row_;
    at.bind(tiles, Spread::line);
    return visit(at, pass, out_of_order);
  }

  // Consecutive lanes take consecutive tiles.
  void loop_interleaved(const Pass& pass, const Running& running) {
    auto loop = [&](const Walk& walk, ir::Value begin, ir::Value end, int chunks, bool unordered) {
      writer_.builder.for_(begin + lanes_.lane(), end, lanes_.count() * chunks, [&](ir::Value i) {
        Placement tiles = walk.place(writer_, i, lanes_.count(), chunks, end);
        absorb(pass, running, visit(tiles, pass, unordered), unordered);
      });
    };
    loop(schedule_.line, begin_, end_, schedule_.chunks, step_.line_reordered);
    if (std::optional<Walk> rest = schedule_.line.remainder()) {
      // The spans share the remainder out as evenly as they do the tiles.
      ir::Value count = writer_.uniform(rest->count());
      ir::Value share = writer_.uniform(ceil_div(rest->count(), schedule_.splits()));
      ir::Value begin =
          split_ != nullptr ? row_.frame().start(split_->split_axis, {}) * share : begin_;
      loop(*rest, begin, minimum(begin + share, count), 1, true);
    }
  }

  // Only the first thread of each team ends with a total. All make the same number of trips, since
  // they merge on each.
  void loop_in_order(const Pass& pass, const Running& running) {
    ir::Builder& builder = writer_.builder;
    int chunks = schedule_.chunks;
    ir::Value stretch = writer_.uniform(schedule_.stretch());
    ir::Value first = begin_ + lanes_.team() * stretch + lanes_.place_in_team() * chunks;
    builder.for_(writer_.literal(0), stretch, lanes_.team_size() * chunks, [&](ir::Value done) {
      Totals totals =
          visit(schedule_.line.place(writer_, first + done, 1, chunks, end_), pass, false);
      for (std::size_t k = 0; k < totals.size(); ++k) {
        const ir::Program& function = combiner(pass.reductions[k], false);
        for (ir::Values& tuple : totals[k]) tuple = lanes_.merge_team(function, tuple);
      }
      absorb(pass, running, totals, false);
    });
    if (std::optional<Walk> rest = schedule_.line.remainder()) {
      // It is less than a tile, and follows all that the last team of the last span took.
      ir::Value is_last = (lanes_.lane() + lanes_.team_size() == lanes_.count()) &
                          (end_ == writer_.uniform(schedule_.line.count()));
      ir::Value count = select(is_last, writer_.uniform(rest->count()), 0);
      builder.for_(writer_.literal(0), count, 1, [&](ir::Value i) {
        absorb(pass, running, visit(rest->place(writer_, {i}), pass, false), false);
      });
    }
  }

  // Pools the lanes' totals, and hands them to later passes or to the second launch.
  void finish(const Pass& pass, int r, std::vector<ir::Values>& totals) {
    for (ir::Values& tuple : totals) {
      tuple = pass.ordered ? lanes_.merge_teams(combiner(r, false), tuple)
                           : lanes_.merge(combiner(r, true), tuple);
    }
    if (split_ == nullptr) return row_.provide(r, totals);
    plan::AxisSet axes = row_.result_axes(r);
    // Rows that a result does not depend on would all write it; the first of them does.
    ir::Value writes = (lanes_.lane() == 0) & row_.frame().is_valid(Spread::rows, {});
    for (int axis : plan::list_of(schedule_.rows.axes() & ~axes)) {
      writes = writes & (row_.frame().start(axis, {}) == 0);
    }
    for (std::size_t i = 0; i < totals[0].size(); ++i) {
      Tile tile{row_.frame().grid(axes)};
      for (const ir::Values& tuple : totals) tile.values.push_back(tuple[i]);
      row_.write(split_->scratch, split_->partials[r][i], axes, tile,
                 [&](const Point&) { return writes; });
    }
  }

  const Step& step_;
  const LineSchedule& schedule_;
  const SplitStep* split_;
  KernelWriter writer_;
  Lanes lanes_;
  Evaluator row_;
  ir::Value begin_;  // The workgroup's span.
  ir::Value end_;
};

}  // namespace

Recipe reduce_recipe(const Step& step, const Survey& survey, const Capabilities& capabilities) {
  LineSchedule schedule(step, survey, capabilities, step.extents.size() < plan::kMaxAxes);
  Recipe recipe{"line, " + schedule.describe()};
  if (schedule.splits() == 1) {
    recipe.launches = {LineKernel(step, survey.tiling(), schedule, capabilities, nullptr).record()};
    return recipe;
  }
  SplitStep split(step, schedule.splits());
  Tiling tiling = survey.tiling();
  tiling.width.push_back(1);
  Survey rest(split.second);
  LineSchedule rest_schedule(split.second, rest, capabilities, false);
  recipe.launches = {
      LineKernel(split.first, tiling, schedule, capabilities, &split).record(),
      LineKernel(split.second, rest.tiling(), rest_schedule, capabilities, nullptr).record()};
  recipe.add_scratch(step, split.scratch_bytes);
  return recipe;
}

}  // namespace plait::kernels
