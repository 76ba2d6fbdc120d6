// Scatters, as `scatter_nd`, `bincount` and `at` share them.
#pragma once

#include "ops/addressing.h"

namespace plait::ops {

/// A change to some elements of a target.
struct Scatter {
  bool changes_nothing() const { return where.drops_all || updates->size == 0; }

  Addressing where;
  /// In the shape of `where`. If the target has another dtype, it is converted to theirs and back.
  graph::NodeRef updates;
  graph::Update update = graph::Update::assign;
};

enum class Sign : std::uint8_t { plus, minus };

/// The scatter that adds or subtracts all of `values`, which it checks as `+=` does.
Scatter addition(const char* function, const Array& target, Addressing where, const Operand& values,
                 Sign sign);

/// `target` with the change made, as an admitted node.
graph::NodeRef scattered(graph::NodeRef target, Scatter scatter);

}  // namespace plait::ops
