// Chooses the sides of a box, the parts that threads take, and its padding.
#include "kernels/box_shape.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <climits>

#include "kernels/kernel_writer.h"

namespace plait::kernels {
namespace {

using ir::kSubgroupSize;
using plan::AxisList;

constexpr int kBanks = 32;
constexpr int kBankBytes = 4;
// Workgroups whose numbers differ by less run at about the same time.
constexpr std::int64_t kNearBoxes = 256;
// Padding may add one part in this many.
constexpr int kPaddingShare = 8;
// Along an axis with more boxes, what the last one repeats matters less than alignment.
constexpr std::int64_t kFewBoxes = 16;
// The significant bits of a side there. They also keep float sums of equal elements exact.
constexpr int kSideBits = 4;

// Tries each number of threads for the legs from `next` on. More threads on fast legs win a tie.
void find_cover(const BoxShape& shape, Cover& trial, std::size_t next, int threads, Cover& best) {
  if (next == trial.legs.size()) {
    if (trial.rounds() < best.rounds()) best = trial;
    return;
  }
  Cover::Leg& leg = trial.legs[next];
  int side = shape.side(leg.axis);
  int least = std::min(side, static_cast<int>(ceil_div(kSubgroupSize, threads)));
  for (leg.threads = std::min(side, kGroupSize / threads); leg.threads >= least; --leg.threads) {
    leg.rounds = static_cast<int>(ceil_div(side, leg.threads));
    find_cover(shape, trial, next + 1, threads * leg.threads, best);
  }
}

// The most words of one bank that the first subgroup uses. Threads that are off the origin along an
// axis with no pitch yet are left out.
int conflicts(const Cover& cover, const SmallVector<int>& pitches, int slot_bytes) {
  std::array<int, kBanks> users{};
  SmallVector<int, kSubgroupSize> words;
  for (int thread = 0; thread < std::min<int>(kSubgroupSize, cover.threads()); ++thread) {
    int rest = thread;
    int slot = 0;
    bool is_placed = true;
    for (const Cover::Leg& leg : cover.legs) {
      is_placed = is_placed && (rest % leg.threads == 0 || pitches[leg.axis] != 0);
      slot += rest % leg.threads * leg.spacing * pitches[leg.axis];
      rest /= leg.threads;
    }
    int word = slot * std::min(slot_bytes, kBankBytes) / kBankBytes;
    if (!is_placed || std::ranges::count(words, word) > 0) continue;
    words.push_back(word);
    ++users[word % kBanks];
  }
  return std::ranges::max(users);
}

}  // namespace

int Cover::threads() const {
  int product = 1;
  for (const Leg& leg : legs) product *= leg.threads;
  return product;
}

int Cover::rounds() const {
  int product = 1;
  for (const Leg& leg : legs) product *= leg.rounds;
  return product;
}

int Cover::number_of(const SmallVector<int>& along_axes) const {
  int number = 0;
  for (const Leg& leg : legs) number = number * leg.rounds + along_axes[leg.axis] % leg.rounds;
  return number;
}

BoxShape::BoxShape(const plan::Step& step, int room)
    : step_(&step), room_(room), sides_(step.extents.size(), 1), pitches_(sides_.size(), 0) {}

int BoxShape::slots_for(int room) { return room + room / kPaddingShare + kGroupSize; }

int BoxShape::volume(const AxisList& axes) const {
  int product = 1;
  for (int axis : axes) product *= sides_[axis];
  return product;
}

std::int64_t BoxShape::count(const AxisList& axes) const {
  std::int64_t product = 1;
  for (int axis : axes) product *= ceil_div(step_->extents[axis], sides_[axis]);
  return product;
}

int BoxShape::first_cut(const AxisList& axes) const {
  const int* axis = std::ranges::find_if(axes, [&](int it) { return is_cut(it); });
  return axis == axes.end() ? plan::kNone : *axis;
}

// The axes that cut some order's runs lead.
AxisList BoxShape::numbering(std::span<const Order> orders) const {
  auto rank = [&](int axis) {
    auto is_cut_here = [&](const Order& order) { return first_cut(order.axes) == axis; };
    return std::ranges::any_of(orders, is_cut_here) ? std::max(count({axis}), kNearBoxes)
                                                    : INT64_MAX;
  };
  AxisList axes = orders[0].axes;
  std::ranges::stable_sort(axes, {}, rank);
  return axes;
}

std::string BoxShape::describe() const {
  std::vector<int> of_rows;
  for (int axis : step_->rows) of_rows.push_back(sides_[axis]);
  return fmt::format("in boxes of {}", fmt::join(of_rows, " x "));
}

void BoxShape::lengthen(const AxisList& axes, std::int64_t length) {
  SmallVector<int> before = sides_;
  for (int axis : axes) {
    std::int64_t extent = step_->extents[axis];
    sides_[axis] = std::max(sides_[axis], static_cast<int>(std::min(extent, length)));
    if (is_cut(axis)) break;
    length = ceil_div(length, extent);
  }
  if (volume(step_->rows) > room_) sides_ = before;
}

// Powers of two keep aligned arrays aligned.
void BoxShape::lengthen(std::span<const Order> orders, int bytes) {
  for (int length = 2; length <= room_; length *= 2) {
    for (const Order& order : orders) {
      if (length * order.element_bytes <= bytes) lengthen(order.axes, length);
    }
  }
}

void BoxShape::fill(const AxisList& axes) {
  int axis = first_cut(axes);
  if (axis == plan::kNone) return;
  int longest = room_ / (volume(step_->rows) / sides_[axis]);
  std::int64_t boxes = ceil_div(step_->extents[axis], longest);
  int low_bits = std::max(ceil_log2(longest + 1) - kSideBits, 0);
  sides_[axis] = boxes > kFewBoxes ? longest >> low_bits << low_bits
                                   : static_cast<int>(ceil_div(step_->extents[axis], boxes));
}

void BoxShape::fill(std::span<const Order> orders) {
  lengthen(orders, INT_MAX);
  for (const Order& order : orders) fill(order.axes);
}

void BoxShape::shrink_to(const Cover& cover) {
  for (const Cover::Leg& leg : cover.legs) {
    sides_[leg.axis] = std::min(sides_[leg.axis], leg.threads * leg.rounds);
  }
  room_ = std::max(kGroupSize, 1 << ceil_log2(volume(step_->rows)));
}

Cover BoxShape::cover(const AxisList& axes) const {
  Cover trial;
  for (int axis : axes) {
    if (sides_[axis] > 1) trial.legs.push_back({axis, 1, sides_[axis]});
  }
  Cover best = trial;
  find_cover(*this, trial, 0, 1, best);
  return best;
}

void BoxShape::lay_out(std::span<const Cover> covers, int slot_bytes) {
  const Cover* best = &*std::ranges::min_element(
      covers, {}, [&](const Cover& like) { return lay_out(like, covers, slot_bytes); });
  lay_out(*best, covers, slot_bytes);
}

// Nests the axes as `like` does, with any that it lacks outermost. Gives the conflicts.
int BoxShape::lay_out(const Cover& like, std::span<const Cover> covers, int slot_bytes) {
  AxisList axes;
  for (const Cover::Leg& leg : like.legs) axes.push_back(leg.axis);
  for (int axis : plan::list_of(plan::set_of(step_->rows) & ~plan::set_of(axes))) {
    if (sides_[axis] > 1) axes.push_back(axis);
  }
  pitches_ = SmallVector<int>(sides_.size(), 0);
  int dense = 1;
  int outer_volume = volume(axes);
  int fewest = 0;
  for (int axis : axes) {
    int widest = std::min(dense + kBanks - 1, (slots() - kGroupSize) / outer_volume);
    int best = dense;
    fewest = INT_MAX;
    for (pitches_[axis] = dense; pitches_[axis] <= widest; ++pitches_[axis]) {
      int total = 0;
      for (const Cover& cover : covers) total += conflicts(cover, pitches_, slot_bytes);
      if (total < fewest) best = pitches_[axis];
      fewest = std::min(fewest, total);
    }
    pitches_[axis] = best;
    dense = best * sides_[axis];
    outer_volume /= sides_[axis];
  }
  return fewest;
}

}  // namespace plait::kernels
