// The list of exposed nodes, and the end of a loan.
#include "graph/exposure.h"

#include <utility>

#include "core/counters.h"
#include "core/sharing.h"

namespace plait::graph {

Exposure::Exposure(Node& node, bool is_borrowed)
    : borrowed(is_borrowed),
      device_(node.device),
      bytes_(is_borrowed ? node.bytes() : 0),
      place_(nodes().insert(nodes().end(), &node)) {
  counters().bytes_borrowed += bytes_;
}

Exposure::~Exposure() {
  nodes().erase(place_);
  counters().bytes_borrowed -= bytes_;
  if (!deleter) return;
  device_.memory().sharing()->release(std::move(deleter), static_cast<std::size_t>(bytes_));
}

std::list<Node*>& Exposure::nodes() {
  static auto* const kNodes = new std::list<Node*>;  // Global arrays outlive statics.
  return *kNodes;
}

const Node& base_of(const Node& node) {
  const Node* base = &node;
  while (base->kind == Kind::view) base = &base->input(0);
  return *base;
}

}  // namespace plait::graph
