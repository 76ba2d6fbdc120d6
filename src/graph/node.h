// The nodes of the lazy graph, and the handles that keep them alive.
#pragma once

#include <atomic>
#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "core/backend.h"
#include "core/bits.h"
#include "core/faults.h"
#include "graph/layout.h"
#include "graph/primitive.h"
#include "ir/reducer.h"

namespace plait::graph {

/// See `make.h` for the meaning of each.
enum class Kind : std::uint8_t {
  stored,
  constant,
  iota,
  view,
  map,
  reduce,
  gather,
  scatter,
  primitive,
  complex
};

/// What becomes of a coordinate outside its axis.
enum class Bounds : std::uint8_t { raise, drop, clip, wrap };

/// How a scatter combines an update with the element that is there. `place` assigns, with the
/// promise that no two updates meet.
enum class Update : std::uint8_t { assign, place, add, multiply, minimum, maximum };

constexpr bool replaces(Update update) { return update <= Update::place; }

/// The operation of an update that does not replace.
constexpr ir::Op op_of(Update update) {
  switch (update) {
    case Update::multiply: return ir::Op::multiply;
    case Update::minimum: return ir::Op::minimum;
    case Update::maximum: return ir::Op::maximum;
    default: return ir::Op::add;
  }
}

/// The axis that an array of coordinates indexes.
struct IndexAxis {
  std::int64_t extent = 0;
  std::int64_t stride = 0;
  Bounds bounds = Bounds::raise;
  bool from_end = true;       // Whether negative coordinates count from the end.
  const char* function = "";  // A string literal, for the error.
  int axis = 0;               // Likewise for the error.
  FaultWording wording = nullptr;
};

class Exposure;
class Node;

/// One node's use of another. The uses of a node form a list, so that a write can find them.
/// It has no initialisers, since every node would then clear three, used or not.
struct Edge {
  Node* input;
  Node* reader;
  Edge* previous;
  Edge* next;
};

/// An array's value, which never changes unless it has an `exposure`. Evaluation turns any node
/// into a stored one, so all but the constant members need the engine lock. A node lives while it
/// has handles or readers.
class Node {
 public:
  Node(Kind node_kind, Backend& node_device, DType node_dtype, const Shape& node_shape,
       std::span<Node* const> inputs);
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;

  Backend& device;
  const DType dtype;
  const Shape shape;
  const std::int64_t size;

  Kind kind;
  ir::Op op = ir::Op::copy;                     // map
  std::shared_ptr<const ir::Program> function;  // map, in place of `op`
  Bits bits = 0;                                // constant
  bool unspecified = false;                     // constant: a kernel that writes it needs no fill
  Strides strides;                              // view, gather, scatter
  std::int64_t offset = 0;                      // view, gather, scatter
  std::vector<IndexAxis> indexed;               // gather, scatter: one for each of the last inputs
  Update update = Update::assign;               // scatter, whose inputs start (target, updates)
  ir::ReducerPtr reducer;                       // reduce
  std::uint32_t reduced_axes = 0;               // reduce
  std::shared_ptr<const Primitive> primitive;   // primitive, whose inputs end with its tables
  std::uint32_t result = 0;                     // reduce, primitive
  bool serial = false;  // reduce: folds its elements one by one, wherever it is computed
  Buffer buffer;        // stored: row-major
  Faults faults;        // stored

  std::unique_ptr<Exposure> exposure;  // stored: while code outside Plait may write to the buffer

  // Estimates of the pending work behind the node. Evaluating part of it leaves them too high.
  std::uint32_t depth = 0;
  std::int64_t largest_read = 0;   // The bytes of the largest stored array that it reads.
  std::int64_t bytes_held = 0;     // The bytes of all of them, counting each path to one.
  std::int64_t large_results = 0;  // How many nodes there `is_large_result`, counted likewise.

  bool was_computed = false;  // Some kernel has computed it without storing it.
  std::int32_t mark = -1;     // Scratch for a walk, which resets it.

  std::int64_t bytes() const { return size * static_cast<std::int64_t>(itemsize(dtype)); }
  std::size_t input_count() const { return edges_.size(); }
  Node& input(std::size_t i) const { return *edges_[i].input; }
  const Edge* first_use() const { return uses_; }
  /// The pending results of one reduction or primitive form a ring. Any other node is alone in one.
  Node& next_sibling() const { return *next_sibling_; }
  std::uint32_t use_count() const { return use_count_; }
  std::uint32_t handle_count() const { return handles_.load(std::memory_order_acquire); }
  /// The positions that a view or gather reads, or that a scatter writes.
  Layout layout() const {
    return {kind == Kind::scatter ? input(1).shape : shape, strides, offset};
  }
  /// The number of elements that a reduction folds into each result.
  std::int64_t reduced_count() const { return input(0).size / size; }
  /// Whether it is never fused into its readers.
  bool ends_step() const { return kind == Kind::scatter || kind == Kind::primitive; }
  /// Whether evaluating its readers makes a large buffer for it. A chain of scatters makes one.
  bool is_large_result() const;
  /// Whether storing the node would take much more room than any array that it reads.
  bool expands() const;

  /// Recomputes the estimates from those of the inputs.
  void update_estimates();
  /// Puts a new node into the ring of another result of the same call.
  void join(Node& sibling) { next_sibling_ = std::exchange(sibling.next_sibling_, this); }
  /// Makes this a stored node, and lets go of its inputs.
  void settle(Buffer values, Faults new_faults);
  /// Makes `use`, one of this node's, read `other` instead, which has the same value.
  void redirect(const Edge& use, Node& other) noexcept;
  /// Every stored node of more than negligible size, oldest first.
  static std::list<Node*>& large_stored();

 private:
  friend class NodeRef;
  ~Node();
  static void link(Edge& edge, Node& source) noexcept;
  /// Adds the edge's input to `dead` if nothing else keeps it.
  static void unlink(Edge& edge, Node*& dead) noexcept;
  /// Leaves its siblings and its inputs, and adds the inputs that nothing else keeps to `dead`.
  void detach(Node*& dead) noexcept;
  static void destroy(Node* dead) noexcept;

  SmallVector<Edge, 3> edges_;
  Edge* uses_ = nullptr;
  std::uint32_t use_count_ = 0;
  std::atomic<std::uint32_t> handles_ = 0;
  Node* next_sibling_ = this;
  Node* next_dead_ = nullptr;
  std::optional<std::list<Node*>::iterator> listed_;
};

/// A handle on a node from outside the graph. Any thread may copy or drop one without the lock.
class NodeRef {
 public:
  NodeRef() = default;
  explicit NodeRef(Node* node) : node_(node) { retain(node_); }
  NodeRef(const NodeRef& other) : NodeRef(other.node_) {}
  NodeRef(NodeRef&& other) noexcept : node_(std::exchange(other.node_, nullptr)) {}
  NodeRef& operator=(NodeRef other) noexcept {
    std::swap(node_, other.node_);
    return *this;
  }
  ~NodeRef() { release(node_); }

  Node* get() const { return node_; }
  Node* operator->() const { return node_; }
  Node& operator*() const { return *node_; }

  /// For handles that hold a bare pointer, as public headers must. Both accept null.
  static void retain(Node* node) noexcept {
    if (node != nullptr) node->handles_.fetch_add(1, std::memory_order_relaxed);
  }
  static void release(Node* node) noexcept;
  /// Takes over, or gives up, a handle that is already counted.
  static NodeRef adopt(Node* node) noexcept {
    NodeRef ref;
    ref.node_ = node;
    return ref;
  }
  Node* leak() && noexcept { return std::exchange(node_, nullptr); }

 private:
  Node* node_ = nullptr;
};

}  // namespace plait::graph
