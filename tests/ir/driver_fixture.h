// Runs programs straight on each driver, with no planner in between.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <string>
#include <vector>

#include "ir/builder.h"
#include "kernels/driver.h"

namespace plait::test {

/// Elements of one dtype, as their bits.
struct Column {
  DType dtype;
  std::vector<Bits> bits;
};

inline constexpr std::uint32_t kGroupSize = 64;

/// The thread's place in the launch.
inline ir::Value thread_id(ir::Builder& builder) {
  return builder.group_id() * kGroupSize + builder.local_id();
}

/// Skips the test if the driver that the parameter names is missing.
class DriverTest : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;
  void TearDown() override;

  kernels::Driver& driver() const { return *driver_; }
  Memory& memory() const { return driver_->memory(); }
  /// Every dtype that the device supports.
  std::vector<DType> dtypes() const;

  Buffer upload(const Column& column) const;
  std::vector<Bits> download(const Buffer& buffer, DType dtype, std::size_t count) const;
  std::unique_ptr<kernels::Kernel> compile(const ir::Program& program) const;
  void run(const ir::Program& program, std::uint32_t groups,
           const std::vector<const Buffer*>& buffers,
           const std::vector<Bits>& parameters = {}) const;
  /// Each result of `function` for each row of `inputs`, from one kernel.
  std::vector<Column> map(const std::vector<Column>& inputs,
                          const std::function<ir::Values(const ir::Values&)>& function) const;

 private:
  kernels::Driver* driver_ = nullptr;
};

}  // namespace plait::test

/// Declares a suite whose `TEST_P`s run on each driver.
#define PLAIT_DRIVER_SUITE(Suite)                                                      \
  class Suite : public ::plait::test::DriverTest {};                                   \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::Values("cpu", "webgpu", "cuda", "check"), \
                           [](const auto& instance) { return instance.param; })
