// Compiles kernels for a WebGPU device, and launches them.
#include <algorithm>
#include <stdexcept>
#include <thread>

#include "backends/webgpu/queue.h"
#include "backends/webgpu/webgpu.h"
#include "backends/webgpu/wgsl.h"
#include "core/environment.h"
#include "core/fail.h"

namespace plait::webgpu {
namespace {

// Some drivers allow a million, and the planner has no use for that.
constexpr std::uint32_t kMaxBuffers = 32;

// WebGPU does not tell. Too many only splits work finer than it needs, so these are on the high
// side.
int estimate_multiprocessors(Hardware hardware) {
  switch (hardware) {
    case Hardware::discrete: return 128;
    case Hardware::software:
      return static_cast<int>(std::max(std::thread::hardware_concurrency(), 1U));
    default: return 32;
  }
}

struct Kernel final : kernels::Kernel {
  Kernel(Queue& its_queue, std::unique_ptr<Pipeline> compiled)
      : queue(its_queue), pipeline(std::move(compiled)) {}
  ~Kernel() override { queue.forget(*pipeline); }

  Queue& queue;
  std::unique_ptr<Pipeline> pipeline;
  std::vector<DType> parameters;
  std::vector<std::uint32_t> buffers;  // As in `Shader`.
  std::vector<bool> writable;
};

class Driver final : public kernels::Driver {
 public:
  Driver(const std::string& name, std::unique_ptr<Device> device)
      : device_(std::move(device)), queue_(name, *device_) {
    const DeviceFacts& facts = device_->facts();
    info_ = {.name = name,
             .description = facts.description,
             .has_float64 = facts.target.has_64_bit_types,
             .is_gpu = facts.hardware != Hardware::software};
    capabilities_ = {
        .max_buffers = static_cast<int>(std::min(facts.max_storage_buffers, kMaxBuffers)),
        .shared_bytes = facts.target.shared_bytes,
        .multiprocessors = estimate_multiprocessors(facts.hardware),
        .fast_multiply_high = facts.target.has_64_bit_types,
        .has_64_bit_atomics = facts.target.has_64_bit_types};
  }

  const BackendInfo& info() const override { return info_; }
  Memory& memory() override { return queue_; }
  const kernels::Capabilities& capabilities() const override { return capabilities_; }
  std::string source(const ir::Program& program) const override { return shader(program).source; }

  std::unique_ptr<kernels::Kernel> compile(const ir::Program& program) override {
    Shader text = shader(program);
    auto kernel = std::make_unique<Kernel>(
        queue_, device_->create_pipeline(program.name, text.source, text.writable));
    kernel->parameters = program.parameters;
    kernel->buffers = std::move(text.buffers);
    kernel->writable = std::move(text.writable);
    return kernel;
  }

  void launch(kernels::Kernel& compiled, std::uint32_t groups,
              std::span<const Buffer* const> buffers, std::span<const Bits> parameters) override {
    const auto& kernel = static_cast<const Kernel&>(compiled);
    bound_.clear();
    for (std::uint32_t position : kernel.buffers) bound_.push_back(buffers[position]);
    check_outputs_are_apart(kernel);
    uniforms_ = {groups, 0};
    ir::parameter_words(kernel.parameters, parameters, uniforms_);
    queue_.dispatch(*kernel.pipeline, groups, uniforms_, bound_);
  }

 private:
  Shader shader(const ir::Program& program) const {
    return emit_wgsl(ir::lower(program, device_->facts().target));
  }

  // WebGPU would find this out only at the submission, and discard the whole batch.
  void check_outputs_are_apart(const Kernel& kernel) const {
    for (std::size_t i = 0; i < bound_.size(); ++i) {
      if (kernel.writable[i] && std::count(bound_.begin(), bound_.end(), bound_[i]) > 1) {
        fail<std::logic_error>("{}: a launch binds one of its outputs twice", info_.name);
      }
    }
  }

  std::unique_ptr<Device> device_;
  Queue queue_;
  BackendInfo info_;
  kernels::Capabilities capabilities_;
  // Scratch space for a launch.
  std::vector<const Buffer*> bound_;
  std::vector<std::uint32_t> uniforms_;
};

}  // namespace

int device_count() {
  try {
    return adapter_count();
  } catch (const DeviceError& error) {
    fail<DeviceError>("webgpu is unavailable: {}", error.what());
  }
}

bool is_gpu(int ordinal) { return adapter_hardware(ordinal) != Hardware::software; }

std::unique_ptr<kernels::Driver> open_driver(int ordinal, const std::string& name) {
  bool baseline = environment_flag("PLAIT_WEBGPU_BASELINE", false);
  return std::make_unique<Driver>(name, open_device(ordinal, baseline));
}

}  // namespace plait::webgpu
