// When pending work is cut.
#include "plan/admit.h"

#include "core/engine_lock.h"
#include "plan/evaluate.h"
#include "plan/snapshot.h"

namespace plait::plan {
namespace {

using graph::Kind;
using graph::Node;

// Depths at which to cut: first where a kernel would end anyway, then at any node that is no larger
// than what it reads, and at last anywhere. They depend on structure alone, so the cuts in a loop
// soon repeat, and its kernels with them.
constexpr std::uint32_t kDepthAtAnchor = 48;
constexpr std::uint32_t kDepthIfCompact = 96;
constexpr std::uint32_t kDepthAnywhere = 384;

constexpr std::int64_t kPinnedAllowance = 64 << 20;

bool is_too_deep(const Node& node) {
  if (node.depth < kDepthAtAnchor) return false;
  if (node.kind == Kind::scatter || (node.kind == Kind::reduce && !node.serial)) return true;
  return node.depth >= (node.expands() ? kDepthAnywhere : kDepthIfCompact);
}

// Whether storing the node would free much more than it takes.
bool pins_too_much(const Node& node, std::int64_t pinned) {
  return pinned >= kPinnedAllowance && pinned / 2 >= node.bytes();
}

// The bytes of the stored arrays that only this pending work keeps alive.
std::int64_t pinned_bytes(const Snapshot& graph) {
  std::int64_t bytes = 0;
  for (const Snapshot::Entry& entry : graph.entries()) {
    if (entry.node->kind == Kind::stored && !entry.named) bytes += entry.node->bytes();
  }
  return bytes;
}

bool must_cut(Node& node) {
  if (node.input_count() == 0) return false;
  if (node.kind == Kind::view) return node.depth > kDepthAnywhere;
  if (!fusion_enabled()) return true;
  if (!is_too_deep(node) && !pins_too_much(node, node.bytes_held)) return false;
  // The estimates only run high, so a walk is needed only now.
  Node* root = &node;
  Snapshot graph({&root, 1});
  return is_too_deep(node) || pins_too_much(node, pinned_bytes(graph));
}

}  // namespace

graph::NodeRef admit(graph::NodeRef node) {
  EngineLock lock;
  Node* root = node.get();
  if (must_cut(*root)) store({&root, 1});
  return node;
}

}  // namespace plait::plan
