// Loads boxes in the order of the operands, and folds their slots in the order of the results.
#include "kernels/box_reduce.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <iterator>
#include <tuple>

#include "kernels/box.h"
#include "kernels/partials.h"
#include "kernels/reduce.h"
#include "kernels/tile_room.h"

namespace plait::kernels {
namespace {

using plan::AxisList;
using plan::AxisSet;
using plan::Step;
using plan::Value;

// Of a thread's elements in one box, or of their accumulators.
constexpr int kThreadBytes = 128;
constexpr int kMaxRounds = 32;
constexpr int kMinRounds = 4;
// Runs are seldom aligned, and nothing else competes for the room.
constexpr int kRunBytes = 256;
// Results count for little where each is made from more elements than this.
constexpr std::int64_t kShortLine = 256;
constexpr int kGroupsPerMultiprocessor = 32;
// Of a running sum, which would otherwise lose accuracy.
constexpr std::int64_t kMaxTrips = 512;
constexpr int kMaxUnrolled = 32;
// Enough for the totals, unless a thread has many columns.
constexpr int kFewTotalsBytes = 5 << 10;

AxisList those_in(const AxisList& axes, AxisSet wanted) {
  AxisList found;
  for (int axis : axes) {
    if (plan::contains(wanted, axis)) found.push_back(axis);
  }
  return found;
}

// Whether the step is one reduction for each row, with element-wise work before and after.
bool is_plain_reduction(const Step& step) {
  if (step.reductions.size() != 1 || step.tiny != 0 || step.scatters()) return false;
  const plan::Reduction& reduction = step.reductions[0];
  AxisSet axes = 0;
  for (int operand : reduction.operands) axes |= step.values[operand].axes;
  return !reduction.over.empty() && (reduction.serial || reduction.reducer->merge) &&
         suits_boxes(*reduction.reducer) &&
         axes == (plan::set_of(step.rows) | plan::set_of(reduction.over)) &&
         step.extents.size() < plan::kMaxAxes &&
         std::ranges::all_of(step.stores, [](const plan::Store& it) { return it.over == 0; });
}

// Whether a load is neither broadcast nor a view of windows that overlap.
bool is_read_once(const Step& step, const Access& access) {
  AxisSet all = plan::set_of(step.rows) | plan::set_of(step.reductions[0].over);
  if (access.is_store || step.axes_of(*access.address) != all) return false;
  std::int64_t span = 1;
  for (int axis : plan::list_of(all)) {
    span += std::abs(access.address->strides[axis]) * (step.extents[axis] - 1);
  }
  return span >= step.count(all);
}

// Whether the other methods would read its largest array slowly, even if all had one order.
bool is_awkward(const Step& step, const Survey& survey, const Access& load) {
  const plan::Reduction& reduction = step.reductions[0];
  auto size = static_cast<int>(itemsize(load.dtype));
  if (!reduction.serial) {
    // They divide to find the coordinates of each tile.
    return reduction.over.size() > 1 &&
           survey.tiling().count(step.axes_of(*load.address)) * size < kVectorBytes;
  }
  // Each thread would read a run by itself, far from those of its neighbours.
  int fastest = survey.fastest_axis(load);
  if (fastest == plan::kNone || !plan::contains(plan::set_of(reduction.over), fastest))
    return false;
  auto first_rolled = [&](const plan::Address& address) {
    AxisList axes = those_in(axes_by_stride(step, address), ~survey.tiling().unrolled);
    return axes.empty() ? plan::kNone : axes[0];
  };
  return std::abs(load.address->strides[fastest]) * step.extents[fastest] >= kLongRun / size ||
         first_rolled(*load.address) != first_rolled(step.stores[0].address);
}

// Its rows include the reduced axes, and the kernel supplies the results of the reduction.
Step as_map(Step step) {
  for (int axis : step.reductions[0].over) step.rows.push_back(axis);
  step.line.clear();
  step.reductions.clear();
  for (Value& value : step.values) {
    if (value.kind == Value::Kind::reduce) value.kind = Value::Kind::literal;
  }
  return step;
}

// A reduction's boxes. Their columns are their parts of the rows.
struct ReductionBoxes {
  ReductionBoxes(const Step& step, const Step& map, std::span<const Order> orders, int room,
                 const Capabilities& capabilities)
      : shape(map, room), totals(shape) {
    const plan::Reduction& reduction = step.reductions[0];
    AxisSet reduced = plan::set_of(reduction.over);
    const plan::Store& store = step.stores[0];
    Order results = {axes_by_stride(step, store.address),
                     static_cast<int>(itemsize(step.values[store.value].dtype))};
    std::vector<Order> all(orders.begin(), orders.end());
    all.push_back(results);
    if (reduction.serial) {
      shape.lengthen(reduction.over, step.count(reduced));
    } else {
      if (step.count(reduced) <= kShortLine) shape.lengthen(all, kSectorBytes);
      shape.lengthen(orders, kRunBytes);
      AxisList line = those_in(orders[0].axes, reduced);
      for (std::size_t i = 0; i < line.size(); ++i) shape.fill(line);
    }
    shape.fill(all);

    loads = shape.cover(orders[0].axes);
    folds = shape.cover(results.axes);
    std::vector<Cover> covers = {loads};
    for (const Order& order : orders.subspan(1)) covers.push_back(shape.cover(order.axes));
    if (orders.size() > 1) {
      shape.lay_out(covers, BoxSlots::bytes_for(dtypes_of(map, orders[1]), capabilities));
    }
    puts = loads;
    for (Cover::Leg& leg : puts.legs) {
      if (!reduction.serial && plan::contains(reduced, leg.axis)) leg.rounds = 1;
    }
    totals = shape;
    totals.shrink_to(puts);
    totals.lay_out(std::array{puts, folds},
                   BoxSlots::bytes_for(reduction.reducer->dtypes, capabilities));

    AxisList numbering = shape.numbering(all);
    rows = those_in(numbering, ~reduced);
    over = those_in(numbering, reduced);
    are_rows_fastest = !plan::contains(reduced, numbering[0]);
    // A power of two keeps sums of equal elements exact.
    std::int64_t groups = std::int64_t{kGroupsPerMultiprocessor} * capabilities.multiprocessors;
    std::int64_t trips = std::int64_t{1} << ceil_log2(ceil_div(shape.count(map.rows), groups));
    splits = ceil_div(shape.count(over), std::min(trips, kMaxTrips));
  }

  BoxShape shape;
  // A thread adds up the elements that it loads in one column, unless the reduction is serial.
  BoxShape totals;
  AxisList rows;  // These two are in the order that numbers the boxes.
  AxisList over;
  bool are_rows_fastest = false;
  std::int64_t splits = 1;  // The workgroups that take turns at the boxes along `over`.
  Cover loads;
  Cover puts;   // Of the totals.
  Cover folds;  // Of the columns.
};

class BoxReduction {
 public:
  BoxReduction(KernelWriter& writer, const Step& step, const Survey& survey,
               const ReductionBoxes& boxes, std::span<const Order> staged)
      : writer_(writer),
        builder_(writer.builder),
        step_(step),
        reduction_(step.reductions[0]),
        boxes_(boxes),
        survey_(survey),
        staged_(staged),
        box_(writer, survey, boxes.totals),
        slots_(writer, boxes.totals.slots(), reduction_.reducer->dtypes) {}

  // Writes partial results if there is a `split`.
  void record(const SplitStep* split) {
    ir::Value bundle = writer_.group();
    ir::Value turn = writer_.literal(0);
    if (split != nullptr && boxes_.are_rows_fastest) {
      std::tie(turn, bundle) = Divisor(writer_, boxes_.shape.count(boxes_.rows)).divide(bundle);
    } else if (split != nullptr) {
      std::tie(bundle, turn) = Divisor(writer_, boxes_.splits).divide(bundle);
    }
    box_.move_to(boxes_.rows, bundle);
    reduction_.serial ? load_elements() : load_totals(bundle, turn);
    builder_.barrier();
    box_.sweep(boxes_.folds, [&](Evaluator& at, std::span<const Box::Spot> columns) {
      std::vector<Accumulators> totals;
      totals.reserve(columns.size());
      for (std::size_t i = 0; i < columns.size(); ++i) totals.emplace_back(identity());
      fold(columns, totals, 0, writer_.literal(0));
      split != nullptr ? write_partials(at, totals, *split, turn) : write_results(at, totals);
    });
  }

 private:
  ir::Values identity() const { return identity_of(builder_, *reduction_.reducer); }
  const ir::Program& function() const {
    return reduction_.serial ? reduction_.reducer->combine : *reduction_.reducer->merge;
  }

  void load_elements() {
    box_.sweep(staged_, boxes_.loads, [&](Evaluator& at, std::span<const Box::Spot> batch) {
      box_.put(slots_, batch, tuples_of(at, reduction_.operands));
    });
  }

  void load_totals(ir::Value bundle, ir::Value turn) {
    const Cover& columns = boxes_.puts;
    std::vector<Accumulators> totals;
    totals.reserve(columns.rounds());
    for (int i = 0; i < columns.rounds(); ++i) totals.emplace_back(identity());
    auto absorb = [&](Evaluator& at, std::span<const Box::Spot> batch) {
      std::vector<ir::Values> tuples = tuples_of(at, reduction_.operands);
      std::vector<ir::Values> sums(totals.size());
      for (std::size_t i = 0; i < batch.size(); ++i) {
        ir::Values tuple = ir::select_each(batch[i].is_new, tuples[i], identity());
        ir::Values& sum = sums[columns.number_of(batch[i].rounds)];
        sum = sum.empty() ? tuple : combine(function(), sum, tuple);
      }
      for (std::size_t i = 0; i < sums.size(); ++i) {
        if (!sums[i].empty()) totals[i].set(combine(function(), totals[i].get(), sums[i]));
      }
    };
    Box box(writer_, survey_, boxes_.shape);
    box.move_to(boxes_.rows, bundle);
    ir::Value count = writer_.uniform(boxes_.shape.count(boxes_.over));
    builder_.for_(turn, count, writer_.uniform(boxes_.splits), [&](ir::Value number) {
      box.move_to(boxes_.over, number);
      box.sweep(staged_, boxes_.loads, absorb);
      if (!staged_.empty()) builder_.barrier();
    });
    box_.sweep(columns, [&](Evaluator&, std::span<const Box::Spot> batch) {
      std::vector<ir::Values> tuples;
      for (const Box::Spot& spot : batch)
        tuples.push_back(totals[columns.number_of(spot.rounds)].get());
      box_.put(slots_, batch, tuples);
    });
  }

  // Goes through the slots along the reduced axes from `next` on.
  void fold(std::span<const Box::Spot> columns, const std::vector<Accumulators>& totals,
            std::size_t next, ir::Value offset) {
    if (next == reduction_.over.size()) {
      for (std::size_t i = 0; i < columns.size(); ++i) {
        totals[i].set(combine(function(), totals[i].get(), slots_.get(columns[i].slot + offset)));
      }
      return;
    }
    int axis = reduction_.over[next];
    int count = boxes_.totals.side(axis);
    if (count == 1) return fold(columns, totals, next + 1, offset);
    ir::Value end = count <= kMaxUnrolled ? writer_.literal(count) : writer_.uniform(count);
    builder_.for_(writer_.literal(0), end, 1, [&](ir::Value i) {
      fold(columns, totals, next + 1, offset + i * box_.pitch(axis));
    });
  }

  void write_results(Evaluator& at, const std::vector<Accumulators>& totals) const {
    for (std::size_t v = 0; v < step_.values.size(); ++v) {
      if (step_.values[v].kind != Value::Kind::reduce) continue;
      ir::Values values;
      for (const Accumulators& total : totals)
        values.push_back(total.get()[step_.values[v].result]);
      at.provide_value(static_cast<int>(v), values);
    }
    for (const plan::Store& store : writer_.step().stores) at.write(store);
  }

  void write_partials(Evaluator& at, const std::vector<Accumulators>& totals,
                      const SplitStep& split, ir::Value turn) const {
    at.bind({{split.split_axis}, {1}, {{turn}}}, Spread::none);
    AxisSet rows = plan::set_of(writer_.step().rows);
    for (std::size_t i = 0; i < split.partials[0].size(); ++i) {
      Tile tile{at.frame().grid(rows)};
      for (const Accumulators& total : totals) tile.values.push_back(total.get()[i]);
      at.write(split.scratch, split.partials[0][i], rows, tile,
               [&](const Point& point) { return at.frame().is_valid(Spread::rows, point); });
    }
  }

  KernelWriter& writer_;
  ir::Builder& builder_;
  const Step& step_;
  const plan::Reduction& reduction_;
  const ReductionBoxes& boxes_;
  const Survey& survey_;
  std::span<const Order> staged_;
  Box box_;  // Of the totals.
  BoxSlots slots_;
};

}  // namespace

std::optional<Recipe> box_reduce_recipe(const Step& step, const Survey& survey,
                                        const Capabilities& capabilities) {
  if (!survey.is_large() || !is_plain_reduction(step)) return std::nullopt;
  const plan::Reduction& reduction = step.reductions[0];
  // Where every array is read many times, arithmetic is the limit.
  auto load = std::ranges::find_if(
      survey.dominant(), [&](const Access& access) { return is_read_once(step, access); });
  if (load == survey.dominant().end()) return std::nullopt;
  Step map = as_map(step);
  add_axis(map, 1);  // For the splits.
  Survey map_survey(map);
  std::vector<Order> orders = find_orders_of_loads(map, map_survey, plan::set_of(reduction.over));
  if (orders.empty() || map_survey.serial_iterations() > 0) return std::nullopt;
  std::span staged(orders.begin() + 1, orders.end());
  bool has_several_orders = !staged.empty() && !reduction.serial;
  if (!has_several_orders && !is_awkward(step, survey, *load)) return std::nullopt;

  int total_bytes = BoxSlots::bytes_for(reduction.reducer->dtypes, capabilities);
  int rounds = std::min(kMaxRounds,
                        floor_power(kThreadBytes / std::max(orders[0].element_bytes, total_bytes)));
  auto boxes_with = [&](OwnMemory own) -> std::optional<ReductionBoxes> {
    int room = box_room(map, map_survey, capabilities, staged, own, rounds);
    if (room < kMinRounds * kGroupSize) return std::nullopt;
    return ReductionBoxes(step, map, orders, room, capabilities);
  };
  std::optional<ReductionBoxes> found = boxes_with({.other_bytes = kFewTotalsBytes});
  if (found && found->totals.slots() * total_bytes > kFewTotalsBytes) {
    found = boxes_with({.slot_bytes = total_bytes});
  }
  if (!found) return std::nullopt;

  const ReductionBoxes& boxes = *found;
  std::optional<SplitStep> split;
  if (boxes.splits > 1) split.emplace(step, boxes.splits);
  KernelWriter writer("reduce", map, capabilities);
  BoxReduction(writer, step, map_survey, boxes, staged).record(split ? &*split : nullptr);
  Recipe recipe{
      fmt::format("reduction {}, with {} other orders", boxes.shape.describe(), staged.size()),
      {writer.finish(boxes.shape.count(boxes.rows) * boxes.splits)}};
  if (!split) return recipe;
  recipe.strategy += fmt::format("; split {} ways", boxes.splits);
  recipe.add_scratch(step, split->scratch_bytes);
  Recipe rest = reduce_recipe(split->second, Survey(split->second), capabilities);
  std::ranges::move(rest.launches, std::back_inserter(recipe.launches));
  std::ranges::copy(rest.scratch, std::back_inserter(recipe.scratch));
  return recipe;
}

}  // namespace plait::kernels
