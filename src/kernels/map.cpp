// The element-wise kernel.
#include "kernels/map.h"

#include <fmt/core.h>

namespace plait::kernels {
namespace {

// For each thread: enough to keep memory busy.
constexpr int kBytesInFlight = 32;
// A thread that spends this many instructions on an element has no loads under way for much of its
// life, so it needs twice as many.
constexpr std::int64_t kLongCode = 100;
// Larger blocks have longer runs.
constexpr int kBlockBytesInFlight = 64;

}  // namespace

RowBlocks::RowBlocks(const plan::Step& step, const Survey& survey)
    : survey_(survey),
      rows_(plan::set_of(step.rows)),
      walk_(Walk::of_rolled(step, step.rows, survey.tiling())),
      remainder_(walk_.remainder()) {
  auto chunks_with = [&](int bytes) {
    return survey.serial_iterations() == 0 ? survey.chunks_for(walk_.axes(), bytes) : 1;
  };
  bool is_long = survey.is_large() && code_of(step) >= kLongCode;
  chunks_ = chunks_with(is_long ? 2 * kBytesInFlight : kBytesInFlight);
  if (survey.is_large() && walk_.axes() != 0) {
    int last = plan::list_of(walk_.axes()).back();
    for (const Access& access : survey.dominant()) {
      int fastest = survey.fastest_axis(access);
      if (fastest == plan::kNone || fastest == last || !plan::contains(walk_.axes(), fastest) ||
          access.address->strides[last] == 0) {
        continue;
      }
      int chunks = chunks_with(kBlockBytesInFlight);
      Walk blocked = walk_;
      blocked.interleave(last, fastest, kGroupBits + ceil_log2(chunks));
      // Padding the blocks adds positions, which must still fit the index.
      interleaved_ = blocked.count() <= kMaxNarrowIndex || index_dtype_for(step) == uint64;
      if (!interleaved_) break;
      walk_ = blocked;
      chunks_ = chunks;
      break;
    }
  }
  whole_blocks_ = ceil_div(walk_.count(), std::int64_t{kGroupSize} * chunks_);
}

int RowBlocks::elements_per_thread() const { return chunks_ * survey_.tiling().count(rows_); }

std::string RowBlocks::describe() const {
  return fmt::format("{} rows a thread{}", elements_per_thread(),
                     interleaved_ ? ", in square blocks" : "");
}

void RowBlocks::record(KernelWriter& writer, ir::Value block, const Body& body) const {
  auto record_walk = [&](const Walk& walk, ir::Value walk_block, int chunks) {
    ir::Value first = walk_block * (kGroupSize * chunks) + writer.thread();
    ir::Value end = writer.uniform(walk.count());
    writer.builder.if_(first < end, [&] {
      Evaluator evaluator(writer, survey_.tiling());
      evaluator.bind(walk.place(writer, first, kGroupSize, chunks, end), Spread::rows);
      body(evaluator);
    });
  };
  if (!remainder_) return record_walk(walk_, block, chunks_);
  ir::Value whole = writer.uniform(whole_blocks_);
  writer.builder.if_(
      block < whole, [&] { record_walk(walk_, block, chunks_); },
      [&] { record_walk(*remainder_, block - whole, 1); });
}

Recipe map_recipe(const plan::Step& step, const Survey& survey, const Capabilities& capabilities) {
  RowBlocks blocks(step, survey);
  KernelWriter writer("map", step, capabilities);
  blocks.record(writer, writer.group(), [&](Evaluator& evaluator) {
    if (step.reductions.empty()) evaluator.load_early();
    for (const plan::Store& store : step.stores) evaluator.write(store);
  });
  return {"map, " + blocks.describe(), {writer.finish(blocks.count())}};
}

}  // namespace plait::kernels
