// Makes, keeps and runs cuFFT's plans.
#include "backends/cuda/routines/cufft.h"

#include <vector>

#include "core/counters.h"
#include "core/fail.h"
#include "core/lru_cache.h"
#include "core/trace.h"
#include "core/waits.h"

namespace plait::cuda {
namespace {

using graph::Fourier;

// Each plan keeps code and tables on its GPU, outside the pool.
constexpr std::size_t kMaxPlans = 64;

struct CufftApi {
// NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are a name and a parameter list
#define PLAIT_MEMBER(member, symbol, parameters) int(*member) parameters = nullptr;
  PLAIT_CUFFT_FUNCTIONS(PLAIT_MEMBER)
#undef PLAIT_MEMBER
};

const CufftApi& cufft_api(const Gpu& gpu) {
  static const CufftApi kApi = [&] {
    SharedLibrary library = open_newest({"cuFFT", "libcufft", /*lag=*/1}, gpu);
    CufftApi api;
#define PLAIT_BIND(member, symbol, parameters) library.bind(api.member, #symbol);
    PLAIT_CUFFT_FUNCTIONS(PLAIT_BIND)
#undef PLAIT_BIND
    return api;
  }();
  return kApi;
}

void check(int status, const Fourier& fourier, const char* doing) {
  if (status == 0) return;
  Shape lengths(fourier.lengths);
  std::int64_t batch = fourier.outer * fourier.inner;
  if (status == cufft::kAllocationFailed) {
    fail<MemoryError>("{}: cuFFT ran out of memory {} {} transforms of shape {}", fourier.name(),
                      doing, batch, lengths);
  }
  fail<DeviceError>("{}: cuFFT failed with status {} {} {} transforms of shape {}{}",
                    fourier.name(), status, doing, batch, lengths,
                    status == cufft::kInvalidSize ? "; it does not take that size" : "");
}

class CufftPlan {
 public:
  CufftPlan(const Fourier& fourier, DType dtype, const Gpu& gpu)
      : api_(cufft_api(gpu)), stream_(gpu.stream) {
    int status = make(fourier, dtype);
    // cuFFT reports a lack of memory in either way.
    if (status == cufft::kAllocationFailed || status == cufft::kInternalError) {
      make_room(gpu);
      status = make(fourier, dtype);
    }
    check(status, fourier, "planning");
  }
  ~CufftPlan() {
    Stream::Scope scope(stream_);
    stream_.api.synchronize_stream(stream_.handle);
    api_.destroy(handle_);
  }
  CufftPlan(const CufftPlan&) = delete;
  CufftPlan& operator=(const CufftPlan&) = delete;

  int run(void* from, void* to, int direction, Memory& memory) const {
    Buffer workspace = workspace_bytes_ > 0 ? memory.allocate(workspace_bytes_) : Buffer();
    Stream::Scope scope(stream_);
    int status = workspace_bytes_ > 0 ? api_.set_work_area(handle_, workspace.block()) : 0;
    return status != 0 ? status : api_.execute(handle_, from, to, direction);
  }

 private:
  int make(const Fourier& fourier, DType dtype) {
    int real = dtype == float32 ? cufft::kFloat32 : cufft::kFloat64;
    int complex = dtype == float32 ? cufft::kComplex64 : cufft::kComplex128;
    std::vector<long long> lengths(fourier.lengths.begin(), fourier.lengths.end());
    // Without this, cuFFT takes the batch to be packed, and ignores the strides.
    long long* extents = fourier.inner > 1 ? lengths.data() : nullptr;

    Stream::Scope scope(stream_);
    if (int status = api_.create(&handle_); status != 0) return status;
    int status = api_.set_auto_allocation(handle_, 0);
    if (status == 0) {
      status = api_.make_plan(
          handle_, static_cast<int>(lengths.size()), lengths.data(), extents, fourier.inner, 1,
          fourier.kind == Fourier::Kind::from_real ? real : complex, extents, fourier.inner, 1,
          fourier.kind == Fourier::Kind::to_real ? real : complex, fourier.outer * fourier.inner,
          &workspace_bytes_, complex);
    }
    if (status == 0) status = api_.set_stream(handle_, stream_.handle);
    if (status != 0) api_.destroy(handle_);
    return status;
  }

  const CufftApi& api_;
  const Stream& stream_;
  int handle_ = 0;
  std::size_t workspace_bytes_ = 0;
};

// Thousands of steps may be cached, so a step holds only the key of its plan.
class CufftStep final : public plan::PreparedStep {
 public:
  CufftStep(const Fourier& fourier, const plan::Step& step, const Gpu& gpu)
      : fourier_(fourier),
        gpu_(gpu),
        input_(step.primitive->tables[0]),
        result_(step.primitive->results[0]),
        dtype_(step.buffers[result_].dtype) {
    KeyWriter key;
    // One plan serves both complex directions.
    key.add(gpu.stream.ordinal, dtype_,
            fourier.kind == Fourier::Kind::backward ? Fourier::Kind::forward : fourier.kind);
    fourier.add_to(key);
    key_ = key.digest();
  }

  void run(const plan::StepArguments& arguments) override {
    // Never destroyed, since the driver may be gone by then.
    static auto* const kPlans = new LruCache<CufftPlan>(kMaxPlans);
    std::shared_ptr<CufftPlan> plan = kPlans->find_or_make(key_, [&] {
      LongWork work;
      trace::Span span("compile", "plan ", fourier_.name());
      return std::make_shared<CufftPlan>(fourier_, dtype_, gpu_);
    });
    check(plan->run(arguments.buffers[input_]->block(), arguments.buffers[result_]->block(),
                    fourier_.is_backward() ? cufft::kInverse : cufft::kForward, gpu_.memory),
          fourier_, "running");
    ++counters().launches;
  }

  std::string describe() const override {
    return fmt::format("Strategy: cuFFT, {} transforms of shape {} and stride {}\n",
                       fourier_.outer * fourier_.inner, Shape(fourier_.lengths), fourier_.inner);
  }

 private:
  Fourier fourier_;
  Gpu gpu_;
  int input_;
  int result_;
  DType dtype_;
  Digest key_;
};

}  // namespace

std::unique_ptr<plan::PreparedStep> prepare_fourier(const plan::Step& step, const Fourier& fourier,
                                                    const Gpu& gpu) {
  return std::make_unique<CufftStep>(fourier, step, gpu);
}

}  // namespace plait::cuda
