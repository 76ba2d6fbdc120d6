// Ordering with the caller's CUDA streams. A stream is held up until the test lets it go, so work
// that should follow it and does not gives wrong values, and a wait on the host is noticed.
#include <atomic>
#include <chrono>
#include <thread>

#include "core/shared_library.h"
#include "interop/dlpack_abi.h"
#include "interop/outside.h"
#include "plait/interop.h"
#include "support/support.h"

namespace plait::test {
namespace {

using cuda::Handle;
using Floats = std::vector<float>;

constexpr std::int64_t kCount = 1000;
constexpr std::chrono::seconds kPatience{5};
// Ample for work that is not held up to run.
constexpr std::chrono::milliseconds kHeadStart{50};

// Calls an entry point of the driver that Plait itself has no use for.
template <class... Arguments>
int call(const char* name, Arguments... arguments) {
  std::string reason;
  int (*function)(Arguments...) = nullptr;
  SharedLibrary::open({"libcuda.so.1"}, reason).value().bind(function, name);
  return function(arguments...);
}

// Holds a stream up, if `closed`. A first round with it open loads the kernels and fills the pool,
// for which the driver may wait.
class Gate {
 public:
  Gate(CudaStream stream, bool closed) : stream_(stream), open_(!closed) {
    cuda::Stream::Scope scope(callers_stream());
    EXPECT_EQ(call("cuLaunchHostFunc", stream, &Gate::hold, this), 0);
  }
  ~Gate() { open(); }
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;

  // Opens it and waits for the stream. False if the host had been waiting for the gate.
  bool open() {
    if (!open_) std::this_thread::sleep_for(kHeadStart);
    open_ = true;
    cuda::Stream::Scope scope(callers_stream());
    callers_stream().api.synchronize_stream(stream_);
    return !timed_out_;
  }

 private:
  static void hold(Gate* gate) {
    auto end = std::chrono::steady_clock::now() + kPatience;
    while (!gate->open_ && !gate->timed_out_) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      gate->timed_out_ = std::chrono::steady_clock::now() > end;
    }
  }

  CudaStream stream_;
  std::atomic<bool> open_;
  std::atomic<bool> timed_out_ = false;
};

class Streams : public DeviceTest {
 protected:
  static CudaStream own() { return static_cast<CudaStream>(callers_stream().handle); }

  // The caller's own, the legacy default in both of its spellings, and the per-thread default.
  static void for_each_stream(const std::function<void(CudaStream, bool closed)>& test) {
    for (auto handle : {reinterpret_cast<std::uintptr_t>(own()), 0UL, 1UL, 2UL}) {
      SCOPED_TRACE(handle);
      auto* stream = reinterpret_cast<CudaStream>(handle);  // NOLINT(performance-no-int-to-ptr)
      test(stream, false);
      test(stream, true);
    }
  }

  static void queue_copy(CudaStream stream, const void* from, void* to) {
    cuda::Stream::Scope scope(callers_stream());
    EXPECT_EQ(callers_stream().api.copy_on_device(reinterpret_cast<std::uintptr_t>(to),
                                                  reinterpret_cast<std::uintptr_t>(from),
                                                  kCount * sizeof(float), stream),
              0);
  }

  static void wait(CudaStream stream) {
    cuda::Stream::Scope scope(callers_stream());
    EXPECT_EQ(callers_stream().api.synchronize_stream(stream), 0);
  }

  static Floats all_of(float value) { return Floats(kCount, value); }  // NOLINT: not a list
  static Floats read(const Outside& memory) { return get<float>(device(), memory.data(), kCount); }
};
INSTANTIATE_TEST_SUITE_P(, Streams, testing::Values(Target{"cuda"}),
                         testing::PrintToStringParamName());

TEST_P(Streams, PlaitFollowsTheCallersWrites) {
  for_each_stream([](CudaStream stream, bool closed) {
    for (bool at_borrow : {true, false}) {
      Outside fresh(device(), all_of(2));
      Outside memory(device(), all_of(1));
      Array x = borrow(memory.data(), {kCount}, {.device = device()});
      Gate gate(stream, closed);
      queue_copy(stream, fresh.data(), memory.data());
      if (at_borrow) {
        x = borrow(memory.data(), {kCount}, {.device = device(), .stream = stream});
      } else {
        wait_for_stream(stream);
      }
      Array y = x * 10;
      eval(y);
      EXPECT_TRUE(gate.open());
      EXPECT_THAT(y, HasValues(all_of(20)));
    }
  });
}

TEST_P(Streams, CopyToFollowsTheCallersReads) {
  for_each_stream([](CudaStream stream, bool closed) {
    Outside memory(device(), all_of(1));
    Outside before(device(), all_of(0));
    Gate gate(stream, closed);
    queue_copy(stream, memory.data(), before.data());
    copy_to(full({kCount}, 2.f), memory.data(), {.device = device(), .stream = stream});
    EXPECT_TRUE(gate.open());
    EXPECT_EQ(read(before), all_of(1));
    EXPECT_EQ(read(memory), all_of(2));
  });
}

TEST_P(Streams, TheCallerFollowsCopyToAndExports) {
  for_each_stream([](CudaStream stream, bool closed) {
    static float value = 0;  // The pool's blocks hold the earlier ones.
    for (bool exports : {true, false}) {
      Outside memory(device(), all_of(0));
      Outside seen(device(), all_of(0));
      Gate gate(cuda_stream(), closed);
      Array x = full({kCount}, ++value);
      if (exports) {
        dlpack::Managed* tensor = dlpack::Managed::from(to_dlpack(x, {.stream = stream}));
        queue_copy(stream, tensor->tensor.data, seen.data());
        tensor->deleter(tensor);
      } else {
        copy_to(x, memory.data(), {.device = device(), .stream = stream});
        queue_copy(stream, memory.data(), seen.data());
      }
      EXPECT_TRUE(gate.open());
      wait(stream);
      EXPECT_EQ(read(seen), all_of(value));
    }
  });
}

TEST_P(Streams, AfterHandOverTheCallersStreamMayWrite) {
  for_each_stream([](CudaStream stream, bool closed) {
    Outside fresh(device(), all_of(2));
    Outside memory(device(), all_of(1));
    Array x = borrow(memory.data(), {kCount}, {.device = device()});
    Gate gate(cuda_stream(), closed);
    Array pending = x * 10;
    hand_over(stream);
    queue_copy(stream, fresh.data(), memory.data());
    wait_for_stream(stream);
    EXPECT_TRUE(gate.open());
    EXPECT_THAT(pending, HasValues(all_of(10)));
    EXPECT_THAT(x, HasValues(all_of(2)));
  });
}

TEST_P(Streams, TheDeleterWaitsForQueuedWorkButTheHostDoesNot) {
  for (bool closed : {false, true}) {
    Outside memory(device(), all_of(1));
    int calls = 0;
    Gate gate(cuda_stream(), closed);
    Array y =
        borrow(memory.data(), {kCount}, {.device = device(), .deleter = [&] { ++calls; }}) * 10;
    eval(y);
    EXPECT_TRUE(!closed || calls == 0);
    EXPECT_TRUE(gate.open());
    EXPECT_THAT(y, HasValues(all_of(10)));
    EXPECT_EQ(calls, 1);
  }
}

TEST_P(Streams, AnExportIsNotReusedWhileItsConsumerStillReads) {
  for (bool closed : {false, true}) {
    Outside seen(device(), all_of(0));
    dlpack::Managed* tensor =
        dlpack::Managed::from(to_dlpack(full({kCount}, 1.f), {.stream = own()}));
    const void* block = tensor->tensor.data;
    Gate gate(own(), closed);
    queue_copy(own(), block, seen.data());
    tensor->deleter(tensor);

    // The pool gives out its other blocks of that size first.
    std::vector<Array> others;
    for (bool reused = false; !reused;) {
      ASSERT_LT(others.size(), 10000U);
      others.push_back(full({kCount}, 2.f));
      tensor = dlpack::Managed::from(to_dlpack(others.back(), {.stream = std::nullopt}));
      reused = tensor->tensor.data == block;
      tensor->deleter(tensor);
    }
    bool host_ran_on = gate.open();
    EXPECT_TRUE(host_ran_on || callers_stream().api.record_context == nullptr);
    EXPECT_EQ(read(seen), all_of(1));
  }
}

TEST_P(Streams, TheCallersContextIsRestored) {
  auto current = [] {
    Handle context = nullptr;
    EXPECT_EQ(call("cuCtxGetCurrent", &context), 0);
    return context;
  };
  auto use_plait = [](float number) {
    Outside memory(device(), all_of(number));
    Array x = borrow(memory.data(), {kCount}, {.device = device(), .deleter = [] {}});
    copy_to(x * 2, memory.data(), {.device = device()});
    EXPECT_THAT(from_dlpack(to_dlpack(x + 1)), HasValues(all_of(2 * number + 1)));
    EXPECT_ERROR(borrow(&number, {}, {.device = device()}), ValueError, "not CUDA device memory");
    hand_over(nullptr);
    synchronize();
  };
  std::thread([&] {
    use_plait(1);
    EXPECT_EQ(current(), nullptr);

    Handle other = nullptr;
    ASSERT_EQ(call("cuCtxCreate_v2", &other, 0U, 0), 0);
    use_plait(2);
    EXPECT_EQ(current(), other);
    Handle stream = nullptr;
    EXPECT_EQ(callers_stream().api.create_stream(&stream, cuda::kNonBlockingStream), 0);
    EXPECT_ERROR(wait_for_stream(static_cast<CudaStream>(stream)), ValueError, "primary context");
    EXPECT_EQ(current(), other);
    EXPECT_EQ(call("cuCtxDestroy_v2", other), 0);
  }).join();
}

TEST_P(Streams, AStreamUnderCaptureIsRefused) {
  cuda::Stream::Scope scope(callers_stream());
  ASSERT_EQ(call("cuStreamBeginCapture_v2", own(), cuda::kRelaxedCapture), 0);
  EXPECT_ERROR(wait_for_stream(own()), ValueError, "wait_for_stream:", "CUDA graph");
  Handle graph = nullptr;
  EXPECT_EQ(call("cuStreamEndCapture", own(), &graph), 0);
  EXPECT_EQ(call("cuGraphDestroy", graph), 0);
}

TEST_P(Streams, AWindowMayBeDestroyedWhileOtherCodeCaptures) {
  constexpr int kGlobalCapture = 0;
  cuda::Stream::Scope scope(callers_stream());
  for (bool closed : {false, true}) {
    Outside memory(device(), all_of(1));
    int calls = 0;
    Gate gate(cuda_stream(), closed);
    Array x = borrow(memory.data(), {kCount}, {.device = device(), .deleter = [&] { ++calls; }});
    Array y = stored(x * 10);
    ASSERT_EQ(call("cuStreamBeginCapture_v2", own(), kGlobalCapture), 0);
    x = {};
    Handle graph = nullptr;
    EXPECT_EQ(call("cuStreamEndCapture", own(), &graph), 0);
    EXPECT_EQ(call("cuGraphDestroy", graph), 0);
    EXPECT_TRUE(!closed || calls == 0);
    EXPECT_TRUE(gate.open());
    EXPECT_THAT(y, HasValues(all_of(10)));
    EXPECT_EQ(calls, 1);
  }
}

TEST_P(Streams, AnotherGpusMemoryIsRefused) {
  int count = 0;
  callers_stream().api.device_count(&count);
  if (count < 2) GTEST_SKIP() << "needs two GPUs";
  Outside memory(device(), all_of(1));
  EXPECT_ERROR(borrow(memory.data(), {kCount}, {.device = "cuda:1"}), ValueError,
               "is on cuda:0, not cuda:1");
}

}  // namespace
}  // namespace plait::test
