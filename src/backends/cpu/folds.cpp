// The interpreter's passes along the line, and the trees in which wide reductions add.
#include <algorithm>
#include <cstring>

#include "backends/cpu/machine.h"

namespace plait::cpu {

void Machine::run_pass(std::size_t index) {
  const Pass& pass = code_.passes[index];
  if (split_ == nullptr) return walk_line(pass, 0, pass.nest.trips);
  if (index == pass_) {
    std::int64_t first = part_ * split_->trips_per_part;
    walk_line(pass, first, std::min(first + split_->trips_per_part, pass.nest.trips));
  }
  for (int each : pass.folds) {
    const Fold& fold = code_.folds[each];
    std::int64_t lanes = lanes_[fold.row_dims];
    if (index == pass_) {
      for (std::size_t i = 0; i < fold.results.size(); ++i) {
        std::memcpy(shared_result(fold, i, part_), lanes_at_[fold.results[i]],
                    lanes * fold.accumulators[i].width);
      }
      continue;
    }
    reset(fold, fold.results);
    for (std::int64_t part = 0; part < split_->parts; ++part) {
      combine(fold.any_order, fold.results, lanes,
              [&](std::size_t i) { return shared_result(fold, i, part); });
    }
  }
}

std::byte* Machine::shared_result(const Fold& fold, std::size_t accumulator,
                                  std::int64_t part) const {
  return split_->shared + (tile_ * split_->parts + part) * code_.shared_bytes +
         fold.accumulators[accumulator].shared_offset;
}

void Machine::walk_line(const Pass& pass, std::int64_t first, std::int64_t last) {
  for (int index : pass.folds) {
    for (const Tuple& level : code_.folds[index].levels) reset(code_.folds[index], level);
  }
  run_nest(pass.nest, first, last, [&](std::int64_t done) {
    for (std::size_t level = 0; done % kFoldRadix == 0; done /= kFoldRadix, ++level) {
      for (int index : pass.folds) {
        carry(code_.folds[index], level);
        reset(code_.folds[index], code_.folds[index].levels[level]);
      }
    }
  });
  for (int index : pass.folds) finish(code_.folds[index]);
  if (pass.tail != kNone) run_block(pass.tail);
}

void Machine::reset(const Fold& fold, const Tuple& tuple) {
  for (std::size_t i = 0; i < tuple.size(); ++i) {
    const Fold::Accumulator& accumulator = fold.accumulators[i];
    accumulator.fill(lanes_at_[tuple[i]],
                     {{reinterpret_cast<const std::byte*>(&accumulator.identity)}, {}},
                     ceil_div(full_lanes(fold, tuple), kBlock));
  }
}

// The line's dimensions come first, so their full count covers a short tile too.
std::int64_t Machine::full_lanes(const Fold& fold, const Tuple& tuple) const {
  Dims dims = code_.registers[tuple[0]].dims;
  if ((dims & fold.line_dims) == 0) return lanes_[dims];
  return fold.line_lanes * row_lanes(fold);
}

template <class Right>
void Machine::combine(const Combiner& combiner, const Tuple& left, std::int64_t lanes,
                      const Right& right) {
  for (std::size_t i = 0; i < left.size(); ++i) {
    lanes_at_[combiner.left[i]] = lanes_at_[left[i]];
    lanes_at_[combiner.right[i]] = right(i);
  }
  lanes_[kCombinerDims] = lanes;
  run_block(combiner.block);
}

void Machine::combine_tuples(const Combiner& combiner, const Tuple& left, const Tuple& right,
                             std::int64_t lanes) {
  combine(combiner, left, lanes, [&](std::size_t i) { return lanes_at_[right[i]]; });
}

void Machine::accumulate(const Fold& fold) {
  const Tuple& totals = fold.levels[0];
  std::int64_t lanes = lanes_[fold.line_dims | fold.row_dims];
  switch (fold.method) {
    case Fold::Method::lanewise: return combine_tuples(fold.in_order, totals, fold.operands, lanes);
    case Fold::Method::direct: {
      std::byte* into[FoldLoops::kMaxAccumulators];
      const std::byte* from[FoldLoops::kMaxAccumulators];
      for (std::size_t i = 0; i < totals.size(); ++i) {
        into[i] = lanes_at_[totals[i]];
        from[i] = lanes_at_[fold.operands[i]];
      }
      return fold.loops.absorb(into, from, lanes);
    }
    case Fold::Method::ordered:
      return combine_tuples(fold.in_order, totals, fold_in_order(fold), row_lanes(fold));
  }
}

// Combines neighbours along the line until one element of each row is left.
const Tuple& Machine::fold_in_order(const Fold& fold) {
  std::int64_t rows = row_lanes(fold);
  const Tuple* source = &fold.operands;
  const Tuple& odds = fold.spare[2];
  for (std::int64_t count = lanes_[fold.line_dims]; count > 1; count -= count / 2) {
    const Tuple& evens = fold.spare[source == fold.spare.data() ? 1 : 0];
    for (std::size_t i = 0; i < odds.size(); ++i) {
      const Fold::Accumulator& accumulator = fold.accumulators[i];
      auto take = [&](int to, std::int64_t first, std::int64_t taken) {
        accumulator.copy(lanes_at_[to], lanes_at_[(*source)[i]] + first * rows * accumulator.width,
                         nullptr, {taken, rows, 2 * rows, 0}, {rows, 1, 1, 0});
      };
      take(evens[i], 0, count - count / 2);
      take(odds[i], 1, count / 2);
    }
    combine_tuples(fold.in_order, evens, odds, count / 2 * rows);
    source = &evens;
  }
  return *source;
}

void Machine::carry(const Fold& fold, std::size_t level) {
  const Tuple& lower = fold.levels[level];
  combine_tuples(fold.in_order, fold.levels[level + 1], lower, full_lanes(fold, lower));
}

void Machine::finish(const Fold& fold) {
  for (std::size_t level = 0; level + 1 < fold.levels.size(); ++level) carry(fold, level);
  const Tuple& totals = fold.levels.back();
  if (fold.loops.finish != nullptr) {
    return fold.loops.finish(lanes_at_[fold.results[0]], lanes_at_[totals[0]]);
  }
  std::int64_t rows = row_lanes(fold);
  if (fold.method == Fold::Method::lanewise) {
    for (std::int64_t count = fold.line_lanes; count > 1; count -= count / 2) {
      combine(fold.any_order, totals, count / 2 * rows, [&](std::size_t i) {
        return lanes_at_[totals[i]] + (count - count / 2) * rows * fold.accumulators[i].width;
      });
    }
  }
  for (std::size_t i = 0; i < totals.size(); ++i) {
    std::byte* result = lanes_at_[fold.results[i]];
    if (fold.row_dims == 0) {
      fold.accumulators[i].fill(result, {{lanes_at_[totals[i]]}, {}}, 1);
    } else {
      std::memcpy(result, lanes_at_[totals[i]], rows * fold.accumulators[i].width);
    }
  }
}

}  // namespace plait::cpu
