// Chooses how threads and workgroups share the line of a step.
#pragma once

#include <string>
#include <vector>

#include "kernels/walk.h"

namespace plait::kernels {

/// What one trip along the line does.
struct Pass {
  std::vector<int> reductions;
  std::vector<const plan::Store*> stores;
};

struct LineSchedule {
  /// `may_split` allows a second launch.
  LineSchedule(const plan::Step& step, const Survey& survey, const Capabilities& capabilities,
               bool may_split);

  std::int64_t row_groups() const { return ceil_div(rows.count(), kGroupSize >> lane_bits); }
  std::int64_t splits() const { return ceil_div(line.count(), span); }
  std::string describe() const;

  std::vector<Pass> passes;  // Each needs the results of those before it.
  Walk rows;
  Walk line;
  bool adjacent = true;   // See `Lanes`.
  int lane_bits = 0;      // 2^`lane_bits` threads share a row.
  int chunks = 1;         // The tiles of the line that a thread takes at once.
  bool resident = false;  // Whether those are all of its tiles, so passes share their values.
  std::int64_t span = 0;  // The tiles of the line that one workgroup does.
};

}  // namespace plait::kernels
