// The list of exposed nodes, and the end of a loan.
#include "graph/exposure.h"

#include <utility>

#include "core/counters.h"
#include "core/engine_lock.h"
#include "core/sharing.h"
#include "graph/make.h"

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

Node& base_of(Node& node) {
  Node* base = &node;
  while (base->kind == Kind::view) base = &base->input(0);
  return *base;
}

NodeRef snapshot(NodeRef node) {
  EngineLock lock;
  return is_window(*node) ? map(ir::Op::copy, node->dtype, {&node, 1}) : node;
}

}  // namespace plait::graph
