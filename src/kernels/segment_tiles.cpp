// Two ways to reduce the segments of a tile. Threads that lie side by side meet the same ends, and
// write adjacent results, so each can simply walk. Threads that lie along one line would branch
// apart and scatter their writes, so they scan the tile in shared memory and pick the totals there.
#include "kernels/segment_tiles.h"

#include <algorithm>
#include <numeric>

#include "ir/exchange.h"
#include "kernels/team_scan.h"
#include "kernels/tiling.h"

namespace plait::kernels {
namespace {

// The most places in a stretch. A word holds a flag for each.
constexpr int kLongestStretch = 16;
// The most that a walk loads at once, where lines lie side by side.
constexpr int kBatchAcross = 8;
constexpr int kMaxLanes = 32;
// Where segments are shorter than this on average, a thread loads the offsets of several at once.
constexpr int kShortSegment = 4;
constexpr int kSegmentsAtOnce = 4;
// The most lines in one thread, and the most bytes of their accumulators.
constexpr int kMaxWidth = 4;
constexpr int kMaxTotalBytes = 32;
// The most instructions of fused work to unroll.
constexpr std::int64_t kMaxBatchCode = 2048;

// More shared memory than this takes the room that loads in flight need in the cache.
constexpr int kMaxSharedBytes = 26624;
// What a scan across the workgroup may take of it.
constexpr int kScanBytes = 4096 + 64;
// A thread that would need more loads than this for its own stretch shares them with the others.
constexpr int kMaxLoadsApart = 4;

// In shared memory, stretches are this much further apart than their length, which puts them in
// different banks.
constexpr int kPadding = 1;

int padded_capacity(const Crew& crew) {
  return kGroupSize / std::min(crew.lanes, 2) * (crew.stretch_length + kPadding);
}

int tuple_bytes(const Lines& lines) {
  return words_in(lines.call().primitive->reducer()->dtypes) * kWordBytes;
}

int line_width(const Lines& lines) {
  if (!lines.lie_side_by_side()) return 1;
  std::int64_t inner = lines.call().inner;
  int most = std::clamp(kMaxTotalBytes / tuple_bytes(lines), 1, kMaxWidth);
  if (inner == lines.count() && inner == 3 && inner <= most) return 3;  // No vector fits these.
  auto width = static_cast<int>(std::gcd<std::int64_t>(lines.vector_across(), inner));
  while (width > most) width /= 2;
  return width;
}

bool is_affordable(const Lines& lines, const Crew& crew, int batch) {
  return batch == 1 || batch * crew.width * lines.code() <= kMaxBatchCode;
}

Crew choose_crew(const Lines& lines, std::int64_t items, const Capabilities& capabilities) {
  int most_lanes = lines.lie_side_by_side() ? kMaxLanes : 1;
  // Where a place for each thread is enough, the kernel is far quicker to compile.
  bool is_tiny = items * lines.count() <= kGroupSize;
  for (int places = is_tiny ? 1 : kLongestStretch;; places /= 2) {
    Crew crew(lines.count(), items, line_width(lines), most_lanes, places);
    int shared =
        crew.lanes > 1
            ? padded_capacity(crew) * static_cast<int>(itemsize(index_dtype_for(lines.step())))
            : padded_capacity(crew) * crew.width * tuple_bytes(lines) + kGroupSize * kWordBytes;
    bool fits = shared + kScanBytes <= std::min(capabilities.shared_bytes, kMaxSharedBytes) &&
                places * crew.width * lines.iterations() <= kMaxLoopIterations / 2 &&
                (crew.lanes > 1 || is_affordable(lines, crew, places));
    if (fits || places == 1) return crew;
  }
}

// One workgroup's tile, and the two ways.
class TileKernel {
 public:
  TileKernel(const Lines& lines, const SegmentTiles& tiles, const Summaries* summaries,
             const Capabilities& capabilities);

  void scan();
  void walk();
  Launch finish() { return writer_.finish(tiles_.count * crew_.blocks); }

 private:
  using SegmentVisitor = std::function<void(ir::Value segment, ir::Value start, ir::Value end)>;

  ir::Value aligned(ir::Value place) const { return place & -tiles_.vector; }
  /// Where shared memory holds the place at `distance` from the origin.
  ir::Value slot_at(ir::Value distance) const {
    return distance + (distance >> ceil_log2(crew_.stretch_length)) * kPadding;
  }
  ir::Value own_slot() const { return fold_.stretch() * (crew_.stretch_length + kPadding); }
  /// Shares out the segments that end in the tile among the stretches.
  void for_each_segment(const SegmentVisitor& visit);
  /// A batch of places, in vectors that are `pitch` apart, from `distance` after the origin on.
  std::vector<ir::Values> read(ir::Value distance, int pitch);
  /// Gives the flags of a thread's places at which the open segment starts. It has two barriers.
  ir::Value flag_starts(const std::function<void()>& meanwhile);

  const Lines& lines_;
  const SegmentTiles& tiles_;
  const Crew& crew_;
  const Summaries* summaries_;
  KernelWriter writer_;
  ir::Builder& builder_;
  SegmentFold fold_;
  // The segments that end in the tile, and its places.
  ir::Value first_segment_;
  ir::Value end_segment_;
  ir::Value first_place_;
  ir::Value end_place_;
  ir::Value origin_;  // Where the first stretch starts.
};

TileKernel::TileKernel(const Lines& lines, const SegmentTiles& tiles, const Summaries* summaries,
                       const Capabilities& capabilities)
    : lines_(lines),
      tiles_(tiles),
      crew_(tiles.crew),
      summaries_(summaries),
      writer_("segment_reduce", lines.step(), capabilities),
      builder_(writer_.builder),
      fold_(writer_, lines, crew_) {
  if (summaries == nullptr) {
    first_segment_ = first_place_ = writer_.literal(0);
    end_segment_ = writer_.uniform(tiles.segments);
    end_place_ = writer_.uniform(lines.length());
  } else {
    ir::StorageId ended_before = writer_.buffer(summaries->slot);
    first_segment_ = builder_.load(ended_before, writer_.index_dtype(), fold_.tile());
    end_segment_ = builder_.load(ended_before, writer_.index_dtype(), fold_.tile() + 1);
    ir::Value length = writer_.uniform(tiles.length);
    ir::Value item = fold_.tile() * length;
    first_place_ = item - first_segment_;
    end_place_ = minimum(item + length, writer_.uniform(tiles.items)) - end_segment_;
  }
  origin_ = aligned(first_place_);
}

void TileKernel::for_each_segment(const SegmentVisitor& visit) {
  bool are_many = summaries_ != nullptr && tiles_.segments * kShortSegment > lines_.length();
  int at_once = are_many ? kSegmentsAtOnce : 1;
  ir::Value pitch = fold_.stretch_count();
  auto visit_some = [&](ir::Value first) {
    ir::Values starts;
    ir::Values ends;
    for (int i = 0; i < at_once; ++i) {
      ir::Value segment = i == 0 ? first : minimum(first + pitch * i, end_segment_ - 1);
      starts.push_back(offset_at(writer_, lines_, segment));
      ends.push_back(offset_at(writer_, lines_, segment + 1));
    }
    visit(first, starts[0], ends[0]);
    for (int i = 1; i < at_once; ++i) {
      ir::Value segment = first + pitch * i;
      builder_.if_(segment < end_segment_, [&] { visit(segment, starts[i], ends[i]); });
    }
  };
  builder_.for_(first_segment_ + fold_.stretch(), end_segment_, pitch * at_once, visit_some);
}

std::vector<ir::Values> TileKernel::read(ir::Value distance, int pitch) {
  // Loads beyond the tile all go to one place, which the cache has.
  ir::Value limit = aligned(maximum(end_place_, 1) - 1);
  ir::Values starts;
  for (int i = 0; i < tiles_.batch / tiles_.vector; ++i) {
    starts.push_back(minimum(origin_ + distance + i * pitch, limit));
  }
  if (crew_.width == 1) {
    return lines_.read_along(writer_, fold_.first_line(), starts, tiles_.vector);
  }
  std::vector<ir::Values> elements(starts.size());
  for (int first = 0; first < crew_.width; first += crew_.run()) {
    std::vector<ir::Values> tuples =
        lines_.read_across(writer_, fold_.first_line() + first, crew_.run(), starts);
    for (std::size_t i = 0; i < tuples.size(); ++i) {
      ir::Values& place = elements[i / crew_.run()];
      place.insert(place.end(), tuples[i].begin(), tuples[i].end());
    }
  }
  return elements;
}

ir::Value TileKernel::flag_starts(const std::function<void()>& meanwhile) {
  ir::StorageId flags = builder_.declare({ir::Space::shared, uint32, kGroupSize});
  auto flag_of = [&](ir::Value distance) {
    return 1 << cast(distance & (crew_.stretch_length - 1), uint32);
  };
  ir::Value thread = builder_.local_id();
  builder_.store(flags, thread, select(thread == 0, flag_of(first_place_ - origin_), 0));
  builder_.barrier();
  for_each_segment([&](ir::Value /*segment*/, ir::Value start, ir::Value end) {
    builder_.if_(start != end, [&] {
      builder_.atomic(ir::AtomicOp::bit_or, flags,
                      (end - origin_) >> ceil_log2(crew_.stretch_length), flag_of(end - origin_));
    });
  });
  meanwhile();
  builder_.barrier();
  return builder_.load(flags, uint32, thread);
}

void TileKernel::scan() {
  int vector = tiles_.vector;
  ir::Exchange running(builder_, static_cast<std::uint32_t>(padded_capacity(crew_)));
  bool shares_loads = tiles_.batch / vector * (crew_.width / crew_.run()) > kMaxLoadsApart;
  ir::Value distance = fold_.stretch() * (shares_loads ? vector : crew_.stretch_length);
  int pitch = shares_loads ? vector * kGroupSize : vector;
  // These loads are under way while the flags are set.
  std::vector<ir::Values> elements = read(distance, pitch);
  ir::Value first_end = offset_at(writer_, lines_, first_segment_ + 1);
  ir::Value last_start = offset_at(writer_, lines_, end_segment_);
  ir::Value flags = flag_starts([&] {
    for (int i = 0; shares_loads && i < tiles_.batch; ++i) {
      int beyond = i / vector * pitch;
      running.put(
          slot_at(distance) + (beyond + beyond / crew_.stretch_length * kPadding + i % vector),
          elements[i]);
    }
  });
  for (int i = 0; shares_loads && i < tiles_.batch; ++i) {
    elements[i] = running.get(own_slot() + i, fold_.identity());
  }

  // With constant masks, NVIDIA's compiler spends three instructions on each flag and not one.
  ir::Value first_flag = writer_.argument(uint32, {1});
  ir::Values open = elements[0];
  for (int i = 0; i < tiles_.batch; ++i) {
    ir::Value restarts = (flags & (first_flag << i)) != 0;
    if (i > 0) open = ir::select_each(restarts, elements[i], fold_.joined(open, elements[i]));
    running.put(own_slot() + i, open);
  }
  // The padding after a stretch takes what those before it left open. Every total starts from the
  // identity, as in a walk, which decides the sign of a zero.
  running.put(own_slot() + crew_.stretch_length,
              fold_.joined(fold_.identity(), fold_.carried({open, flags != 0}).totals));
  builder_.barrier();

  // Of a segment's elements within the tile.
  auto totals = [&](ir::Value start, ir::Value end) {
    ir::Value first = maximum(start, first_place_) - origin_;
    ir::Value has_elements = end - origin_ > first;
    ir::Value last = select(has_elements, end - origin_ - 1, 0);
    ir::Value stretch_start = last & -crew_.stretch_length;
    ir::Values own = running.get(slot_at(last), open);
    ir::Values before = running.get(slot_at(stretch_start) + crew_.stretch_length, open);
    own = fold_.joined(ir::select_each(first < stretch_start, before, fold_.identity()), own);
    return ir::select_each(has_elements, own, fold_.identity());
  };
  for_each_segment([&](ir::Value segment, ir::Value start, ir::Value end) {
    fold_.write(segment, totals(start, end));
  });
  if (summaries_ == nullptr) return;
  builder_.if_(fold_.stretch() == kGroupSize - 1, [&] {
    ir::Value mark = select(first_segment_ < end_segment_, first_segment_ + 1, 0);
    fold_.leave_head(*summaries_, mark, totals(first_place_, minimum(first_end, end_place_)));
    fold_.leave_tail(*summaries_, totals(last_start, end_place_));
  });
}

void TileKernel::walk() {
  // At the place after the last of each segment with elements, its index plus 1.
  ir::StorageId marks = builder_.declare({ir::Space::shared, writer_.index_dtype(),
                                          static_cast<std::uint32_t>(padded_capacity(crew_))});
  builder_.for_(writer_.thread(), fold_.stretch_count() * (crew_.stretch_length + kPadding),
                kGroupSize,
                [&](ir::Value slot) { builder_.store(marks, slot, writer_.literal(0)); });
  builder_.barrier();
  builder_.if_(fold_.is_active(), [&] {
    for_each_segment([&](ir::Value segment, ir::Value start, ir::Value end) {
      builder_.if_(start == end, [&] { fold_.write(segment, fold_.identity()); });
      builder_.if_((start != end) & (fold_.lane() == 0),
                   [&] { builder_.store(marks, slot_at(end - origin_), segment + 1); });
    });
  });
  builder_.barrier();

  SegmentWalk walk(fold_);
  auto take_batch = [&](ir::Value step) {
    ir::Value distance = fold_.stretch() * crew_.stretch_length + step;
    std::vector<ir::Values> elements = read(distance, tiles_.vector);
    ir::Values ends;
    for (int i = 0; i < tiles_.batch; ++i) {
      ends.push_back(builder_.load(marks, writer_.index_dtype(), own_slot() + step + i));
    }
    ir::Value within = origin_ + distance - first_place_;  // It wraps before the tile.
    for (int i = 0; i < tiles_.batch; ++i) {
      builder_.if_(ends[i] != 0, [&] { walk.close(ends[i]); });
      walk.add(elements[i], within + i < end_place_ - first_place_);
    }
  };
  builder_.if_(fold_.is_active(), [&] {
    builder_.for_(writer_.literal(0), crew_.stretch_length, tiles_.batch, take_batch);
  });
  walk.finish(summaries_);
}

}  // namespace

SegmentTiles::SegmentTiles(const Lines& lines, const Capabilities& capabilities)
    : segments(lines.call().primitive->results[0].extent),
      items(lines.length() + segments),
      crew(choose_crew(lines, items, capabilities)),
      batch(crew.stretch_length) {
  if (crew.lanes > 1 && lines.lie_side_by_side()) batch = std::min(batch, kBatchAcross);
  while (!is_affordable(lines, crew, batch)) batch /= 2;
  vector = lines.lie_side_by_side() ? 1 : std::min(lines.vector_along(), batch);
  if (items <= crew.capacity()) return;
  // Loads start at the multiple of a vector before the tile.
  length = crew.capacity() - (vector > 1 ? vector : 0);
  count = ceil_div(items, length);
}

ir::Value offset_at(KernelWriter& writer, const Lines& lines, ir::Value index) {
  int table = lines.call().tables[0];
  return cast(writer.builder.load(writer.buffer(table), lines.step().buffers[table].dtype, index),
              writer.index_dtype());
}

Launch reduce_tiles(const Lines& lines, const SegmentTiles& tiles, const Summaries* summaries,
                    const Capabilities& capabilities) {
  TileKernel kernel(lines, tiles, summaries, capabilities);
  tiles.crew.lanes == 1 ? kernel.scan() : kernel.walk();
  return kernel.finish();
}

}  // namespace plait::kernels
