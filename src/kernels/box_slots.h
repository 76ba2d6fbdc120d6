// The shared memory that holds a tuple for each element of a box.
#pragma once

#include <optional>
#include <vector>

#include "ir/exchange.h"
#include "kernels/kernel_writer.h"

namespace plait::kernels {

/// A tuple of one narrow number takes less than a word, if the device can store that.
class BoxSlots {
 public:
  /// The most that a slot takes.
  static int bytes_for(const std::vector<DType>& dtypes, const Capabilities& capabilities);

  BoxSlots(KernelWriter& writer, int count, std::vector<DType> dtypes);

  // Slots are indices, or uint32. The caller supplies the barriers.
  void put(ir::Value slot, const ir::Values& tuple);
  ir::Values get(ir::Value slot);

 private:
  ir::Builder& builder_;
  std::vector<DType> dtypes_;
  ir::Exchange words_;
  std::optional<ir::StorageId> narrow_;
};

}  // namespace plait::kernels
