// Decides which loops fit into one step.
#pragma once

#include "plan/draft.h"
#include "plan/executor.h"

namespace plait::plan {

/// The place in a step at which a node's elements are needed.
struct Site {
  Address index;               // The row-major position in the node.
  SmallVector<AxisSet> loops;  // Of the reductions around it that it varies with, outermost first.
  bool feeds_wide = false;     // Whether it goes into a wide reduction.
};

/// Whether computing an element of `node` takes a loop.
bool has_loop(const graph::Node& node);

/// The loops of a draft: its line, its tiny axes and its serial reductions.
class Loops {
 public:
  Loops(Draft& draft, const PlanLimits& limits) : draft_(draft), limits_(limits) {}

  /// Leaves out the inner loops that `site` does not vary with, as kernels hoist it out of them.
  void hoist(Site& site) const;
  /// How many times the step would compute the value at `site`.
  double evaluations(const Site& site) const;

  /// Where a costly value is broadcast, tries to compute it only once for the axes that it lacks:
  /// as the line of a row form if it comes from `reduction`, or else as tiny axes.
  void share(const Site& site, const graph::Node* reduction);

  /// Whether the step can run the reduction `node` at `site`.
  bool admits(const graph::Node& node, const Site& site) const;
  /// Adds its loop, and returns an axis for each reduced one whose extent is not 1.
  AxisList open(const graph::Node& node, const Site& site);

  /// Whether writing the value at `site` would fill an array of `size` elements exactly once.
  bool can_store(const Site& site, std::int64_t size) const;

 private:
  bool line_matches(const graph::Node& reduction) const;
  bool suits_row_form(const graph::Node& reduction, AxisSet rows) const;
  AxisList serial_axes(const graph::Node& reduction, AxisSet taken);

  Draft& draft_;
  const PlanLimits& limits_;
};

}  // namespace plait::plan
