// A write is a scatter that runs at once.
#include "plan/write.h"

#include "core/counters.h"
#include "core/engine_lock.h"
#include "graph/exposure.h"
#include "graph/make.h"
#include "plan/evaluate.h"
#include "plan/readers.h"

namespace plait::plan {

using graph::Kind;
using graph::Node;
using graph::NodeRef;

void write(NodeRef& target, const graph::Layout& region, NodeRef values,
           std::vector<graph::Indices> indices, graph::Update update) {
  EngineLock lock;
  if (values->size == 0) return;
  graph::Layout whole = graph::Layout::row_major(target->shape);
  bool replaces = indices.empty() && update == graph::Update::assign;
  if (replaces && values->size == target->size && region.is_contiguous()) {
    target = graph::view(graph::snapshot(values), whole);
    return;
  }
  // A reshape has its source's positions, so the write can go to the source.
  NodeRef base = graph::is_reshape(*target) ? NodeRef(&target->input(0)) : target;
  // Storing a view of shared memory would close the window of every other handle on that view.
  bool is_shared = graph::base_of(*base).buffer.is_shared();
  if (is_shared || base->kind != Kind::stored) {
    if (is_shared || base->kind == Kind::view) counters().bytes_copied += base->bytes();
    if (is_shared) base = graph::map(ir::Op::copy, base->dtype, {&base, 1});
    Node* root = base.get();
    store({&root, 1});
  }
  target = base;
  base = {};
  Node* const old = target.get();  // The scatter keeps it alive until the write has happened.
  try {
    if (old->handle_count() == 1 && old->use_count() > 0) store_small_readers(*old);
    target = graph::scatter(target, region, indices, values, update);
    values = {};
    indices.clear();
    evaluate({&target, 1});
  } catch (...) {
    target = graph::view(target->kind == Kind::stored ? target : NodeRef(old), whole);
    throw;
  }
  target = graph::view(target, whole);
}

}  // namespace plait::plan
