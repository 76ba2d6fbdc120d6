// Shares the lines out as a map does its rows, so they get its vectors and its blocks.
#include "kernels/serial_scan.h"

#include "kernels/map.h"
#include "kernels/scan_map.h"
#include "kernels/tiling.h"
#include "plan/loop_work.h"

namespace plait::kernels {
namespace {

using plan::Step;

// No longer than a thread's share of a reduction, so that sums are as accurate.
constexpr std::int64_t kMaxLength = 256;
// What a multiprocessor must have in flight to keep memory busy.
constexpr std::int64_t kBytesToFill = 32 << 10;

// Takes in the elements at the place that `at` is bound to, and writes their results.
void scan_place(Evaluator& at, const graph::Scan& scan, const plan::PrimitiveCall& call,
                const std::vector<Accumulators>& running) {
  const Step& step = at.writer().step();
  std::vector<ir::Values> results;
  at.frame().grid(plan::set_of(step.rows)).for_each([&](const Point& point) {
    const Accumulators& total = running[results.size()];
    ir::Values before = total.get();
    ir::Values element;
    for (int operand : call.operands) element.push_back(at[operand].at(point));
    ir::Values after = combine(scan.reducer->combine, before, element);
    total.set(after);
    results.push_back(scan.exclusive ? before : after);
  });
  write_results(at, call, results);
}

}  // namespace

bool suits_serial_scan(const Lines& lines, const Capabilities& capabilities) {
  std::int64_t size = 0;
  for (int slot : lines.call().results) {
    if (slot != plan::kNone) size += static_cast<int>(itemsize(lines.step().buffers[slot].dtype));
  }
  return lines.length() > 1 && lines.length() <= kMaxLength && lines.iterations() == 0 &&
         lines.step().extents.size() < plan::kMaxAxes &&
         lines.call().inner >= kSectorBytes / size && lines.call().inner > 1 &&
         !plan::may_loop(lines.call().primitive->reducer()->combine) &&
         lines.count() >= capabilities.multiprocessors * kBytesToFill / size;
}

Recipe serial_scan_recipe(const graph::Scan& scan, const Lines& lines,
                          const Capabilities& capabilities) {
  Step step = as_map(lines);
  int line = lines.step().line[0];
  Survey survey(step);
  RowBlocks blocks(step, survey);
  KernelWriter writer("scan", step, capabilities);
  blocks.record(writer, writer.group(), [&](Evaluator& rows) {
    rows.hoist(lines.call().operands, plan::axis_bit(line));
    std::vector<Accumulators> running;
    rows.frame().grid(plan::set_of(step.rows)).for_each([&](const Point&) {
      running.emplace_back(identity_of(writer.builder, *scan.reducer));
    });
    ir::Value length = writer.uniform(lines.length());
    writer.builder.for_(writer.literal(0), length, 1, [&](ir::Value i) {
      Evaluator at = rows;
      at.bind({{line}, {1}, {{scan.reverse ? length - 1 - i : i}}}, Spread::none);
      scan_place(at, scan, lines.call(), running);
    });
  });
  return {"scan, serial, " + blocks.describe(), {writer.finish(blocks.count())}};
}

}  // namespace plait::kernels
