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
  EXPECT_EQ(baseline->capabilities().shared_bytes, 16 << 10);
  EXPECT_EQ(baseline->memory().max_buffer_bytes(), 128 << 20);
  expect_error<TypeError>([&] { baseline->compile(copy_first(float64)); }, {"float64"});
}

TEST_P(WebgpuDriver, MisuseLosesNoQueuedWork) {
  Buffer input = upload({int32, {42}});
  Buffer output = upload({int32, {0}});
  for (int i = 0; i < 2; ++i) run(copy_first(int32), 1, {&input, &output});
  expect_error<DeviceError>([&] { driver().compile(ir::Builder("huge", 1 << 20).finish()); },
                            {"could not compile a kernel"});
  EXPECT_THROW(run(copy_first(int32), 1, {&output, &output}), std::logic_error);
  EXPECT_EQ(download(output, int32, 1)[0], 42);
}

TEST_P(WebgpuDriver, InvalidCommandsThrowRatherThanAbort) {
  std::unique_ptr<Device> device = open_device(0, true);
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
