// The CPU's kernels behind the interface of a GPU, so that the tests of the IR run on them too.
#pragma once

#include <memory>

#include "kernels/driver.h"

namespace plait::test {

std::unique_ptr<kernels::Driver> open_host_driver();

}  // namespace plait::test
