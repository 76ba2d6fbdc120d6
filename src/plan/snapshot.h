// The pending work behind some nodes, as a list that a plan can refer to by position.
#pragma once

#include <span>
#include <vector>

#include "core/hash.h"
#include "graph/node.h"

namespace plait::plan {

class Snapshot {
 public:
  struct Entry {
    graph::Node* node;
    SmallVector<int, 3> inputs;
    bool root = false;
    /// Something outside the snapshot refers to it. A C++ temporary counts, so this alone is no
    /// sign that it will be read again.
    bool external = false;
    /// A variable names it, or names a view of it.
    bool named = false;
    /// It is named, and builds on earlier work that was not stored and has lost its name since:
    /// the state of a loop.
    bool carried = false;
    /// It is named, and has been computed before.
    bool reused = false;
    /// The results of a wide reduction or a primitive are adjacent entries, whether or not the
    /// roots need them all. This many of them come before this one.
    int earlier_siblings = 0;
    /// How often the snapshot's nodes read it.
    std::uint32_t uses = 0;
  };

  /// Also brings the estimates of every node that it visits up to date.
  explicit Snapshot(std::span<graph::Node* const> roots);

  /// Inputs come before their readers.
  const std::vector<Entry>& entries() const { return entries_; }
  int size() const { return static_cast<int>(entries_.size()); }
  const Entry& operator[](int i) const { return entries_[i]; }
  graph::Node& node(int i) const { return *entries_[i].node; }

  /// Covers all that a plan depends on. That leaves out buffers, the values of constants but for
  /// the zeros of a ReLU, and all but the alignment of offsets into buffers.
  Digest key() const;

 private:
  void collect(std::span<graph::Node* const> roots);
  void append(graph::Node& node, int earlier_siblings);
  void find_references();

  std::vector<Entry> entries_;
};

/// Whether a node's offset is into a buffer, and so a run-time argument.
bool has_runtime_offset(const graph::Node& node);

/// Whether `input` of `reader` is a 0 or 1 that seeds a tuple of accumulators. Building those into
/// a kernel lets its compiler simplify the combiner.
bool is_seed(const graph::Node& reader, const graph::Node& input);

}  // namespace plait::plan
