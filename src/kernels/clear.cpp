// Zeroes scratch space, a vector for each thread.
#include "kernels/clear.h"

#include <numeric>

#include "kernels/kernel_writer.h"
#include "kernels/tiling.h"

namespace plait::kernels {

Launch clear_scratch(const plan::Step& step, int slot, std::int64_t bytes,
                     const Capabilities& capabilities) {
  std::int64_t words = bytes / kWordBytes;
  std::int64_t width = std::gcd(words, kVectorBytes / kWordBytes);
  KernelWriter writer("clear", step, capabilities);
  ir::Builder& builder = writer.builder;
  // Scratch space may be larger than anything that the step indexes.
  DType index = words <= kMaxNarrowIndex ? uint32 : uint64;
  ir::Value first =
      (cast(builder.group_id(), index) * kGroupSize + cast(builder.local_id(), index)) * width;
  builder.if_(first < writer.argument(index, {static_cast<Bits>(words)}), [&] {
    builder.store(writer.buffer(slot), first, ir::Values(width, builder.integer(uint32, 0)));
  });
  return writer.finish(ceil_div(words, width * kGroupSize));
}

}  // namespace plait::kernels
