// Runs a few statements of the kernel language, for tests that need no more.
#pragma once

#include <functional>

#include "plait/kernel.h"

namespace plait::test {

/// The `count` elements, at first 0, that one thread leaves. `zero` is 0, which no compiler knows.
template <Element T = int>
Array one_thread(int count, const std::function<void(kernel::Out<T> out, kernel::Int zero)>& body) {
  Array out = array(std::vector<T>(count));
  kernel::Kernel("one_thread", body)({.threads = 1, .group_size = 1}, out, 0);
  return out;
}

}  // namespace plait::test
