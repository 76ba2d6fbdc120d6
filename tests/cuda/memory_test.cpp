// CUDA's transfers, pinned memory and failures, on a driver whose device memory is the host's.
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>

#include "backends/cuda/device_memory.h"
#include "core/engine_lock.h"
#include "support/support.h"

namespace plait::cuda {
namespace {

constexpr std::size_t kMiB = std::size_t{1} << 20;
constexpr int kLaunchFailed = 719;

struct Fake {
  std::map<void*, std::size_t> pinned;
  std::size_t most_pinned = SIZE_MAX;  // In blocks.
  int events = 0;
  int query_status = 0;
};
Fake* fake = nullptr;

void* pointer_to(DevicePointer address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr): the driver's type
}

DriverApi fake_api() {
  DriverApi api;
  auto succeed = [](auto... /*arguments*/) { return 0; };
  api.error_string = succeed;
  api.retain_primary_context = succeed;
  api.push_context = succeed;
  api.pop_context = succeed;
  api.create_stream = succeed;
  api.record_event = succeed;
  api.query_event = api.query_stream = [](Handle) { return fake->query_status; };
  api.create_event = [](Handle* event, unsigned) { return *event = fake, ++fake->events, 0; };
  api.destroy_event = [](Handle) { return --fake->events, 0; };
  api.allocate_pinned = [](void** block, std::size_t bytes) {
    if (fake->pinned.size() >= fake->most_pinned) return kOutOfMemory;
    *block = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    fake->pinned[*block] = bytes;
    return 0;
  };
  api.free_pinned = [](void* block) { return munmap(block, fake->pinned.extract(block).mapped()); };
  api.copy_to_device = [](DevicePointer to, const void* from, std::size_t bytes, Handle) {
    return std::memcpy(pointer_to(to), from, bytes), 0;
  };
  api.copy_to_host = [](void* to, DevicePointer from, std::size_t bytes, Handle) {
    return std::memcpy(to, pointer_to(from), bytes), 0;
  };
  return api;
}

class CudaMemory : public testing::Test {
 protected:
  CudaMemory() { fake = &fake_; }

  DeviceMemory open() { return {"cuda", stream_, threads_}; }

  EngineLock lock_;
  Fake fake_;
  DriverApi api_ = fake_api();
  Stream stream_{api_, 0};
  cpu::ThreadPool threads_{1};
};

TEST_F(CudaMemory, OpeningWithTooLittlePinnedMemoryKeepsNone) {
  fake_.most_pinned = 3;
  EXPECT_ERROR(open(), MemoryError, "pinning host memory");
  EXPECT_TRUE(fake_.pinned.empty());
}

TEST_F(CudaMemory, ATransferMakesDoWithTheStagesThatThereAre) {
  DeviceMemory memory = open();
  const Fake before = fake_;
  fake_.most_pinned = before.pinned.size() + 2;
  std::string sent(40 * kMiB + 3, 'x');
  for (std::size_t i = 0; i < sent.size(); i += 4099) sent[i] = static_cast<char>(i);
  std::string there(sent.size(), '\0');
  std::string back(sent.size(), '\0');
  Buffer buffer = Buffer::foreign(there.data(), there.size());
  memory.upload(sent.data(), buffer, sent.size());
  memory.download(buffer, 0, back.data(), back.size());
  EXPECT_TRUE(back == sent);
  EXPECT_EQ(fake_.pinned, before.pinned);
  EXPECT_EQ(fake_.events, before.events);
}

TEST_F(CudaMemory, ALostDeviceEndsEveryWaitWithARemedy) {
  DeviceMemory memory = open();
  int there = 0;
  int here = 0;
  Buffer buffer = Buffer::foreign(&there, sizeof there);
  fake_.query_status = kLaunchFailed;
  EXPECT_ERROR(memory.synchronize(), DeviceError, "restarts");
  EXPECT_ERROR(memory.upload(&here, buffer, sizeof here), DeviceError, "restarts");
  EXPECT_ERROR(memory.download(buffer, 0, &here, sizeof here), DeviceError, "restarts");
}

TEST_F(CudaMemory, AForkedChildHasItsOwnCopyOfPinnedBuffers) {
  PinnedMemory pool(stream_);
  pool.allocate(kMiB);
  Buffer buffer = pool.allocate(10'000);
  auto* last = static_cast<volatile char*>(buffer.block()) + buffer.size() - 1;
  *last = 1;
  pid_t child = fork();
  if (child == 0) {
    bool is_right = *last == 1;
    *last = 2;
    _exit(is_right ? 0 : 1);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(char{*last}, 1);
}

// NVRTC is opened once, so each of these takes a new process.
TEST(CudaLibraries, AMissingOrWrongNvrtcIsAnErrorWithARemedy) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  auto report = [](const char* path, int driver_version) {
    setenv("PLAIT_NVRTC_LIBRARY", path, 1);
    try {
      nvrtc_api(driver_version);
    } catch (const DeviceError& error) {
      std::fputs(error.what(), stderr);
    }
    _exit(0);
  };
  unsetenv("PLAIT_TEST_CUDA_SOURCE");  // It would open NVRTC first.
  auto cleanly = testing::ExitedWithCode(0);
  EXPECT_EXIT(report("/no/such.so", 13), cleanly, "/no/such.so.*Install the CUDA 13 toolkit");
  EXPECT_EXIT(report("libm.so.6", 13), cleanly, "libm.so.6 has no function.*Replace it");
  EXPECT_EXIT(report("libm.so.6", 11), cleanly, "driver is for CUDA 11. Install one");
}

}  // namespace
}  // namespace plait::cuda
