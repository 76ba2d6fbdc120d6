// Spells out the rules for index arrays as plain values, so that no back end has to know them.
#pragma once

#include "plan/draft.h"

namespace plait::plan {

/// Turns the coordinates of one gather or scatter into address terms that are always in range.
class Indexing {
 public:
  /// `node` is the gather or scatter, in the snapshot.
  Indexing(Draft& draft, int node) : draft_(draft), node_(node) {}

  /// The term for the integer value `coordinate`. One that is out of range counts as 0.
  Address::Term locate(int coordinate, const graph::IndexAxis& axis);

  /// `value` where every coordinate is in range. Elsewhere it is 0, or the step reports a fault.
  int gathered(int value);
  /// Whether every coordinate is in range, or `kNone` if they must be. Reports faults too.
  int guard();

 private:
  struct Test {
    int in_range;
    int coordinate;
    graph::IndexAxis axis;
  };

  int checked(int value, const Test& test);
  int apply(ir::Op op, const SmallVector<int, 3>& operands);

  Draft& draft_;
  int node_;
  std::vector<Test> tests_;
};

}  // namespace plait::plan
