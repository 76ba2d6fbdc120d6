// Fills in the details of hand-written steps.
#include "cpu/sketch.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <utility>

#include "backends/cpu/lower.h"

namespace plait::test {
namespace {

using Kind = plan::Value::Kind;

constexpr std::byte kUntouched{0xA5};

}  // namespace

Sketch::Sketch(const SmallVector<std::int64_t>& extents, const plan::AxisList& rows,
               const plan::AxisList& line, plan::AxisSet tiny)
    : step{.extents = extents, .rows = rows, .line = line, .tiny = tiny} {}

int Sketch::add_buffer(DType dtype, std::vector<std::byte> contents) {
  step.buffers.push_back(
      {dtype, static_cast<std::int64_t>(contents.size() / itemsize(dtype)), false});
  contents_.push_back(std::move(contents));
  return static_cast<int>(contents_.size()) - 1;
}

int Sketch::add(plan::Value value) {
  for (int source : step.sources(value)) value.axes |= step.values[source].axes;
  if (value.kind == Kind::reduce) value.axes &= ~plan::set_of(step.reductions[value.slot].over);
  for (std::size_t axis = 0; axis < value.address.strides.size(); ++axis) {
    if (value.address.strides[axis] != 0) value.axes |= plan::axis_bit(static_cast<int>(axis));
  }
  step.values.push_back(value);
  return static_cast<int>(step.values.size()) - 1;
}

int Sketch::load(int buffer, const plan::Address& address) {
  return add({.kind = Kind::load,
              .dtype = step.buffers[buffer].dtype,
              .slot = buffer,
              .address = address});
}

int Sketch::load(const Integers& contents, const Strides& strides, std::int64_t offset) {
  return load(buffer(int64, contents), {.offset = offset, .strides = strides});
}

int Sketch::literal(std::int64_t value, DType dtype) {
  return add({.kind = Kind::literal, .dtype = dtype, .bits = bits_from_integer(dtype, value)});
}

int Sketch::position(const Strides& strides) {
  return add({.kind = Kind::position, .dtype = int64, .address = {.strides = strides}});
}

int Sketch::compute(ir::Op op, const SmallVector<int, 3>& operands) {
  DType dtype = ir::result_dtype(op, step.values[operands.back()].dtype);
  return add({.kind = Kind::compute, .dtype = dtype, .operands = operands, .op = op});
}

int Sketch::reduce(const plan::Reduction& reduction, int result) {
  step.reductions.push_back(reduction);
  return add({.kind = Kind::reduce,
              .dtype = reduction.reducer->dtypes[result],
              .slot = static_cast<int>(step.reductions.size()) - 1,
              .result = result});
}

void Sketch::output(int value, const Strides& strides, std::int64_t size, plan::AxisSet over) {
  DType dtype = step.values[value].dtype;
  int written = add_buffer(dtype, std::vector<std::byte>(size * itemsize(dtype), kUntouched));
  step.stores.push_back(
      {.buffer = written, .address = {.strides = strides}, .value = value, .over = over});
}

std::vector<std::byte> Sketch::run_for_bytes(cpu::Executor& executor, const cpu::Tiling* tiling) {
  for (const plan::Store& store : step.stores) step.buffers[store.buffer].written = true;
  std::vector<Buffer> buffers;
  for (const std::vector<std::byte>& contents : contents_) {
    buffers.push_back(executor.memory().allocate(contents.size() + Memory::kGranule));
    std::memset(buffers.back().block(), static_cast<int>(kUntouched), buffers.back().size());
    executor.memory().upload(contents.data(), buffers.back(), contents.size());
  }
  std::vector<const Buffer*> bound;
  for (const Buffer& each : buffers) bound.push_back(&each);
  Buffer faults = executor.memory().allocate(sizeof(fault));
  std::memset(faults.block(), 0, sizeof(fault));

  auto prepared =
      tiling != nullptr ? executor.prepare(cpu::lower(step, *tiling)) : executor.prepare(step);
  prepared->run({bound, scalars, &faults});

  executor.memory().download(faults, 0, &fault, sizeof(fault));
  const auto* result = static_cast<const std::byte*>(buffers.back().block());
  const std::byte* end = result + contents_.back().size();
  EXPECT_EQ(std::count(end, end + Memory::kGranule, kUntouched), std::ptrdiff_t{Memory::kGranule})
      << "a store went past the end";
  return {result, end};
}

}  // namespace plait::test
