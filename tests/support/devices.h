// Runs a test suite once on each device.
#pragma once

#include <gtest/gtest.h>

#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include "plait/plait.h"

namespace plait::test {

/// Where and how one instance of a test runs. It ends the test's name: `/cpu`, `/cuda_unfused`.
struct Target {
  std::string device;
  bool fused = true;
};

std::ostream& operator<<(std::ostream& out, const Target& target);

/// cpu, webgpu, cuda and check; fused, and then unfused if that is asked for too.
std::vector<Target> targets(bool also_unfused);

/// Makes the target's device the default for the test, or skips the test if it is missing.
class DeviceTest : public testing::TestWithParam<Target> {
 protected:
  void SetUp() override;
  void TearDown() override;

  static Device device() { return GetParam().device; }
  static bool fused() { return GetParam().fused; }
  /// Every dtype that the device supports.
  static std::vector<DType> dtypes();

 private:
  std::optional<bool> was_fused_;
};

/// `x` in a buffer of its own, so that what follows reads memory rather than folding into it.
Array stored(const Array& x);

}  // namespace plait::test

#define PLAIT_INSTANTIATE_SUITE(Suite, also_unfused)                                         \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(::plait::test::targets(also_unfused)), \
                           testing::PrintToStringParamName())

/// Declares a suite whose `TEST_P`s run on each device.
#define PLAIT_DEVICE_SUITE(Suite)                    \
  class Suite : public ::plait::test::DeviceTest {}; \
  PLAIT_INSTANTIATE_SUITE(Suite, false)

/// Declares a suite whose `TEST_P`s run on each device, both fused and unfused.
#define PLAIT_FUSED_AND_UNFUSED_SUITE(Suite)         \
  class Suite : public ::plait::test::DeviceTest {}; \
  PLAIT_INSTANTIATE_SUITE(Suite, true)
