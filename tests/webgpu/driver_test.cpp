// What only the WebGPU driver does: finding its library, the baseline, and surviving errors.
#include <cstdlib>

#include "backends/webgpu/webgpu.h"
#include "backends/webgpu/wgpu_library.h"
#include "core/environment.h"
#include "core/fail.h"
#include "ir/driver_fixture.h"

namespace plait::webgpu {
namespace {

class ScopedVariable {
 public:
  ScopedVariable(const char* name, const char* value) : name_(name), old_(environment_text(name)) {
    setenv(name, value, 1);
  }
  ~ScopedVariable() { setenv(name_, old_.value_or("").c_str(), 1); }

 private:
  const char* name_;
  std::optional<std::string> old_;
};

template <class E, class Action>
void expect_error(const Action& action, const std::vector<std::string>& phrases) {
  try {
    action();
    ADD_FAILURE() << "nothing was thrown";
  } catch (const E& error) {
    std::string message = error.what();
    for (const std::string& phrase : phrases) {
      EXPECT_NE(message.find(phrase), std::string::npos) << message;
    }
  }
}

TEST(WgpuLibrary, AMissingOneIsNamedAndNoOtherIsTried) {
  ScopedVariable path("PLAIT_WGPU_LIBRARY", "/no/such/libwgpu.so");
  expect_error<DeviceError>(open_wgpu, {"/no/such/libwgpu.so", "Set PLAIT_WGPU_LIBRARY"});
}

TEST(WgpuLibrary, AnotherLibraryIsRefused) {
  ScopedVariable path("PLAIT_WGPU_LIBRARY", "libm.so.6");
  expect_error<DeviceError>(open_wgpu, {"libm.so.6", "wgpuGetVersion", "wgpu-native 29"});
}

// Each try makes an instance, which LeakSanitizer would report if it were not released.
TEST(WgpuLibrary, AMachineWithoutADriverIsToldWhatToInstall) {
  try {
    wgpu();
  } catch (const DeviceError& error) {
    GTEST_SKIP() << error.what();
  }
  ScopedVariable drivers("VK_DRIVER_FILES", "/no/such/driver.json");
  ScopedVariable older_name("VK_ICD_FILENAMES", "/no/such/driver.json");
  expect_error<DeviceError>(open_wgpu, {"found no adapter", "Install the Vulkan loader"});
}

class WebgpuDriver : public test::DriverTest {};
INSTANTIATE_TEST_SUITE_P(, WebgpuDriver, testing::Values("webgpu"),
                         [](const auto& instance) { return instance.param; });

ir::Program copy_first(DType dtype) {
  ir::Builder builder("copy_first");
  ir::Value first = builder.integer(int32, 0);
  ir::Value value = builder.load(builder.declare({ir::Space::input}), dtype, first);
  builder.store(builder.declare({ir::Space::output}), first, value);
  return builder.finish();
}

TEST_P(WebgpuDriver, BaselineHasWhatEveryBrowserGives) {
  ScopedVariable flag("PLAIT_WEBGPU_BASELINE", "1");
  auto baseline = open_driver(0, "webgpu");
  EXPECT_FALSE(baseline->info().has_float64);
  EXPECT_EQ(baseline->capabilities().max_buffers, 8);
  EXPECT_EQ(baseline->capabilities().max_group_size, 256);
  EXPECT_FALSE(baseline->capabilities().fast_shuffles);
  EXPECT_EQ(baseline->capabilities().shared_bytes, 16 << 10);
  EXPECT_EQ(baseline->memory().max_buffer_bytes(), 128 << 20);
  expect_error<TypeError>([&] { baseline->compile(copy_first(float64)); }, {"float64"});
}

TEST_P(WebgpuDriver, MisuseLosesNoQueuedWork) {
  Buffer input = upload({int32, {42}});
  Buffer output = upload({int32, {0}});
  for (int i = 0; i < 2; ++i) run(copy_first(int32), 1, {&input, &output});
  expect_error<ValueError>([&] { driver().compile(ir::Builder("huge", 1 << 20).finish()); },
                           {"huge needs 1048576 threads in a workgroup on webgpu"});
  EXPECT_THROW(run(copy_first(int32), 1, {&output, &output}), std::logic_error);
  EXPECT_EQ(download(output, int32, 1)[0], 42);
}

// Passes each thread's id through an array, and then through a shuffle if `shuffles`.
ir::Program through_array(const ir::Storage& array, bool shuffles = false) {
  ir::Builder builder("greedy", test::kGroupSize);
  ir::StorageId place = builder.declare(array);
  ir::Value i = builder.local_id();
  builder.store(place, (array.length - 1) - i, cast(i, array.dtype));
  ir::Value word = cast(builder.load(place, array.dtype, (array.length - 1) - opaque(i)), uint32);
  if (shuffles) word = builder.shuffle(word, i % ir::kSubgroupSize);
  builder.store(builder.declare({ir::Space::output}), i, word);
  return builder.finish();
}

// The threads from `depth` on get through every branch, and store `depth`.
ir::Program nested(int depth) {
  ir::Builder builder("deep", test::kGroupSize);
  ir::StorageId to = builder.declare({ir::Space::output});
  ir::Value i = builder.local_id();
  for (int level = 0; level < depth; ++level) {
    builder.emit({.kind = ir::Kind::if_}, {i > level});
    builder.store(to, i, builder.integer(uint32, level));
  }
  builder.compare_exchange(to, i, builder.integer(uint32, depth - 1),
                           builder.integer(uint32, depth));
  for (int level = 0; level < depth; ++level) builder.emit({.kind = ir::Kind::end});
  return builder.finish();
}

ir::Program last_of_parameters(int count) {
  ir::Builder builder("wordy");
  for (int i = 1; i < count; ++i) builder.declare_parameter(uint8);
  builder.store(builder.declare({ir::Space::output}), builder.local_id(),
                cast(builder.argument(uint8), uint32));
  return builder.finish();
}

TEST_P(WebgpuDriver, KernelsOverALimitAreRefusedWithTheirNeed) {
  ScopedVariable flag("PLAIT_WEBGPU_BASELINE", "1");
  auto baseline = open_driver(0, "webgpu");
  auto expect_refusal = [&](const ir::Program& program, const char* need, const char* limit) {
    expect_error<ValueError>([&] { baseline->compile(program); }, {need, limit});
  };
  expect_refusal(through_array({ir::Space::shared, uint32, 4096}, true),
                 "greedy needs 16640 bytes of shared memory", "limit is 16384");
  expect_refusal(through_array({ir::Space::local, int64, UINT32_MAX}), "bytes of local arrays",
                 "limit is 16384");
  expect_refusal(nested(5000), "deep needs 5000 levels", "limit is 60");
  expect_refusal(last_of_parameters(1021), "wordy needs 4084 bytes", "limit is 4080");
}

TEST_P(WebgpuDriver, KernelsAtALimitRun) {
  auto last_after = [&](const ir::Program& program, const std::vector<Bits>& parameters = {}) {
    Buffer output = upload({uint32, std::vector<Bits>(test::kGroupSize)});
    run(program, 1, {&output}, parameters);
    return download(output, uint32, program.group_size).back();
  };
  // Padded, the array alone would fill the memory.
  auto length = static_cast<std::uint32_t>(driver().capabilities().shared_bytes / 4);
  EXPECT_EQ(last_after(through_array({ir::Space::shared, uint8, length}, true)), 63);
  EXPECT_EQ(last_after(nested(60)), 60);
  EXPECT_EQ(last_after(last_of_parameters(1020), std::vector<Bits>(1020, 9)), 9);
}

TEST_P(WebgpuDriver, ALongLoopIsRightOrReported) {
  // Only the last thread loops for long, and it leaves by a return.
  ir::Builder builder("count_up", test::kGroupSize);
  ir::Value trips = select(builder.local_id() == test::kGroupSize - 1, builder.argument(uint32), 1);
  std::vector<ir::StorageId> outputs(driver().capabilities().max_buffers);
  for (ir::StorageId& output : outputs) output = builder.declare({ir::Space::output});
  ir::Variable count(builder.integer(uint32, 0));
  builder.loop([&] {
    count.set(count.get() + 1);
    builder.if_(count.get() == trips, [&] {
      for (ir::StorageId output : outputs) builder.store(output, builder.local_id(), trips);
      builder.emit({.kind = ir::Kind::return_});
    });
  });
  auto kernel = compile(builder.finish());
  std::vector<Buffer> buffers(outputs.size());
  std::vector<const Buffer*> bound;
  for (Buffer& buffer : buffers) {
    buffer = memory().allocate(std::size_t{4} * test::kGroupSize);
    bound.push_back(&buffer);
  }
  auto launch = [&](Bits turns) { driver().launch(*kernel, 1, bound, std::array{turns}); };
  auto result = [&] { return download(buffers.back(), uint32, test::kGroupSize).back(); };

  launch(70000);
  if (driver().info().description.starts_with("llvmpipe")) {
    expect_error<DeviceError>(result, {"count_up", "65535 loop iterations", "more threads"});
    launch(70000);
    expect_error<DeviceError>([&] { memory().synchronize(); }, {"count_up"});
  } else {
    EXPECT_EQ(result(), 70000);
  }
  launch(65000);
  EXPECT_EQ(result(), 65000);
}

TEST_P(WebgpuDriver, InvalidCommandsThrowRatherThanAbort) {
  std::unique_ptr<Device> device = open_device(0, true);
  expect_error<DeviceError>([&] { device->create_pipeline("bad", "no WGSL", {}); },
                            {"could not compile a kernel"});
  auto from = device->create_buffer(Usage::storage, 256);
  auto to = device->create_buffer(Usage::storage, 256);
  auto overrun = [&] {
    device->copy(*from, 0, *to, 0, 512);
    device->submit();
  };
  expect_error<DeviceError>(overrun, {"queued work failed"});
  // Earlier commands went with it, so nothing computed on this device can be trusted.
  expect_error<DeviceError>([&] { device->submit(); }, {"until the program restarts"});
}

}  // namespace
}  // namespace plait::webgpu
