// The CUDA driver: loads kernels and launches them.
#include "backends/cuda/cuda.h"

#include <algorithm>
#include <array>
#include <unordered_map>
#include <vector>

#include "backends/cpu/thread_pool.h"
#include "backends/cuda/compiler.h"
#include "backends/cuda/device_memory.h"
#include "backends/cuda/emit.h"
#include "backends/cuda/graph.h"
#include "backends/cuda/routines/routines.h"
#include "backends/cuda/spelling.h"
#include "backends/cuda/timer.h"
#include "core/fail.h"
#include "kernels/launch_list.h"

namespace plait::cuda {
namespace {

constexpr std::size_t kWordBytes = 4;
// For compiling and for staging transfers. Few plans have more kernels.
constexpr int kMaxThreads = 12;

int major_version(const DriverApi& api) {
  int version = 0;
  api.check(api.driver_version(&version), "reading the driver's version");
  return version / 1000;
}

const NvrtcApi& nvrtc_for(const DriverApi& api) { return nvrtc_api(major_version(api)); }

// The buffers, by their place in a launch, on which a kernel has atomics narrower than a word.
SmallVector<std::size_t> with_narrow_atomics(const ir::Program& program) {
  SmallVector<std::size_t> places;
  std::size_t place = 0;
  for (std::size_t i = 0; i < program.storage.size(); ++i) {
    if (!ir::is_global(program.storage[i].space)) continue;
    auto is_narrow_atomic = [&](const ir::Instruction& it) {
      return it.kind == ir::Kind::atomic && it.immediate == i && itemsize(it.dtype) < kWordBytes;
    };
    if (std::any_of(program.code.begin(), program.code.end(), is_narrow_atomic))
      places.push_back(place);
    ++place;
  }
  return places;
}

class Module final : public kernels::Kernel {
 public:
  Module(const Stream& stream, const ir::Program& program, const std::string& image)
      : Kernel(image.size()),
        group_size(program.group_size),
        padded(with_narrow_atomics(program)),
        stream_(stream) {
    const DriverApi& api = stream.api;
    Stream::Scope scope(stream);
    api.check(api.load_module(&module_, image.c_str()), "loading a kernel");
    int status = api.module_function(&function, module_, entry_point(program).c_str());
    if (status != 0) api.unload_module(module_);
    api.check(status, "loading a kernel");
  }
  ~Module() override {
    Stream::Scope scope(stream_);
    stream_.api.synchronize_stream(stream_.handle);
    stream_.api.unload_module(module_);
  }
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;

  Handle function = nullptr;
  unsigned group_size;
  SmallVector<std::size_t> padded;

 private:
  const Stream& stream_;
  Handle module_ = nullptr;
};

// The driver reads as many bytes of each word as the parameter has, low bytes first.
SmallVector<Bits, 48> words_of(std::span<const Buffer* const> buffers,
                               std::span<const Bits> parameters) {
  SmallVector<Bits, 48> words;
  for (const Buffer* buffer : buffers) {
    words.push_back(reinterpret_cast<std::uintptr_t>(buffer->block()));
  }
  for (Bits parameter : parameters) words.push_back(parameter);
  return words;
}

// It leaves out the padding of last words, which only a sanitizer would notice.
class GraphList final : public kernels::LaunchList {
 public:
  GraphList(const Stream& stream, Memory& memory) : graph_(stream, [&memory] { memory.trim(); }) {}

  void clear() override { graph_.clear(); }
  void add(kernels::Kernel& kernel, std::uint32_t groups, std::span<const Buffer* const> buffers,
           std::span<const Bits> parameters) override {
    auto& module = static_cast<Module&>(kernel);
    SmallVector<Bits, 48> words = words_of(buffers, parameters);
    graph_.add(module.function, groups, module.group_size, {words.data(), words.size()});
  }
  void launch() override { graph_.launch(); }

 private:
  Graph graph_;
};

class CudaDriver final : public kernels::Driver,
                         public kernels::ListLauncher,
                         public kernels::ParallelCompiler {
 public:
  CudaDriver(const DriverApi& api, int device, const std::string& name)
      : api_(api),
        device_(device),
        compiler_(nvrtc_for(api), 10 * attribute(kCapabilityMajor) + attribute(kCapabilityMinor),
                  DiskCache(DiskCache::default_folder())),
        stream_(api, device),
        memory_(name, stream_, threads_),
        capabilities_(capabilities_of(attribute(kMultiprocessorCount))) {
    std::array<char, 256> model{};
    api.check(api.device_name(model.data(), model.size() - 1, device), "reading the device's name");
    info_ = {.name = name,
             .description = fmt::format("{}, {}", model.data(), compiler_.version()),
             .is_gpu = true};
  }

  const BackendInfo& info() const override { return info_; }
  Memory& memory() override { return memory_; }
  const kernels::Capabilities& capabilities() const override { return capabilities_; }
  std::string source(const ir::Program& program) const override { return source_of(program); }

  std::unique_ptr<kernels::Kernel> compile(const ir::Program& program) override {
    auto ahead = images_ahead_.extract(program.digest);
    return std::make_unique<Module>(stream_, program,
                                    ahead ? ahead.mapped() : compiler_.compile(source_of(program)));
  }

  void compile_ahead(std::span<const ir::Program* const> programs) override {
    std::vector<std::string> images(programs.size());
    threads_.run(std::ssize(programs), [&](std::int64_t i, int /*thread*/) {
      try {
        images[i] = compiler_.compile(source_of(*programs[i]));
      } catch (const std::exception&) {
        return;  // `compile` will meet it again.
      }
    });
    images_ahead_.clear();
    for (std::size_t i = 0; i < programs.size(); ++i) {
      if (!images[i].empty()) images_ahead_[programs[i]->digest] = std::move(images[i]);
    }
  }

  std::unique_ptr<kernels::LaunchList> make_launch_list() override {
    return Graph::is_supported(api_) ? std::make_unique<GraphList>(stream_, memory_) : nullptr;
  }

  void launch(kernels::Kernel& kernel, std::uint32_t groups, std::span<const Buffer* const> buffers,
              std::span<const Bits> parameters) override {
    auto& module = static_cast<Module&>(kernel);
    SmallVector<Bits, 48> words = words_of(buffers, parameters);
    SmallVector<void*, 48> arguments;
    for (Bits& word : words) arguments.push_back(&word);
    Stream::Scope scope(stream_);
    for (std::size_t place : module.padded) pad_last_word(*buffers[place]);
    auto start = [&] {
      return api_.launch(module.function, groups, 1, 1, module.group_size, 1, 1, 0, stream_.handle,
                         arguments.data(), nullptr);
    };
    int status = start();
    if (status == kOutOfMemory) {  // The driver found no room for its code or its local arrays.
      memory_.trim();
      status = start();
    }
    api_.check(status, "launching a kernel");
  }

  std::unique_ptr<plan::PreparedStep> prepare_routine(const plan::Step& step) override {
    return cuda::prepare_routine(step, {stream_, memory_, major_version(api_), *this});
  }

 private:
  // A narrow atomic reads the whole word, and a sanitizer would report bytes that nothing wrote.
  void pad_last_word(const Buffer& buffer) const {
    std::size_t spare = std::min(-buffer.size() % kWordBytes, buffer.capacity() - buffer.size());
    if (spare == 0) return;
    DevicePointer end = reinterpret_cast<std::uintptr_t>(buffer.block()) + buffer.size();
    api_.check(api_.fill_bytes(end, 0, spare, stream_.handle), "launching a kernel");
  }

  int attribute(int which) const {
    int value = 0;
    api_.check(api_.device_attribute(&value, which, device_), "reading the device's properties");
    return value;
  }

  const DriverApi& api_;
  int device_;
  Compiler compiler_;
  Stream stream_;
  cpu::ThreadPool threads_{std::min(cpu::default_thread_count(), kMaxThreads)};
  DeviceMemory memory_;
  kernels::Capabilities capabilities_;
  BackendInfo info_;
  std::unordered_map<Digest, std::string, DigestHash> images_ahead_;
  std::unique_ptr<trace::Timer> timer_ = make_timer(memory_, stream_);
};

}  // namespace

kernels::Capabilities capabilities_of(int multiprocessors) {
  return {.max_buffers = kMaxBuffers,
          .max_group_size = kMaxGroupSize,
          .shared_bytes = kStaticSharedBytes,
          .multiprocessors = multiprocessors,
          .fast_shuffles = true,
          .fast_multiply_high = true,
          .has_64_bit_atomics = true,
          .narrow_stores = true,
          .wide_indices = true,
          .forward_progress = true,
          .float_atomic_bytes = 8,
          .has_shared_float_atomics = true,
          .exact_fma = true};
}

std::string source_of(const ir::Program& program) { return std::string(kPrelude) + emit(program); }

int device_count() {
  const DriverApi& api = driver_api();
  int count = 0;
  api.check(api.device_count(&count), "counting devices");
  if (count == 0) {
    fail<DeviceError>("cuda is unavailable: no GPU is visible. Check CUDA_VISIBLE_DEVICES.");
  }
  nvrtc_for(api);
  return count;
}

Memory* pinned_pool(Memory& memory) {
  auto* on_gpu = dynamic_cast<DeviceMemory*>(&memory);
  return on_gpu != nullptr ? &on_gpu->pinned() : nullptr;
}

std::unique_ptr<kernels::Driver> open_driver(int ordinal, const std::string& name) {
  const DriverApi& api = driver_api();
  int device = 0;
  api.check(api.device(&device, ordinal), "opening the device");
  return std::make_unique<CudaDriver>(api, device, name);
}

}  // namespace plait::cuda
