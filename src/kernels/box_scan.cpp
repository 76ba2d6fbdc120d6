// Loads a box in the order of the operands, scans it in its slots, and stores it in its own.
#include "kernels/box_scan.h"

#include <fmt/core.h>

#include <algorithm>

#include "kernels/box.h"
#include "kernels/look_back.h"
#include "kernels/scan_map.h"
#include "kernels/scan_runs.h"
#include "kernels/serial_scan.h"
#include "kernels/tiling.h"

namespace plait::kernels {
namespace {

using plan::AxisList;
using plan::Step;

constexpr int kRounds = 32;
// A thread that carries several lines from box to box has fewer registers to spare.
constexpr int kCarryingRounds = 16;
constexpr int kMinRounds = 8;
constexpr int kUnroll = 8;
// The shared memory that teams pass their tuples through.
constexpr int kTeamBytes = 6 << 10;
// A running sum of more floats would lose accuracy. One of integers only runs into limits on loops.
constexpr int kMaxFloatWalk = 1024;
constexpr int kMaxIntegerWalk = 8192;
// With fewer lines in a box, one thread for each would leave the workgroup waiting.
constexpr int kMinSerialColumns = 32;
constexpr int kGroupsPerMultiprocessor = 4;
// Each line of a box posts its total, so boxes that look back have few lines and many places.
constexpr int kLookBackRun = 32;

AxisList without(const AxisList& axes, int unwanted) {
  AxisList rest;
  for (int axis : axes) {
    if (axis != unwanted) rest.push_back(axis);
  }
  return rest;
}

ir::Values cast_each(ir::Values tuple, const std::vector<DType>& dtypes) {
  for (std::size_t i = 0; i < tuple.size(); ++i) tuple[i] = cast(tuple[i], dtypes[i]);
  return tuple;
}

// A scan's boxes. Their columns are their parts of the lines.
struct ScanBoxes {
  ScanBoxes(const Step& step, int axis, const ir::Reducer& reducer, std::span<const Order> orders,
            int slot_bytes, int most_room, const Capabilities& capabilities)
      : line(axis), rows(without(orders[0].axes, axis)), shape(step, most_room) {
    auto choose_sides = [&](int room, int places, int run_bytes) {
      shape = BoxShape(step, room);
      shape.lengthen(AxisList{line}, places);
      shape.lengthen(orders, run_bytes);
      shape.fill(AxisList{line});
      if (tiles() == 1) shape.fill(orders);
    };
    choose_sides(most_room, 1, kLongRun);
    if (tiles() > 1 && columns() > kGroupSize) {
      choose_sides(std::min(most_room, kCarryingRounds * kGroupSize), 1, kLongRun);
    }
    bool rounds = std::ranges::any_of(reducer.dtypes, [](DType it) { return is_floating(it); });
    bool may_walk = step.extents[line] <= (rounds ? kMaxFloatWalk : kMaxIntegerWalk) &&
                    bundles() >= kGroupsPerMultiprocessor * capabilities.multiprocessors;
    if (tiles() > 1 && !may_walk) {
      choose_sides(most_room, most_room / kGroupSize,
                   std::min(kLongRun, kLookBackRun * orders[0].element_bytes));
    }
    has_teams = (tiles() > 1 && !may_walk) || columns() < kMinSerialColumns;

    folds = shape.cover(rows);
    std::vector<Cover> covers = {folds};
    if (has_teams) {
      int size = TeamScan::size_for(columns());
      covers[0].legs.push_back({line, size, 1, ScanRuns::length_for(shape.side(line), size)});
    }
    for (const Order& order : orders) covers.push_back(shape.cover(order.axes));
    shape.lay_out(covers, slot_bytes);
    stores = covers[1];
    rows = without(shape.numbering(orders), line);
  }

  std::int64_t tiles() const { return shape.count({line}); }
  std::int64_t bundles() const { return shape.count(rows); }
  int columns() const { return shape.volume(rows); }

  int line;
  AxisList rows;  // In the order that numbers the boxes.
  BoxShape shape;
  bool has_teams = false;  // Otherwise a thread walks whole lines, from box to box.
  Cover folds;             // Of the columns.
  Cover stores;
};

// What the slots hold. A number that was widened only for the scan goes in and out as it was.
Order held_values(const Step& step, const plan::PrimitiveCall& call) {
  Order held;
  for (int operand : call.operands) held.values.push_back(operand);
  const plan::Value& first = step.values[held.values[0]];
  if (held.values.size() == 1 && first.kind == plan::Value::Kind::compute &&
      first.op == ir::Op::cast &&
      step.values[first.operands[0]].dtype == step.buffers[call.results[0]].dtype) {
    held.values = {first.operands[0]};
  }
  return held;
}

// Whether another method does as well, where all the arrays have one order.
bool suits_others(const Lines& lines, const Survey& survey, const ScanBoxes& boxes,
                  const Capabilities& capabilities) {
  auto has_vectors = [&](const Access& access) {
    int vector = survey.tiling().run_of(*access.address, access.dtype).vector;
    return vector > 1 && vector * itemsize(access.dtype) >= kWordBytes;
  };
  bool are_wide = std::ranges::all_of(survey.dominant(), has_vectors);
  if (!boxes.has_teams) return are_wide && suits_serial_scan(lines, capabilities);
  std::size_t size = itemsize(survey.dominant()[0].dtype);
  if (boxes.tiles() == 1) return are_wide || size > 1;
  return boxes.columns() == 1 || size >= kWordBytes;
}

// What a scan's kernels are recorded from.
struct Task {
  const graph::Scan& scan;
  const plan::PrimitiveCall& call;
  const Survey& survey;
  const ScanBoxes& boxes;
  std::span<const Order> reads;
  const Order& held;
};

// A workgroup's box, with each element, and then its result, in a slot.
class ScanBox {
 public:
  ScanBox(KernelWriter& writer, const Task& task, ir::Value bundle)
      : writer_(writer),
        builder_(writer.builder),
        task_(task),
        boxes_(task.boxes),
        box_(writer, task.survey, boxes_.shape),
        held_(dtypes_of(writer.step(), task.held)),
        slots_(writer, boxes_.shape.slots(), held_) {
    box_.move_to(boxes_.rows, bundle);
  }

  ir::Values identity() const { return identity_of(builder_, *task_.scan.reducer); }
  // Of the tile that is loaded, as a uint32.
  ir::Value places() const {
    return cast(writer_.uniform(boxes_.shape.side(boxes_.line)) - box_.skipped(boxes_.line),
                uint32);
  }
  // The columns of one of `folds.threads()` threads.
  std::vector<Box::Spot> columns_of(ir::Value thread) {
    return box_.spots(boxes_.folds, box_.start_of(boxes_.folds, thread));
  }

  // `tile` counts in the order of the scan.
  void load(ir::Value tile) {
    if (task_.scan.reverse) tile = writer_.uniform(boxes_.tiles() - 1) - tile;
    box_.move_to({boxes_.line}, tile);
    auto put = [&](Evaluator& at, std::span<const Box::Spot> batch) {
      box_.put(slots_, batch, tuples_of(at, task_.held.values));
    };
    box_.sweep(task_.reads.subspan(1), boxes_.shape.cover(task_.reads[0].axes), put);
    builder_.barrier();
  }

  // Takes `count` places of a column into `running`, and gives their slots and results.
  std::vector<std::pair<ir::Value, ir::Values>> fold(const Box::Spot& column, ir::Value first,
                                                     int count, const Accumulators& running) {
    const graph::Scan& scan = task_.scan;
    ir::Value pitch = cast(box_.pitch(boxes_.line), uint32);
    ir::Value skipped = cast(box_.skipped(boxes_.line), uint32);
    ir::Value place = skipped + (scan.reverse ? places() - 1 - first : first);
    ir::Value slot = cast(column.slot, uint32) + place * pitch;
    std::vector<std::pair<ir::Value, ir::Values>> stretch;
    for (int i = 0; i < count; ++i, slot = scan.reverse ? slot - pitch : slot + pitch) {
      stretch.emplace_back(slot, cast_each(slots_.get(slot), scan.reducer->dtypes));
    }
    for (auto& [_, tuple] : stretch) {
      ir::Values before = running.get();
      running.set(combine(scan.reducer->combine, before, tuple));
      tuple = scan.exclusive ? before : running.get();
    }
    return stretch;
  }

  void put(ir::Value slot, const ir::Values& result) { slots_.put(slot, cast_each(result, held_)); }

  void store() {
    builder_.barrier();
    box_.sweep(boxes_.stores, [&](Evaluator& at, std::span<const Box::Spot> batch) {
      std::vector<ir::Values> results;
      for (const Box::Spot& spot : batch) {
        results.push_back(slots_.get(spot.slot));
      }
      write_results(at, task_.call, results);
    });
  }

 private:
  KernelWriter& writer_;
  ir::Builder& builder_;
  const Task& task_;
  const ScanBoxes& boxes_;
  Box box_;
  std::vector<DType> held_;
  BoxSlots slots_;
};

void record_walk(KernelWriter& writer, const Task& task) {
  ir::Builder& builder = writer.builder;
  const Cover& folds = task.boxes.folds;
  ScanBox box(writer, task, writer.group());
  std::vector<Accumulators> running;
  running.reserve(folds.rounds());
  for (int i = 0; i < folds.rounds(); ++i) running.emplace_back(box.identity());
  int unroll = std::max(1, kUnroll >> ceil_log2(folds.rounds()));
  auto scan_tile = [&](ir::Value tile) {
    box.load(tile);
    builder.if_(writer.thread() < writer.uniform(folds.threads()), [&] {
      std::vector<Box::Spot> columns = box.columns_of(writer.thread());
      in_stretches(builder.integer(uint32, 0), box.places(), unroll, [&](ir::Value at, int count) {
        for (std::size_t i = 0; i < columns.size(); ++i) {
          builder.if_(columns[i].is_own, [&] {
            for (const auto& [slot, result] : box.fold(columns[i], at, count, running[i])) {
              box.put(slot, result);
            }
          });
        }
      });
    });
    box.store();
  };
  if (task.boxes.tiles() == 1) return scan_tile(writer.literal(0));
  builder.for_(writer.literal(0), writer.uniform(task.boxes.tiles()), 1, [&](ir::Value tile) {
    scan_tile(tile);
    builder.barrier();
  });
}

// Gives the totals of the columns. Only the kernel that `finishes` does more.
ir::Values record_teams(TeamScan& teams, const Task& task, const LookBack& look_back,
                        bool finishes) {
  KernelWriter& writer = teams.writer();
  ScanBox box(writer, task, look_back.bundle(writer));
  box.load(look_back.tile(writer));
  ScanRuns runs(teams, task.boxes.columns(), box.places());
  Box::Spot column = box.columns_of(cast(runs.column(), writer.index_dtype()))[0];
  Accumulators running(box.identity());
  in_stretches(runs.first(), runs.end(), kUnroll,
               [&](ir::Value at, int count) { box.fold(column, at, count, running); });
  ir::Workgroup::Prefix prefix = teams.prefix(runs.to_team(running.get()));
  if (!finishes) return prefix.total;

  look_back.post(teams, prefix.total);
  running.set(runs.from_team(prefix.before));
  ir::Values earlier;
  if (look_back.is_needed()) earlier = runs.from_last(look_back.before(teams));
  in_stretches(runs.first(), runs.end(), kUnroll, [&](ir::Value at, int count) {
    // Joined last, so that a result rounds only once at the size of the whole line's sum.
    for (const auto& [slot, result] : box.fold(column, at, count, running)) {
      box.put(slot, earlier.empty() ? result : teams.combine(earlier, result));
    }
  });
  box.store();
  return prefix.total;
}

Recipe record(const Step& step, const Task& task, const Capabilities& capabilities) {
  const ScanBoxes& boxes = task.boxes;
  Recipe recipe{"scan " + boxes.shape.describe()};
  KernelWriter writer("scan", step, capabilities);
  if (!boxes.has_teams) {
    recipe.strategy += ", serial";
    record_walk(writer, task);
    recipe.launches.push_back(writer.finish(boxes.bundles()));
    return recipe;
  }
  const ir::Reducer& reducer = *task.scan.reducer;
  LookBack look_back(step, reducer, {boxes.tiles(), boxes.bundles(), boxes.columns()},
                     capabilities);
  recipe.strategy += ", " + look_back.describe();
  look_back.prepare(recipe,
                    [&](TeamScan& teams) { return record_teams(teams, task, look_back, false); });
  TeamScan teams(writer, reducer, boxes.columns());
  record_teams(teams, task, look_back, true);
  recipe.launches.push_back(writer.finish(look_back.groups()));
  return recipe;
}

}  // namespace

std::optional<Recipe> box_scan_recipe(const graph::Scan& scan, const Lines& lines,
                                      const Capabilities& capabilities) {
  if (lines.length() == 1 || lines.iterations() > 0 ||
      lines.step().extents.size() >= plan::kMaxAxes || !suits_boxes(*scan.reducer)) {
    return std::nullopt;
  }
  Step step = as_map(lines);
  int line = lines.step().line[0];
  step.rows.push_back(line);
  for (plan::Store& store : step.stores) store.over = 0;
  Survey survey(step);
  if (!survey.is_large()) return std::nullopt;
  std::vector<Order> orders = find_orders(step, survey);
  if (orders.empty()) return std::nullopt;
  // Other methods store whole words.
  if (orders[0].element_bytes < kWordBytes && !capabilities.narrow_stores) return std::nullopt;
  std::span<const Order> reads = orders;
  if (orders.size() > 1 && orders[0].values.empty()) reads = reads.subspan(1);
  Order held = held_values(step, lines.call());
  int slot_bytes = BoxSlots::bytes_for(dtypes_of(step, held), capabilities);
  int room =
      box_room(step, survey, capabilities, reads.subspan(1), {slot_bytes, kTeamBytes}, kRounds);
  if (room < kMinRounds * kGroupSize) return std::nullopt;
  ScanBoxes boxes(step, line, *scan.reducer, orders, slot_bytes, room, capabilities);
  if (orders.size() == 1 && suits_others(lines, survey, boxes, capabilities)) return std::nullopt;
  return record(step, {scan, lines.call(), survey, boxes, reads, held}, capabilities);
}

}  // namespace plait::kernels
