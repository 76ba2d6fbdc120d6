// Chooses between words and narrow elements.
#include "kernels/box_slots.h"

#include <utility>

#include "kernels/team_scan.h"
#include "kernels/tiling.h"

namespace plait::kernels {

int BoxSlots::bytes_for(const std::vector<DType>& dtypes, const Capabilities& capabilities) {
  if (dtypes.size() == 1 && capabilities.narrow_stores)
    return static_cast<int>(itemsize(dtypes[0]));
  return words_in(dtypes) * kWordBytes;
}

BoxSlots::BoxSlots(KernelWriter& writer, int count, std::vector<DType> dtypes)
    : builder_(writer.builder), dtypes_(std::move(dtypes)), words_(builder_, count) {
  if (bytes_for(dtypes_, writer.capabilities()) < kWordBytes) {
    narrow_ = builder_.declare({ir::Space::shared, dtypes_[0], static_cast<std::uint32_t>(count)});
  }
}

void BoxSlots::put(ir::Value slot, const ir::Values& tuple) {
  if (narrow_) return builder_.store(*narrow_, cast(slot, uint32), tuple[0]);
  words_.put(cast(slot, uint32), tuple);
}

ir::Values BoxSlots::get(ir::Value slot) {
  if (narrow_) return {builder_.load(*narrow_, dtypes_[0], cast(slot, uint32))};
  ir::Values like;
  for (DType dtype : dtypes_) like.push_back(builder_.constant(dtype, 0));
  return words_.get(cast(slot, uint32), like);
}

}  // namespace plait::kernels
