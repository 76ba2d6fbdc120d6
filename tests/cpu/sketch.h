// Writes steps by hand and runs them, to reach tilings and shapes that the planner might not.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

#include "backends/cpu/executor.h"

namespace plait::test {

using Integers = std::vector<std::int64_t>;

class Sketch {
 public:
  using Strides = SmallVector<std::int64_t>;

  Sketch(const SmallVector<std::int64_t>& extents, const plan::AxisList& rows,
         const plan::AxisList& line = {}, plan::AxisSet tiny = 0);

  /// Adds a buffer with these contents.
  template <class T>
  int buffer(DType dtype, const std::vector<T>& contents) {
    const auto* first = reinterpret_cast<const std::byte*>(contents.data());
    return add_buffer(dtype, {first, first + contents.size() * sizeof(T)});
  }

  // These give the index of a new value.
  int add(plan::Value value);
  int load(int buffer, const plan::Address& address);
  int load(const Integers& contents, const Strides& strides, std::int64_t offset = 0);
  int literal(std::int64_t value, DType dtype = int64);
  int position(const Strides& strides);
  int compute(ir::Op op, const SmallVector<int, 3>& operands);
  /// Accumulator `result`.
  int reduce(const plan::Reduction& reduction, int result = 0);

  /// Stores to a new buffer of `size` elements, which is the result.
  void output(int value, const Strides& strides, std::int64_t size, plan::AxisSet over = 0);

  /// The last buffer after a run, as elements of T.
  template <class T = std::int64_t>
  std::vector<T> run(cpu::Executor& executor, const cpu::Tiling* tiling = nullptr) {
    std::vector<std::byte> bytes = run_for_bytes(executor, tiling);
    std::vector<T> elements(bytes.size() / sizeof(T));
    std::memcpy(elements.data(), bytes.data(), bytes.size());
    return elements;
  }

  plan::Step step;
  std::vector<Bits> scalars;
  std::int32_t fault = 0;  // The first entry of the fault table after a run.

 private:
  int add_buffer(DType dtype, std::vector<std::byte> contents);
  std::vector<std::byte> run_for_bytes(cpu::Executor& executor, const cpu::Tiling* tiling);

  std::vector<std::vector<std::byte>> contents_;
};

}  // namespace plait::test
