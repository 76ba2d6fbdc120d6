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

/// The accesses to one element in one launch. A phase is the time between two barriers.
struct History {
  bool is_empty() const { return (own | earlier_phases | earlier_groups) == 0; }

  std::uint32_t own : 5 = 0;     // What `thread` has done in this phase.
  std::uint32_t others : 5 = 0;  // What the rest of its group have.
  std::uint32_t earlier_phases : 5 = 0;
  std::uint32_t earlier_groups : 5 = 0;
  std::uint32_t thread : 10 = 0;
};

/// Keeps the histories of one kind of memory as workgroups run one after another. Each access is
/// compared with all before it, so the order in which threads run hides nothing.
class Races {
 public:
  static constexpr int kMaxThreads = 1024;  // What `History::thread` holds.

  /// Notes an access, and returns the earlier effects that it races with.
  Effects record(History& history, std::uint32_t thread, const Touch& touch) {
    // Nothing orders two groups. A fence between groups would take effects out of this set.
    Effects unordered = history.earlier_groups | history.others;
    if (history.own == 0) {
      this_phase_.push_back(&history);
      history.thread = thread;
      history.own = touch.effects;
    } else if (history.thread == thread) {
      history.own |= touch.effects;
    } else {
      unordered |= history.own;
      // Whatever else the others do without a race, `thread` has done too, unless it has only
      // loaded atomically. So it then makes way, and nobody is taken to race with itself.
      bool makes_way = history.own == kAtomicRead;
      history.others |= makes_way ? kAtomicRead : touch.effects;
      if (makes_way) {
        history.thread = thread;
        history.own = touch.effects;
      }
    }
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
