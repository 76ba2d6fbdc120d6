// Compares and lists the results of a reduction or a primitive.
#include "graph/siblings.h"

#include <algorithm>

namespace plait::graph {

bool are_siblings(const Node& a, const Node& b) {
  if (a.kind == Kind::primitive) return b.kind == a.kind && b.primitive == a.primitive;
  if (a.kind != Kind::reduce || b.kind != Kind::reduce || a.reducer != b.reducer ||
      a.reduced_axes != b.reduced_axes) {
    return false;
  }
  for (std::size_t i = 0; i < a.input_count(); ++i) {
    if (&a.input(i) != &b.input(i)) return false;
  }
  return true;
}

SmallVector<Node*> siblings_of(const Node& node) {
  SmallVector<Node*> found;
  for (Node* other = &node.next_sibling(); other != &node; other = &other->next_sibling()) {
    found.push_back(other);
  }
  std::sort(found.begin(), found.end(), [](Node* a, Node* b) { return a->result < b->result; });
  return found;
}

}  // namespace plait::graph
