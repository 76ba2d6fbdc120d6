// Runs the fuser, and adds cuts until no step binds too many buffers.
#include "plan/partition.h"

#include <algorithm>
#include <utility>

#include "core/fail.h"
#include "plan/finish.h"
#include "plan/fuser.h"

namespace plait::plan {
namespace {

using graph::Kind;

Constraints first_constraints(const Snapshot& graph) {
  std::vector<bool> none(graph.entries().size());
  Constraints constraints{none, none};
  for (int n = 0; n < graph.size(); ++n) {
    Kind kind = graph.node(n).kind;
    if (kind == Kind::stored || kind == Kind::scatter) constraints.own_step[n] = true;
    if (kind == Kind::scatter) constraints.own_step[graph[n].inputs[0]] = true;
  }
  return constraints;
}

// Marks nodes as stored until none reads more than a limited number of stored ones.
class BufferCuts {
 public:
  BufferCuts(const Snapshot& graph, std::vector<bool>& stored)
      : graph_(graph), stored_(stored), reads_(graph.entries().size()) {}

  void limit_to(std::size_t most) {
    for (int n = 0; n < graph_.size(); ++n) {
      for (reads_[n] = reads_of(n); reads_[n].size() > most; reads_[n] = reads_of(n)) {
        int cut = best_cut(n);
        if (cut == kNone) {
          fail<ValueError>("{} cannot read {} arrays in one operation; its limit is {}",
                           graph_.node(n).device.info().name, reads_[n].size(), most);
        }
        stored_[cut] = true;
      }
    }
  }

 private:
  // The inputs that a step computes from, looking through views, which are never worth storing.
  SmallVector<int> operands_of(int n) const {
    SmallVector<int> operands;
    const auto& inputs = graph_[n].inputs;
    for (std::size_t i = graph_.node(n).kind == Kind::scatter ? 1 : 0; i < inputs.size(); ++i) {
      int input = inputs[i];
      while (!stored_[input] && graph_.node(input).kind == Kind::view) {
        input = graph_[input].inputs[0];
      }
      operands.push_back(input);
    }
    return operands;
  }

  std::vector<int> reads_of(int n) const {
    std::vector<int> all;
    for (int input : operands_of(n)) {
      if (stored_[input]) {
        all.push_back(input);
      } else {
        all.insert(all.end(), reads_[input].begin(), reads_[input].end());
      }
    }
    std::sort(all.begin(), all.end());
    all.erase(std::unique(all.begin(), all.end()), all.end());
    return all;
  }

  int best_cut(int n) const {
    auto merit = [&](int m) { return std::pair(!graph_.node(m).expands(), reads_[m].size()); };
    int best = kNone;
    for (int input : operands_of(n)) {
      if (stored_[input] || reads_[input].size() < 2) continue;
      if (best == kNone || merit(input) > merit(best)) best = input;
    }
    return best;
  }

  const Snapshot& graph_;
  std::vector<bool>& stored_;
  std::vector<std::vector<int>> reads_;
};

}  // namespace

std::vector<BoundStep> partition(const Snapshot& graph, const PlanLimits& limits) {
  auto max_buffers = static_cast<std::size_t>(limits.max_buffers);
  Constraints constraints = first_constraints(graph);
  // Each round adds a constraint, and nearly always the first or second round fits.
  while (true) {
    Fuser fuser(graph, constraints, limits);
    std::vector<const Draft*> drafts = fuser.drafts();
    auto fits = [&](const Draft* draft) { return draft->buffer_nodes.size() <= max_buffers; };
    if (std::all_of(drafts.begin(), drafts.end(), fits)) {
      std::vector<BoundStep> steps;
      steps.reserve(drafts.size());
      for (const Draft* draft : drafts) steps.push_back(finish(*draft));
      return steps;
    }
    for (const Draft* draft : drafts) {
      constraints.own_step[draft->root] = true;
      if (!fits(draft)) constraints.single_output[draft->root] = true;
    }
    BufferCuts(graph, constraints.own_step).limit_to(max_buffers - 1);
  }
}

}  // namespace plait::plan
