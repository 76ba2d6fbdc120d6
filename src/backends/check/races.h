// Finds data races from a four-byte summary of each element's accesses.
#pragma once

#include <cstdint>
#include <vector>

#include "ir/program.h"

namespace plait::check {

/// A set of the following.
using Effects = unsigned;

inline constexpr Effects kRead = 1;
inline constexpr Effects kWrite = 2;
inline constexpr Effects kAtomicRead = 4;  // An atomic load.
inline constexpr Effects kAtomicWrite = 8;
/// An atomic store to unwritten memory. An atomic that reads could come before it, and see junk.
inline constexpr Effects kFirstStore = 16;

/// What a load, a store or an atomic does to an element.
struct Touch {
  Touch(const ir::Instruction& instruction, bool element_is_written);

  Effects effects;
  Effects conflicts;  // Those that another thread may have only before or after a barrier.
  bool reads;
};

/// The accesses to one element in one launch, packed by hand since compilers update bit-fields a
/// byte at a time. A phase is the time between two barriers. All bits zero is no access.
class History {
 public:
  static constexpr int kMaxThreads = 1024;

  History(std::uint32_t thread, Effects own, Effects others, Effects earlier_phases,
          Effects earlier_groups)
      : bits_(own | others << kWidth | earlier_phases << 2 * kWidth | earlier_groups << 3 * kWidth |
              thread << 4 * kWidth) {}
  History() = default;

  bool is_empty() const { return bits_ == 0; }
  std::uint32_t thread() const { return bits_ >> 4 * kWidth; }
  /// What `thread` has done in this phase, and what the rest of its group have.
  Effects own() const { return field(0); }
  Effects others() const { return field(1); }
  Effects earlier_phases() const { return field(2); }
  Effects earlier_groups() const { return field(3); }

 private:
  static constexpr int kWidth = 5;  // Of a set of effects.

  Effects field(int i) const { return bits_ >> i * kWidth & ((1U << kWidth) - 1); }

  std::uint32_t bits_ = 0;
};

/// Keeps the histories of one kind of memory as workgroups run one after another. Each access is
/// compared with all before it, so the order in which threads run hides nothing.
class Races {
 public:
  /// Notes an access, and returns the earlier effects that it races with.
  [[gnu::always_inline]] Effects record(History& history, std::uint32_t thread,
                                        const Touch& touch) {
    const History old = history;
    // Nothing orders two groups. A fence between groups would take effects out of this set.
    Effects unordered = old.earlier_groups() | old.others();
    Effects own = old.own();
    Effects others = old.others();
    if (own == 0 || old.thread() == thread) {
      if (own == 0) this_phase_.push_back(&history);
      own |= touch.effects;
    } else if (own == kAtomicRead) {
      // It makes way, so that all else that the others do without a race, the named thread has
      // done too. Then nobody is taken to race with itself.
      unordered |= own;
      others |= own;
      own = touch.effects;
    } else {
      unordered |= own;
      others |= touch.effects;
      thread = old.thread();
    }
    history = {thread, own, others, old.earlier_phases(), old.earlier_groups()};
    return unordered & touch.conflicts;
  }

  /// A barrier whose fence covers this memory.
  void end_phase();
  /// If `shared`, the next group has memory of its own, with no history.
  void end_group(bool shared);

 private:
  // The histories in use, so that a barrier costs only what was touched.
  std::vector<History*> this_phase_;
  std::vector<History*> earlier_phases_;
};

}  // namespace plait::check
