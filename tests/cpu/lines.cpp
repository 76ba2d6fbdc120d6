// Moves raw elements to and from the CPU's devices.
#include "cpu/lines.h"

#include <cstring>
#include <ostream>

#include "backends/cpu/executor.h"
#include "graph/make.h"
#include "ops/operands.h"
#include "support/support.h"

namespace plait::test::host {

const std::vector<Device>& cpus() {
  static const auto* const kDevices = new std::vector<Device>{
      detail::Access::device(*new cpu::Executor(1)), detail::Access::device(*new cpu::Executor(2)),
      detail::Access::device(*new cpu::Executor(5))};
  return *kDevices;
}

std::ostream& operator<<(std::ostream& out, const Lines& lines) {
  return out << lines.outer << " x " << lines.length << " x " << lines.inner;
}

Array upload(const Words& words, DType dtype, const Shape& shape, Device device) {
  std::vector<std::byte> bytes(words.size() * itemsize(dtype));
  for (std::size_t i = 0; i < words.size(); ++i)
    std::memcpy(&bytes[i * itemsize(dtype)], &words[i], itemsize(dtype));
  return detail::from_host(bytes.data(), dtype, words.size(), shape, {.device = device});
}

graph::NodeRef node_of(const Array& x) { return ops::ref_of("test", x); }

Words bits_of(const Array& x) {
  graph::NodeRef node = node_of(stored(x));
  if (x.dtype() != bool_) node = graph::map(ir::Op::bitcast, unsigned_like(x.dtype()), {&node, 1});
  return astype(ops::wrap(node), uint64).to_vector<Bits>();
}

Words random_words(int64_t count, DType dtype, std::uint64_t seed) {
  Words words = random_bits(count, seed);
  for (Bits& word : words) word &= dtype == bool_ ? 1 : bit_mask(dtype);
  return words;
}

}  // namespace plait::test::host
