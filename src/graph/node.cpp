// The lifetime of nodes.
#include "graph/node.h"

#include <algorithm>

#include "core/engine_lock.h"
#include "graph/exposure.h"
#include "graph/spare_nodes.h"
#include "graph/watcher.h"
#include "ir/philox.h"

namespace plait::graph {
namespace {

// An array this small is not worth recomputing to save its room.
constexpr std::int64_t kNegligibleBytes = 64 << 10;

// As many results of this size as pending work can hold take little of a device's memory.
constexpr std::int64_t kLargeResultBytes = 1 << 20;

// Far above any real size, and low enough that a sum of two does not overflow.
constexpr std::int64_t kMaxEstimate = std::int64_t{1} << 61;

// A larger random draw is always computed again, since it may not fit the device.
constexpr std::size_t kMaxKeptDrawBytes = 1 << 30;

// Whether a node is a random draw that could be stored. It is then data in its own right, which
// costs more to make again than to read.
bool is_draw(const Node& node) {
  if (node.kind != Kind::map || !node.function) return false;
  for (std::size_t i = 0; i < node.input_count(); ++i) {
    const Node& word = node.input(i);
    if (word.kind == Kind::map && word.function && ir::place_of_random_word(*word.function)) {
      return static_cast<std::size_t>(node.bytes()) <=
             std::min(kMaxKeptDrawBytes, node.device.memory().max_buffer_bytes());
    }
  }
  return false;
}

}  // namespace

Node::Node(Kind node_kind, Backend& node_device, DType node_dtype, const Shape& node_shape,
           std::span<Node* const> inputs)
    : device(node_device),
      dtype(node_dtype),
      shape(node_shape),
      size(element_count(node_shape)),
      kind(node_kind) {
  edges_.resize(inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    edges_[i].reader = this;
    if (kind == Kind::complex) {  // It names its parts, and does not read them.
      NodeRef::retain(edges_[i].input = inputs[i]);
    } else {
      link(edges_[i], *inputs[i]);
    }
  }
  if (const Watcher* watching = watcher) watching->made(*this);
}

Node::~Node() {
  if (const Watcher* watching = watcher) watching->destroyed(*this);
}

void Node::link(Edge& edge, Node& source) noexcept {
  edge = {&source, edge.reader, nullptr, source.uses_};
  if (source.uses_ != nullptr) source.uses_->previous = &edge;
  source.uses_ = &edge;
  ++source.use_count_;
}

void Node::unlink(Edge& edge, Node*& dead) noexcept {
  Node& source = *edge.input;
  (edge.previous != nullptr ? edge.previous->next : source.uses_) = edge.next;
  if (edge.next != nullptr) edge.next->previous = edge.previous;
  if (--source.use_count_ == 0 && source.handle_count() == 0) {
    source.next_dead_ = std::exchange(dead, &source);
  }
}

void Node::redirect(const Edge& use, Node& other) noexcept {
  Edge& edge = edges_[static_cast<std::size_t>(&use - edges_.data())];
  Node* dead = nullptr;
  unlink(edge, dead);
  link(edge, other);
  destroy(dead);
}

bool Node::is_large_result() const {
  bool continues_chain = kind == Kind::scatter && input(0).ends_step();
  return ends_step() && !continues_chain && bytes() >= kLargeResultBytes;
}

bool Node::expands() const { return bytes() > std::max(largest_read, kNegligibleBytes); }

void Node::update_estimates() {
  // In locals, since for all that the compiler knows an input is this node.
  std::uint32_t deepest = 0;
  std::int64_t largest = kind == Kind::stored ? bytes() : 0;
  std::int64_t held = largest;
  std::int64_t results = is_large_result() ? 1 : 0;
  for (const Edge& edge : edges_) {
    deepest = std::max(deepest, edge.input->depth + 1);
    largest = std::max(largest, edge.input->largest_read);
    held = std::min(held + edge.input->bytes_held, kMaxEstimate);
    results = std::min(results + edge.input->large_results, kMaxEstimate);
  }
  depth = deepest;
  largest_read = largest;
  bytes_held = held;
  large_results = results;
  if (ends_step() || is_draw(*this)) largest_read = std::max(largest_read, bytes());
}

void Node::settle(Buffer values, Faults new_faults) {
  kind = Kind::stored;
  buffer = std::move(values);
  faults = std::move(new_faults);
  Node* dead = nullptr;
  detach(dead);
  destroy(dead);
  update_estimates();
  if (bytes() > kNegligibleBytes) listed_ = large_stored().insert(large_stored().end(), this);
}

std::list<Node*>& Node::large_stored() {
  static auto* const kNodes = new std::list<Node*>;  // Global arrays outlive statics.
  return *kNodes;
}

void Node::detach(Node*& dead) noexcept {
  Node* previous = this;
  while (previous->next_sibling_ != this) previous = previous->next_sibling_;
  previous->next_sibling_ = next_sibling_;
  next_sibling_ = this;
  for (Edge& edge : edges_) unlink(edge, dead);
  edges_.clear();
}

void Node::destroy(Node* dead) noexcept {
  while (dead != nullptr) {
    Node* node = std::exchange(dead, dead->next_dead_);
    if (node->kind == Kind::complex) {
      for (Edge& edge : node->edges_) NodeRef::release(edge.input);
    } else {
      node->detach(dead);
    }
    if (node->listed_) large_stored().erase(*node->listed_);
    node->~Node();
    spare_nodes.give(node);
  }
}

void NodeRef::release(Node* node) noexcept {
  if (node == nullptr) return;
  // The count reaches zero only under the lock, so a node cannot die twice.
  std::uint32_t count = node->handles_.load(std::memory_order_relaxed);
  while (count > 1) {
    if (node->handles_.compare_exchange_weak(count, count - 1, std::memory_order_acq_rel)) return;
  }
  EngineLock lock;
  // Only a holder of the lock or of a handle can make another, so the last one needs no exchange.
  if (node->handle_count() == 1) {
    node->handles_.store(0, std::memory_order_relaxed);
  } else if (node->handles_.fetch_sub(1, std::memory_order_acq_rel) > 1) {
    return;
  }
  if (node->use_count_ == 0) Node::destroy(node);
}

}  // namespace plait::graph
