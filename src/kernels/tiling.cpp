// Unrolls short axes, and widens others until loads and stores are whole vectors.
#include "kernels/tiling.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "plan/loop_work.h"

namespace plait::kernels {
namespace {

using plan::AxisSet;
using plan::kNone;
using plan::Value;

constexpr std::int64_t kLargeWork = 1 << 20;
// An access is dominant if it touches at least this share of the elements that the largest does.
constexpr std::int64_t kDominantShare = 4;
constexpr std::int64_t kReuse = 64;
// In a shorter line the remainder could be more work than the whole tiles.
constexpr std::int64_t kMinRaggedLine = 256;

// Each unrolled extent is a kernel of its own, so only a loop that runs many times gets the longer.
constexpr std::int64_t kMaxUnrolled = 8;
constexpr std::int64_t kMaxUnrolledInLoop = 32;

// Bounds on the registers of one value, and on the code of the kernel.
constexpr int kMaxTile = 64;
constexpr std::int64_t kMaxCode = 6000;
constexpr int kMaxChunks = 16;

constexpr int kMinStencilLoads = 3;
// Fewer rows read too many twice, and more take too many registers.
constexpr int kStencilRows = 8;

int size_of(DType dtype) { return static_cast<int>(itemsize(dtype)); }

// The axes of the tile that computing a value runs over.
AxisSet working_axes(const plan::Step& step, const Value& value) {
  if (value.kind != Value::Kind::reduce) return value.axes;
  return value.axes | plan::set_of(step.reductions[value.slot].over);
}

}  // namespace

bool is_argument_position(const plan::Step& step, const Value& value) {
  if (value.kind != Value::Kind::position || value.divisor != 1 || value.modulus != 0) return false;
  return std::any_of(step.values.begin(), step.values.end(), [&](const Value& reader) {
    return reader.kind == Value::Kind::call && &step.values[reader.operands[0]] == &value;
  });
}

std::int64_t code_of(const plan::Step& step) {
  std::int64_t total = 0;
  for (const Value& value : step.values) total += step.code_of(value);
  return total;
}

int Tiling::count(AxisSet axes) const {
  int product = 1;
  for (int axis : plan::list_of(axes)) product *= width[axis];
  return product;
}

Run Tiling::run_of(const plan::Address& address, DType dtype) const {
  Run run;
  AxisSet in_run = 0;
  for (bool open = true; open;) {
    open = false;
    for (int axis = 0; axis < static_cast<int>(width.size()); ++axis) {
      if (width[axis] == 1 || address.strides[axis] != run.length) continue;
      run.axes.push_back(axis);
      run.length *= width[axis];
      in_run |= plan::axis_bit(axis);
      open = plan::contains(unrolled, axis);
      break;
    }
  }
  std::int64_t alignment = std::gcd<std::int64_t>(kVectorBytes / size_of(dtype), run.length);
  alignment = std::gcd(alignment, address.offset);
  for (int axis = 0; axis < static_cast<int>(width.size()); ++axis) {
    if (!plan::contains(in_run, axis)) alignment = std::gcd(alignment, address.strides[axis]);
  }
  for (const plan::Address::Term& term : address.terms)
    alignment = std::gcd(alignment, term.stride);
  run.vector = static_cast<int>(alignment);
  return run;
}

Survey::Survey(const plan::Step& step) : step_(step) {
  tiling_.width.resize(step.extents.size(), 1);
  AxisSet rows = plan::set_of(step.rows);
  AxisSet line = plan::set_of(step.line);
  is_large_ = step.count(rows | line) >= kLargeWork;
  for (const Value& value : step.values) {
    is_large_ = is_large_ || step.count(rows | value.axes) >= kLargeWork;
  }
  find_dominant();
  unroll_short_axes();

  // Where all rows read the same line from cache, arithmetic is the limit, and more rows a thread
  // only cost registers.
  bool streams =
      step.count(step.axes_of(*dominant_[0].address)) >= step.count(rows | line) / kReuse;
  // A walk may have one axis that its width does not divide, if the rest can be done separately.
  bool walks_line = (line & ~tiling_.unrolled) != 0;
  bool rows_ragged = walks_line;
  for (std::size_t i = step.rows.size(); streams && i-- > 0;) {
    int axis = step.rows[i];
    widen(axis, !rows_ragged);
    rows_ragged = rows_ragged || step.extents[axis] % tiling_.width[axis] != 0;
  }
  widen_stencil(!rows_ragged);
  // The remainder comes after all the tiles, which is its place only on a line of one axis.
  bool may_come_last = step.line_commutes() || step.line.size() == 1;
  if (walks_line)
    widen(step.line.back(), may_come_last && step.extents[step.line.back()] >= kMinRaggedLine);
  for (const plan::Reduction& reduction : step.reductions) {
    if (reduction.over.empty() || plan::contains(line, reduction.over.back())) continue;
    widen(reduction.over.back(), false);
  }
}

void Survey::find_dominant() {
  for (const plan::Store& store : step_.stores) {
    dominant_.push_back({&store.address, step_.values[store.value].dtype, true});
  }
  for (const Value& value : step_.values) {
    if (value.kind == Value::Kind::load) dominant_.push_back({&value.address, value.dtype, false});
    if (is_argument_position(step_, value)) dominant_.push_back({&value.address, int32, false});
  }
  auto count = [&](const Access& access) { return step_.count(step_.axes_of(*access.address)); };
  std::int64_t most = 0;
  for (const Access& access : dominant_) most = std::max(most, count(access));
  std::erase_if(dominant_, [&](const Access& a) { return count(a) < most / kDominantShare; });
  std::stable_sort(dominant_.begin(), dominant_.end(),
                   [&](const Access& a, const Access& b) { return bytes_of(a) > bytes_of(b); });
}

void Survey::unroll_short_axes() {
  for (int axis : plan::list_of(step_.tiny)) {
    tiling_.width[axis] = static_cast<int>(step_.extents[axis]);
  }
  tiling_.unrolled = step_.tiny;
  if (!is_large_) return;

  AxisSet line = plan::set_of(step_.line);
  AxisSet outer = plan::set_of(step_.rows) | step_.tiny;
  if (!step_.has_wide_reductions() && step_.count(line) <= kMaxUnrolledInLoop) try_unrolling(line);
  for (const Value& value : step_.values) {
    if (value.kind != Value::Kind::reduce) continue;
    AxisSet over = plan::set_of(step_.reductions[value.slot].over);
    std::int64_t limit = (value.axes & ~outer) != 0 ? kMaxUnrolledInLoop : kMaxUnrolled;
    if ((over & line) == 0 && step_.count(over) <= limit) try_unrolling(over);
  }
  // Where the fastest axis in memory is short, vectors must reach across it.
  for (int axis : step_.rows) {
    auto runs_along = [&](const Access& access) { return access.address->strides[axis] == 1; };
    // Several vectors a thread write parts of sectors, which is slower than writing single words.
    auto writes_words = [&](const Access& access) {
      return runs_along(access) && access.is_store && size_of(access.dtype) >= kWordBytes;
    };
    if (step_.extents[axis] <= kMaxUnrolled &&
        std::any_of(dominant_.begin(), dominant_.end(), runs_along) &&
        std::none_of(dominant_.begin(), dominant_.end(), writes_words)) {
      try_unrolling(plan::axis_bit(axis));
    }
  }
}

void Survey::try_unrolling(AxisSet axes) {
  Tiling before = tiling_;
  for (int axis : plan::list_of(axes)) tiling_.width[axis] = static_cast<int>(step_.extents[axis]);
  tiling_.unrolled |= axes;
  if (!is_affordable(0, 1)) tiling_ = before;
}

void Survey::widen(int axis, bool may_be_ragged) {
  if (tiling_.width[axis] != 1) return;
  // The widest element type sets the width, so that a subgroup's vectors are adjacent.
  std::vector<Access> along;
  int width = kVectorBytes;
  int least = 1;
  for (const Access& access : dominant_) {
    Run run = tiling_.run_of(*access.address, access.dtype);
    bool open = (plan::set_of(run.axes) & ~tiling_.unrolled) == 0;
    if (!open || access.address->strides[axis] != run.length) continue;
    // Atomics move one element each, so they want adjacent threads on adjacent elements.
    if (access.is_store && !graph::replaces(step_.stores[0].update)) return;
    along.push_back(access);
    int vector = kVectorBytes / size_of(access.dtype);
    width = std::min(width, vector / std::gcd(vector, run.length));
    if (access.is_store) least = std::max(least, kWordBytes / size_of(access.dtype) / run.length);
  }
  if (along.empty()) return;

  std::int64_t extent = step_.extents[axis];
  width = std::max(width, least);
  auto takes = [&](int wanted) {
    tiling_.width[axis] = wanted;
    return extent >= wanted && (extent % wanted == 0 || may_be_ragged) && is_affordable(0, 1);
  };
  auto is_whole = [&](const Access& access) {
    Run run = tiling_.run_of(*access.address, access.dtype);
    return run.vector == std::gcd(kVectorBytes / size_of(access.dtype), run.length);
  };
  // Each narrower vector is one more kernel, which only large work pays for.
  for (int narrowest = is_large_ ? 2 : std::max(width, 2); width >= narrowest; width /= 2) {
    if (!takes(width)) continue;
    double balance = 0;  // At most a third of the bytes may miss out on vectors.
    for (const Access& access : along) {
      balance += static_cast<double>(bytes_of(access)) * (is_whole(access) ? 1 : -2);
    }
    if (balance >= 0) return;
  }
  // Narrow elements cost too much to address one by one, so they share a tile even if unaligned.
  width = kWordBytes / size_of(along[0].dtype);
  auto suits = [&](const Access& access) { return !access.is_store || is_whole(access); };
  for (; is_large_ && width > 1; width /= 2) {
    if (takes(width) && std::ranges::all_of(along, suits)) return;
  }
  tiling_.width[axis] = 1;
}

// Several windows on one array most often overlap. A thread that takes several rows then finds most
// of what it reads in the nearest cache.
void Survey::widen_stencil(bool may_be_ragged) {
  if (!is_large_ || step_.rows.size() < 2 || !step_.line.empty() || !step_.reductions.empty() ||
      step_.scatters()) {
    return;
  }
  int axis = step_.rows[step_.rows.size() - 2];
  auto has_windows = [&](const Value& first) {
    auto is_alike = [&](const Value& other) {
      return other.kind == Value::Kind::load && other.slot == first.slot &&
             other.address.strides == first.address.strides && other.address.terms.empty();
    };
    return is_alike(first) && first.axes == plan::set_of(step_.rows) &&
           std::ranges::count_if(step_.values, is_alike) >= kMinStencilLoads;
  };
  std::int64_t extent = step_.extents[axis];
  bool fits = extent % kStencilRows == 0 || (may_be_ragged && extent >= kMinRaggedLine);
  if (!fits || tiling_.width[axis] != 1 || std::ranges::none_of(step_.values, has_windows)) return;
  tiling_.width[axis] = kStencilRows;
  if (!is_affordable(0, 1)) tiling_.width[axis] = 1;
}

std::int64_t Survey::bytes_of(const Access& access) const {
  std::int64_t count = step_.count(step_.axes_of(*access.address));
  return std::min<std::int64_t>(count, INT64_MAX / kVectorBytes) * size_of(access.dtype);
}

int Survey::fastest_axis(const Access& access) const {
  const auto& strides = access.address->strides;
  int fastest = kNone;
  for (int axis = 0; axis < static_cast<int>(strides.size()); ++axis) {
    if (strides[axis] == 0 || plan::contains(tiling_.unrolled, axis)) continue;
    if (fastest == kNone || std::abs(strides[axis]) < std::abs(strides[fastest])) fastest = axis;
  }
  return fastest;
}

int Survey::chunks_for(AxisSet axes, int bytes) const {
  int loaded = 0;
  int stored = 0;
  for (const Access& access : dominant_) {
    AxisSet touched = step_.axes_of(*access.address);
    if ((touched & axes) == 0) continue;
    (access.is_store ? stored : loaded) += tiling_.count(touched) * size_of(access.dtype);
  }
  int in_flight = std::max(loaded, stored);
  int chunks = 1;
  while (in_flight > 0 && chunks * in_flight < bytes && chunks < kMaxChunks &&
         is_affordable(axes, 2 * chunks)) {
    chunks *= 2;
  }
  return chunks;
}

bool Survey::is_affordable(AxisSet axes, int chunks) const {
  auto elements = [&](AxisSet of) { return tiling_.count(of) * ((of & axes) != 0 ? chunks : 1); };
  std::int64_t code = 0;
  std::vector<bool> counted(step_.reductions.size());  // Its results share a reduction's code.
  for (const Value& value : step_.values) {
    if (value.kind == Value::Kind::reduce) {
      if (counted[value.slot]) continue;
      counted[value.slot] = true;
    }
    int tile = elements(working_axes(step_, value));
    if (tile > kMaxTile) return false;
    code += std::int64_t{tile} * step_.code_of(value);
  }
  for (const plan::Store& store : step_.stores) {
    if (elements(plan::set_of(step_.rows) | store.over) > kMaxTile) return false;
  }
  return code <= kMaxCode && serial_iterations() <= plan::kMaxPlannedIterations;
}

std::int64_t Survey::serial_iterations() const {
  auto tile = [&](AxisSet axes) { return tiling_.count(axes); };
  return plan::LoopWork(step_, tiling_.unrolled, tile).iterations;
}

}  // namespace plait::kernels
