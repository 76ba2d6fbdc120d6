// Finds or makes the plan for some nodes, and runs it.
#include "plan/evaluate.h"

#include <atomic>
#include <new>
#include <vector>

#include "core/engine_lock.h"
#include "core/environment.h"
#include "core/fail.h"
#include "core/fork.h"
#include "core/trace.h"
#include "core/waits.h"
#include "graph/complex.h"
#include "graph/exposure.h"
#include "graph/make.h"
#include "plan/partition.h"
#include "plan/plan.h"
#include "plan/recorder.h"

namespace plait::plan {
namespace {

using graph::Kind;
using graph::Node;
using graph::NodeRef;

Executor& executor_of(const Node& node) { return static_cast<Executor&>(node.device); }

// The node to store so that `root` is evaluated, or null if it is already.
Node* work_behind(Node& root) {
  if (root.size == 0) return nullptr;
  Node* base = &graph::base_of(root);
  if (base->kind == Kind::stored) return nullptr;
  // A view of a small part is stored alone, so that the rest is never computed.
  return root.size < base->size && !base->ends_step() ? &root : base;
}

// Adds the nodes to store for `root`, unless they are on another device than the first.
void add_work(Node& root, SmallVector<Node*>& pending) {
  if (root.kind == Kind::complex) {
    if (Node* pairs = graph::pairs_behind(root)) return add_work(*pairs, pending);
    add_work(root.input(0), pending);
    return add_work(root.input(1), pending);
  }
  Node* node = work_behind(root);
  if (node != nullptr && (pending.empty() || &node->device == &pending[0]->device)) {
    pending.push_back(node);
  }
}

std::atomic<bool>& fusion() {
  static std::atomic<bool> enabled = environment_flag("PLAIT_FUSE", true);
  return enabled;
}

}  // namespace

void store(std::span<Node* const> roots) try {
  EngineLock lock;
  for (const Node* root : roots) graph::check_real("the operation", root->dtype);
  Snapshot graph(roots);
  Executor& executor = executor_of(*roots[0]);
  check_not_inherited(executor.info().name);
  executor.plans()
      .find_or_make(graph.key(),
                    [&] {
                      LongWork work;
                      trace::Span span("plan", "plan for ", executor.info().name);
                      return std::make_shared<Plan>(graph, executor);
                    })
      ->run(graph);
} catch (const std::bad_alloc&) {
  fail<MemoryError>("the host is out of memory: it has no room for a plan or its scratch space");
}

void evaluate(std::span<const NodeRef> roots) {
  EngineLock lock;
  // One device at a time.
  while (true) {
    SmallVector<Node*> pending;
    for (const NodeRef& root : roots) add_work(*root, pending);
    if (pending.empty()) return;
    store({pending.data(), pending.size()});
  }
}

void read(const NodeRef& node, void* destination) {
  if (is_complex(node->dtype)) {
    evaluate({&node, 1});
    return read(graph::interleaved(node), destination);
  }
  EngineLock lock;
  if (node->size == 0) return;
  Recorder::check_readable(*node);
  evaluate({&node, 1});
  NodeRef source = node;
  std::int64_t first = 0;
  if (node->kind == Kind::view && node->layout().is_contiguous()) {
    source = NodeRef(&node->input(0));
    first = node->offset;
  }
  if (source->kind != Kind::stored || graph::has_foreign_bools(*source)) {
    source = graph::map(ir::Op::copy, node->dtype, {&node, 1});
    first = 0;
    evaluate({&source, 1});
  }
  Executor& executor = executor_of(*node);
  check_not_inherited(executor.info().name);
  auto bytes = static_cast<std::size_t>(node->bytes());
  LongWork work(bytes >= LongWork::kBytes);
  {
    // This goes first since other threads can work while it waits, unlike for the fault table.
    WaitPolicy policy(WaitPolicy::yielding);
    if (trace::enabled()) trace::wait_for(executor);  // So that the transfer shows its own time.
    trace::Span span("transfer", "download from ", executor.info().name, node->bytes());
    executor.memory().download(source->buffer,
                               static_cast<std::size_t>(first) * itemsize(node->dtype), destination,
                               bytes);
  }
  raise_faults(*source);
}

void raise_faults(Node& node) {
  EngineLock lock;
  Recorder::check_readable(node);
  WaitPolicy policy(WaitPolicy::interruptible);
  Executor& executor = executor_of(node);
  executor.fault_table().raise_if_failed(executor.memory(), node.faults);
}

std::string explain(const NodeRef& node) {
  EngineLock lock;
  SmallVector<Node*> roots;
  add_work(*node, roots);
  if (roots.empty()) return "Nothing to do: the array is evaluated.\n";
  Snapshot graph({roots.data(), roots.size()});
  Executor& executor = executor_of(*node);
  std::vector<BoundStep> steps = partition(graph, executor.limits());
  std::string text;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const Step& step = steps[i].step;
    text += fmt::format("Step {} of {} on {}\n", i + 1, steps.size(), executor.info().name);
    for (std::size_t b = 0; b < step.buffers.size(); ++b) {
      const Node& array = graph.node(steps[i].buffer_nodes[b]);
      text += fmt::format("{} b{}: {} {}\n", step.buffers[b].written ? "writes" : "reads", b,
                          array.dtype, array.shape);
    }
    text += to_string(step) + executor.prepare(step)->describe() + '\n';
  }
  return text;
}

bool fusion_enabled() { return fusion(); }

void set_fusion_enabled(bool enabled) {
  EngineLock lock;
  fusion() = enabled;
}

}  // namespace plait::plan
