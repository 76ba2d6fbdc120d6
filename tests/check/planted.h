// Runs kernels with planted faults on the `check` device.
#pragma once

#include <array>
#include <functional>
#include <string>
#include <vector>

#include "ir/driver_fixture.h"
#include "support/matchers.h"

namespace plait::test {

/// A line that reports spell "planted.cpp:`number`".
inline ir::SourceLine line(int number) { return {"tests/planted.cpp", number}; }

/// A kernel of `kGroupSize` threads in the making.
struct Planted : ir::Builder {
  explicit Planted(bool is_repaired = false)
      : Builder("planted", kGroupSize), repaired(is_repaired) {}

  ir::Value number(std::int64_t value) { return integer(int32, value); }
  void in_thread(int which, const Block& block) { if_(thread == which, block); }
  /// Keeps a loaded value from being dead code.
  void use(ir::Value value) { store(sink, id, cast(value, int32)); }

  const bool repaired;
  const ir::StorageId data = declare({.space = ir::Space::output, .name = "the data"});
  const ir::StorageId sink = declare({ir::Space::output});
  const ir::StorageId input = declare({ir::Space::input});
  const ir::StorageId shared = declare({ir::Space::shared, int32, kGroupSize});
  const ir::StorageId local = declare({ir::Space::local, int32, 4});
  const ir::Value thread = cast(local_id(), int32);
  const ir::Value group = cast(group_id(), int32);
  const ir::Value id = group * kGroupSize + thread;
};

/// Launches have two groups, and each buffer has an int32 for each thread.
class PlantedTest : public DriverTest {
 protected:
  static constexpr std::size_t kThreads = std::size_t{2} * kGroupSize;

  void SetUp() override {
    DriverTest::SetUp();
    data = zeros();
    input = zeros();
  }

  Buffer zeros() const { return upload({int32, std::vector<Bits>(kThreads)}); }
  Buffer unwritten() const { return memory().allocate(kThreads * 4); }

  void launch(Planted& kernel, const std::vector<Bits>& parameters = {}) {
    Buffer sink = unwritten();
    run(kernel.finish(), 2, {&data, &sink, &input}, parameters);
  }

  /// The kernel must get a report with all of `parts`, and then its repaired twin none.
  void expect_report(const std::function<void(Planted&)>& record,
                     std::initializer_list<std::string_view> parts) {
    Planted faulty(false);
    record(faulty);
    EXPECT_TRUE(fails([&] { launch(faulty); }, is_error<KernelError>, parts));
    Planted twin(true);
    record(twin);
    EXPECT_NO_THROW(launch(twin));
  }

  Buffer data;
  Buffer input;
};

}  // namespace plait::test

#define PLAIT_PLANTED_SUITE(Suite)                            \
  class Suite : public ::plait::test::PlantedTest {};         \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::Values("check"), \
                           [](const auto& instance) { return instance.param; })
