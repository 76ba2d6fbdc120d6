// Counts the launches that some work takes.
#pragma once

#include <cstdint>

#include "plait/control.h"

namespace plait::test {

template <class Work>
std::int64_t launches_of(const Work& work) {
  const std::int64_t before = stats().launches;
  work();
  return stats().launches - before;
}

/// Those that evaluate the arrays together.
template <class... Arrays>
std::int64_t launches_for(const Arrays&... arrays) {
  return launches_of([&] { eval(arrays...); });
}

}  // namespace plait::test
