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
  /// Whether a reduction does not commute. Each team of lanes then takes one stretch of the span,
  /// and each of its threads takes consecutive tiles on each trip.
  bool ordered = false;
};

class LineSchedule {
 public:
  /// `may_split` allows a second launch.
  LineSchedule(const plan::Step& step, const Survey& survey, const Capabilities& capabilities,
               bool may_split);

  std::int64_t row_groups() const { return ceil_div(rows.count(), kGroupSize >> lane_bits); }
  std::int64_t splits() const { return ceil_div(line.count(), span); }
  /// The tiles that a team takes in an ordered pass: a whole number of trips.
  std::int64_t stretch() const;
  std::string describe() const;

  std::vector<Pass> passes;  // Each needs the results of those before it.
  Walk rows;
  Walk line;
  bool adjacent = true;   // See `Lanes`.
  int lane_bits = 0;      // 2^`lane_bits` threads share a row.
  int team_bits = 0;      // 2^`team_bits` of them form a team.
  int chunks = 1;         // The tiles of the line that a thread takes at once.
  bool resident = false;  // Whether those are all of its tiles, so passes share their values.
  int full_chunks = 0;    // How many of those are known to be within the line for every thread.
  std::int64_t span = 0;  // The tiles of the line that one workgroup does.

 private:
  bool hold_in_registers(const plan::Step& step, const Survey& survey);
  void choose_lanes(const plan::Step& step, const Survey& survey);
  void choose_span();
  void choose_teams(const plan::Step& step, const Survey& survey);
  void limit_trips(std::int64_t most);

  bool ordered_;
  int max_bits_;
  bool may_split_;
  std::int64_t wanted_groups_;
};

}  // namespace plait::kernels
