// Steps in which no thread needs another.
#pragma once

#include <functional>
#include <string>

#include "kernels/evaluator.h"

namespace plait::kernels {

/// Shares the rows of a step out in blocks, each the work of one workgroup.
class RowBlocks {
 public:
  using Body = std::function<void(Evaluator&)>;

  RowBlocks(const plan::Step& step, const Survey& survey);

  std::int64_t count() const { return whole_blocks_ + ceil_div(remainder_count(), kGroupSize); }
  /// The most elements that a thread takes from one block.
  int elements_per_thread() const;
  std::string describe() const;

  /// Records `body` for this thread's tiles of `block`.
  void record(KernelWriter& writer, ir::Value block, const Body& body) const;

 private:
  std::int64_t remainder_count() const { return remainder_ ? remainder_->count() : 0; }

  const Survey& survey_;
  plan::AxisSet rows_;
  Walk walk_;
  std::optional<Walk> remainder_;
  int chunks_ = 1;
  bool interleaved_ = false;
  std::int64_t whole_blocks_ = 0;
};

/// For a step whose line is empty or unrolled, and whose stores do not collide.
Recipe map_recipe(const plan::Step& step, const Survey& survey, const Capabilities& capabilities);

}  // namespace plait::kernels
