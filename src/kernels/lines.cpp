// Evaluates a primitive's operands over tiles, and addresses its results.
#include "kernels/lines.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "ir/reciprocal.h"
#include "kernels/evaluator.h"
#include "plan/loop_work.h"

namespace plait::kernels {
namespace {

Tiling single_elements(const plan::Step& step) {
  Tiling tiling;
  tiling.width.resize(step.extents.size(), 1);
  return tiling;
}

// Lets serial reductions load whole vectors.
void widen_folds(const plan::Step& step, Tiling& tiling) {
  for (const plan::Reduction& reduction : step.reductions) {
    if (reduction.over.empty()) continue;
    constexpr std::int64_t kWidth = 4;
    int axis = reduction.over.back();
    tiling.width[axis] = static_cast<int>(std::gcd(step.extents[axis], kWidth));
  }
}

}  // namespace

Lines::Lines(const plan::Step& step)
    : step_(step),
      count_(step.count(plan::set_of(step.rows))),
      length_(step.count(plan::set_of(step.line))) {
  plan::AxisSet domain = plan::set_of(step.rows) | plan::set_of(step.line);
  double most = 0;
  for (const plan::Value& value : step.values) {
    if (value.kind != plan::Value::Kind::load) continue;
    double bytes = static_cast<double>(step.count(value.axes & domain)) *
                   static_cast<double>(itemsize(value.dtype));
    if (bytes > most) largest_load_ = &value;
    most = std::max(most, bytes);
  }
}

bool Lines::lie_side_by_side() const {
  if (step_.rows.empty()) return false;
  if (step_.line.empty()) return true;
  if (largest_load_ == nullptr) return call().inner > 1;
  const plan::Address& address = largest_load_->address;
  std::int64_t across = std::abs(address.strides[step_.rows.back()]);
  std::int64_t along = std::abs(address.strides[step_.line[0]]);
  for (const plan::Address::Term& term : address.terms) {
    if (plan::contains(step_.values[term.value].axes, step_.line[0])) {
      along += std::abs(term.stride);
    }
  }
  return across != 0 && across < along;
}

int Lines::vector_for(int axis) const {
  if (largest_load_ == nullptr) return 1;
  for (const plan::Address::Term& term : largest_load_->address.terms) {
    if (plan::contains(step_.values[term.value].axes, axis)) return 1;
  }
  Tiling tiling = single_elements(step_);
  tiling.width[axis] = kVectorBytes;
  return tiling.run_of(largest_load_->address, largest_load_->dtype).vector;
}

int Lines::vector_along() const { return step_.line.empty() ? 1 : vector_for(step_.line[0]); }

int Lines::vector_across() const {
  if (step_.rows.empty()) return 1;
  int axis = step_.rows.back();
  return static_cast<int>(std::gcd<std::int64_t>(vector_for(axis), step_.extents[axis]));
}

std::int64_t Lines::iterations() const { return plan::LoopWork(step_).iterations; }

std::int64_t Lines::code() const { return code_of(step_); }

std::vector<ir::Values> Lines::read_tiles(KernelWriter& writer, ir::Value first_line, int lines,
                                          const ir::Values& starts, int places) const {
  Tiling tiling = single_elements(step_);
  widen_folds(step_, tiling);
  if (!step_.rows.empty()) tiling.width[step_.rows.back()] = lines;
  if (!step_.line.empty()) tiling.width[step_.line[0]] = places;
  Evaluator at(writer, tiling);
  Walk rows(step_, step_.rows, tiling);
  if (!step_.rows.empty()) {
    ir::Value tile = minimum(first_line >> ceil_log2(lines), writer.uniform(rows.count() - 1));
    at.bind(rows.place(writer, {tile}), Spread::rows);
  }
  Grid grid;
  grid.add(chunk_dimension(Spread::line), static_cast<int>(starts.size()));
  if (!step_.rows.empty()) grid.add(step_.rows.back(), lines);
  if (!step_.line.empty()) {
    ir::Values valid(starts.size(), writer.builder.integer(bool_, 1));
    at.bind({step_.line, {places}, {starts}, valid}, Spread::line);
    grid.add(step_.line[0], places);
  }
  std::vector<ir::Values> tuples;
  grid.for_each([&](const Point& point) {
    ir::Values& tuple = tuples.emplace_back();
    for (int operand : call().operands) tuple.push_back(at[operand].at(point));
  });
  return tuples;
}

std::vector<ir::Values> Lines::read_across(KernelWriter& writer, ir::Value first_line, int width,
                                           const ir::Values& places) const {
  ir::Value last = writer.uniform(length_ - 1);
  ir::Values real;
  for (ir::Value place : places) real.push_back(minimum(place, last));
  return read_tiles(writer, first_line, width, real, 1);
}

std::vector<ir::Values> Lines::read_along(KernelWriter& writer, ir::Value line,
                                          const ir::Values& starts, int width) const {
  auto read_singly = [&] {
    ir::Values places;
    for (ir::Value start : starts) {
      for (int j = 0; j < width; ++j) places.push_back(start + j);
    }
    return read_across(writer, line, 1, places);
  };
  if (width == 1 || length_ < width || vector_along() == 1) return read_singly();

  ir::Value last_whole = writer.uniform(length_ / width * width - width);
  if (length_ % width == 0) {
    ir::Values real;
    for (ir::Value start : starts) real.push_back(minimum(start, last_whole));
    return read_tiles(writer, line, 1, real, width);
  }
  ir::Value are_whole = writer.builder.integer(bool_, 1);
  for (ir::Value start : starts) are_whole = are_whole & (start <= last_whole);
  ir::Values zeros;
  for (std::size_t i = 0; i < call().operands.size(); ++i) {
    zeros.push_back(writer.builder.constant(dtype(i), 0));
  }
  std::vector<Accumulators> held;
  for (std::size_t i = 0; i < starts.size() * width; ++i) held.emplace_back(zeros);
  auto hold = [&](const std::vector<ir::Values>& tuples) {
    for (std::size_t i = 0; i < tuples.size(); ++i) held[i].set(tuples[i]);
  };
  writer.builder.if_(
      are_whole, [&] { hold(read_tiles(writer, line, 1, starts, width)); },
      [&] { hold(read_singly()); });
  std::vector<ir::Values> tuples;
  tuples.reserve(held.size());
  for (const Accumulators& tuple : held) tuples.push_back(tuple.get());
  return tuples;
}

ir::Value Lines::position(KernelWriter& writer, std::size_t result, ir::Value line,
                          ir::Value place) const {
  if (count_ == 1) return place;
  const graph::Primitive::Result& shape = call().primitive->results[result];
  DType dtype = writer.index_dtype();
  ir::Value extent = writer.argument(&shape, 0, dtype, {static_cast<Bits>(shape.extent)});
  if (call().inner == 1) return line * extent + place;
  ir::Value inner = writer.argument(&shape, 1, dtype, {static_cast<Bits>(call().inner)});
  if (call().inner == count_) return place * inner + line;
  ir::Value outer = line / inner;
  if (dtype == uint32 && writer.capabilities().fast_multiply_high) {
    ir::Reciprocal reciprocal(call().inner);
    outer = ir::Reciprocal::divide(
        line, writer.argument(&shape, 2, dtype, {static_cast<Bits>(reciprocal.magic)}),
        writer.argument(&shape, 3, dtype, {static_cast<Bits>(reciprocal.shift)}));
  }
  return (outer * extent + place) * inner + (line - outer * inner);
}

void Lines::write(KernelWriter& writer, std::size_t result, ir::Value position,
                  const ir::Values& values) const {
  int slot = call().results[result];
  if (slot == plan::kNone) return;
  DType dtype = step_.buffers[slot].dtype;
  std::size_t width = std::min(values.size(), kVectorBytes / itemsize(dtype));
  for (std::size_t first = 0; first < values.size(); first += width) {
    ir::Values vector;
    for (std::size_t i = first; i < first + width; ++i) vector.push_back(cast(values[i], dtype));
    writer.builder.store(writer.buffer(slot), position + first, vector);
  }
}

}  // namespace plait::kernels
