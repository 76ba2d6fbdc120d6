// The fuser's decisions.
#include "plan/fuser.h"

#include <algorithm>

#include "graph/siblings.h"

namespace plait::plan {
namespace {

using graph::Kind;
using graph::Node;

// Compile time and register use grow with a kernel. The first limit spares nodes that expand.
constexpr std::size_t kManyOperations = 192;
constexpr std::size_t kMaxOperations = 448;
// One step could not reach work that lies further back, and the bound keeps planning linear.
constexpr std::size_t kMaxSearchedNodes = 4 * kMaxOperations;

bool is_wide(const Node& node) { return node.kind == Kind::reduce && !node.serial; }

// Whether anything in the snapshot but scatter `n` reads its target.
bool shares_target(const Snapshot& graph, int n) { return graph[graph[n].inputs[0]].uses > 1; }

// Whether two nodes of one shape both need a third that is as large, as the parts of a complex
// array mostly do.
bool share_work(const Snapshot& graph, int a, int b) {
  constexpr int kBoth = 3;
  std::map<int, int> frontier = {{a, 1}, {b, 2}};  // Which of the two need each node.
  for (std::size_t visits = 0; !frontier.empty() && visits < kMaxSearchedNodes; ++visits) {
    auto [n, needs] = *frontier.rbegin();
    frontier.erase(n);
    const Node& node = graph.node(n);
    if (needs == kBoth && node.size >= graph.node(a).size && node.kind != Kind::constant) {
      return true;
    }
    if (node.ends_step()) continue;
    for (int input : graph[n].inputs) frontier[input] |= needs;
  }
  return false;
}

// Maps in steps of their own would each need all that they share, which would be stored in turn,
// and so on down a chain of complex operations.
bool are_stored_together(const Snapshot& graph, int a, int b) {
  const Node& first = graph.node(a);
  const Node& second = graph.node(b);
  bool are_like_maps =
      first.kind == Kind::map && second.kind == Kind::map && first.shape == second.shape;
  return graph::are_siblings(first, second) || (are_like_maps && share_work(graph, a, b));
}

}  // namespace

bool is_plain_write(const Node& scatter) {
  return scatter.indexed.empty() && graph::replaces(scatter.update) &&
         scatter.layout().distinct_count() == scatter.input(1).size;
}

Fuser::Fuser(const Snapshot& graph, const Epilogues& epilogues, const Constraints& constraints,
             const PlanLimits& limits)
    : graph_(graph),
      constraints_(constraints),
      limits_(limits),
      costs_(graph, constraints.own_step),
      requests_(graph.entries().size()),
      outlives_(graph.entries().size()) {
  for (int n = graph.size(); n-- > 0;) {
    if (epilogues.absorbs(n)) continue;
    int first = n - graph[n].earlier_siblings;
    if (auto found = epilogues.all().find(n); found != epilogues.all().end()) {
      expand_epilogue(builds_.emplace_back(n, Shape(), true, limits_), n, found->second);
    } else if (graph.node(n).kind == Kind::primitive) {
      visit_primitive(first, n);
    } else if (first < n) {
      visit_siblings(first, n);
    } else if (graph.node(n).kind != Kind::stored) {
      visit(n);
    }
    n = first;
  }
}

std::vector<const Draft*> Fuser::drafts() const {
  std::vector<const Draft*> ordered;
  for (auto build = builds_.rbegin(); build != builds_.rend(); ++build) {
    ordered.push_back(&build->draft);
  }
  return ordered;
}

bool Fuser::needs_buffer(int n) const {
  const Snapshot::Entry& entry = graph_[n];
  const Node& node = *entry.node;
  bool worth_keeping = (entry.carried || (entry.reused && costs_.is_costly(n))) && !node.expands();
  // A wide reduction in another kernel could round differently, and an array has one value.
  return entry.root || worth_keeping || (is_wide(node) && (outlives_[n] || entry.external));
}

void Fuser::visit(int n) {
  if (constraints_.own_step[n]) return start_step(n);
  bool is_kept = needs_buffer(n);
  std::vector<Request> requests = take_requests(n);
  if (requests.empty()) {
    if (!is_kept) return;
    Build* sibling = sibling_of(n);
    if (sibling == nullptr || !store_beside(*sibling, n)) start_step(n);
    return;
  }

  bool fuse = should_fuse(n, requests) &&
              (!is_kept || (requests.size() == 1 && can_store_beside(n, requests[0])));
  for (const Request& request : requests) {
    Build& build = *request.build;
    int value = fuse ? expand(build, n, request.site) : load(build, n, request.site.index);
    build.draft.define(request.value, value);
    if (fuse && is_kept) store(build, n, request.site.index, value);
  }
  if (!fuse) {
    Build& last = builds_.back();
    bool may_join =
        requests.front().build != &last && are_stored_together(graph_, last.draft.root, n);
    if (!may_join || !store_beside(last, n)) start_step(n);
  } else if (!is_kept && (outlives_[n] || graph_[n].external)) {
    for (int input : graph_[n].inputs) outlives_[input] = true;
  }
}

// The results of a wide reduction must come from one fold, so they all fuse at one site, or else
// they are all stored.
void Fuser::visit_siblings(int first, int last) {
  std::map<int, std::vector<Request>> requests;
  const Request* place = nullptr;
  std::size_t kept = 0;
  bool fuse = true;
  for (int n = last; n >= first; --n) {
    const std::vector<Request>& its = requests[n] = take_requests(n);
    kept += needs_buffer(n) ? 1 : 0;
    fuse = fuse && !constraints_.own_step[n];
    if (its.empty()) continue;
    if (place == nullptr) place = its.data();
    fuse = fuse && its[0].build == place->build && its[0].site.index == place->site.index &&
           should_fuse(n, its);
  }
  fuse = fuse && place != nullptr && (kept == 0 || can_store_beside(last, *place, kept));

  std::size_t earlier_builds = builds_.size();
  for (int n = last; n >= first; --n) {
    const std::vector<Request>& its = requests[n];
    if (its.empty() && !needs_buffer(n) && !constraints_.own_step[n]) continue;
    if (fuse) {
      int value = expand(*place->build, n, its.empty() ? place->site : its[0].site);
      if (!its.empty()) place->build->draft.define(its[0].value, value);
      if (needs_buffer(n)) store(*place->build, n, place->site.index, value);
      continue;
    }
    for (const Request& request : its) {
      request.build->draft.define(request.value, load(*request.build, n, request.site.index));
    }
    if (builds_.size() == earlier_builds || !store_beside(builds_.back(), n)) start_step(n);
  }
}

// One step writes all the results, unless it cannot bind them all.
void Fuser::visit_primitive(int first, int last) {
  while (last >= first) {
    auto count = static_cast<int>(
        std::min(constraints_.max_stores[last], static_cast<std::size_t>(last - first) + 1));
    const Node& node = graph_.node(last);
    Shape shape = node.primitive->routine() != nullptr ? Shape() : node.input(0).shape;
    expand_primitive(builds_.emplace_back(last, shape, true, limits_), last - count + 1, last);
    last -= count;
  }
}

std::vector<Fuser::Request> Fuser::take_requests(int n) {
  std::vector<Request> taken;
  for (const auto& request : requests_[n]) taken.push_back(request.second);
  requests_[n].clear();
  return taken;
}

bool Fuser::should_fuse(int n, const std::vector<Request>& requests) {
  const Node& node = graph_.node(n);
  if (node.kind == Kind::view || graph_[n].inputs.empty()) return true;
  if (is_wide(node) && requests.size() > 1) return false;
  if (node.kind == Kind::reduce) {
    // A step admits one reduction at a time.
    auto same_step = [](const Request& a, const Request& b) { return a.build == b.build; };
    if (std::adjacent_find(requests.begin(), requests.end(), same_step) != requests.end()) {
      return false;
    }
  }

  bool one_step = requests.front().build == requests.back().build;
  int reduction = costs_.reduction_behind(n);
  double evaluations = 0;
  for (const Request& request : requests) {
    Loops& loops = request.build->loops;
    if (one_step && (reduction != kNone || costs_.is_costly(n))) {
      loops.share(request.site, reduction == kNone ? nullptr : &graph_.node(reduction));
    }
    evaluations += loops.evaluations(request.site);
  }
  if (costs_.should_store(n, evaluations, requests.size())) return false;
  return std::all_of(requests.begin(), requests.end(), [&](const Request& request) {
    return request.build->operations + requests.size() <= kMaxOperations && fits(n, request);
  });
}

bool Fuser::fits(int n, const Request& request) const {
  const Node& node = graph_.node(n);
  const Build& build = *request.build;
  if (build.operations >= (node.expands() ? kMaxOperations : kManyOperations)) return false;
  return node.kind != Kind::reduce || build.loops.admits(node, request.site);
}

bool Fuser::can_store_beside(int n, const Request& request, std::size_t stores) const {
  const Build& build = *request.build;
  return build.draft.step.stores.size() + stores <= constraints_.max_stores[build.draft.root] &&
         build.loops.can_store(request.site, graph_.node(n).size);
}

// Results of one shape that read or compute the same large array are cheaper together.
Fuser::Build* Fuser::sibling_of(int n) {
  if (builds_.empty()) return nullptr;
  int other = builds_.back().draft.root;
  if (graph::are_siblings(graph_.node(other), graph_.node(n))) return &builds_.back();
  if (graph_.node(other).shape != graph_.node(n).shape || graph_.node(other).ends_step()) {
    return nullptr;
  }
  int source = costs_.largest_source(n);
  bool alike = source != kNone && costs_.largest_source(other) == source;
  return alike || share_work(graph_, other, n) ? &builds_.back() : nullptr;
}

// Stores all of a node in a step of the same shape, if there is room.
bool Fuser::store_beside(Build& build, int n) {
  Request whole{&build, {build.draft.identity()}, kNone};
  if (!fits(n, whole) || !can_store_beside(n, whole)) return false;
  store(build, n, whole.site.index, expand(build, n, whole.site));
  return true;
}

void Fuser::start_step(int n) {
  const Node& node = graph_.node(n);
  if (node.kind == Kind::scatter) {
    // A plain write can end any kind of step. But reductions of its own target are better done
    // before it, so that it can go in place.
    bool scatters = !is_plain_write(node) || shares_target(graph_, n);
    return expand_scatter(builds_.emplace_back(n, node.input(1).shape, scatters, limits_), n);
  }
  Build& build = builds_.emplace_back(n, node.shape, false, limits_);
  const Address& whole = build.draft.identity();
  store(build, n, whole, expand(build, n, {whole}));
}

}  // namespace plait::plan
