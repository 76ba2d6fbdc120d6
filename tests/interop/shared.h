// The suite for the devices whose memory has addresses.
#pragma once

#include <numeric>
#include <vector>

#include "interop/outside.h"
#include "plait/interop.h"
#include "support/support.h"

namespace plait::test {

class Shared : public DeviceTest {
 protected:
  static Array window(const Outside& memory, const Shape& shape, const Shape& strides = {},
                      std::ptrdiff_t first = 0) {
    return borrow(memory.data() + first, shape, {.strides = strides, .device = device()});
  }
};

inline std::vector<float> counting(std::size_t count, float first = 0) {
  std::vector<float> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

}  // namespace plait::test
