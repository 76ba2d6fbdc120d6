// Compiles kernels for a WebGPU device, and launches them.
#include <algorithm>
#include <stdexcept>
#include <thread>
#include <utility>

#include "backends/through_host.h"
#include "backends/webgpu/probe.h"
#include "backends/webgpu/queue.h"
#include "backends/webgpu/timer.h"
#include "backends/webgpu/webgpu.h"
#include "backends/webgpu/wgsl.h"
#include "core/environment.h"
#include "core/fail.h"
#include "ir/lower/limits.h"

namespace plait::webgpu {
namespace {

// Some drivers allow a million, and the planner has no use for that.
constexpr std::uint32_t kMaxBuffers = 32;
// WGSL promises a struct 1023 members, and three are the driver's own.
constexpr int kMaxParameterBytes = 1020 * 4;
// WGSL promises 8 KiB. Compilers zero an array element by element, and take ever longer over it.
constexpr int kMaxLocalBytes = 16 << 10;
// Chromium refuses more than 63 levels, and lavapipe computes nonsense past 80. The emitter adds a
// few.
constexpr int kMaxDepth = 60;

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

// Tells when a driver that cuts loops short has done so, and in which kernel.
class LoopWatch {
 public:
  /// What a kernel writes to the status word. It is never 0.
  std::uint32_t tag_for(const std::string& kernel) {
    auto index = std::find(names_.begin(), names_.end(), kernel) - names_.begin();
    if (index == kMaxNames) return 1;
    if (index == std::ssize(names_)) names_.push_back(kernel);
    return static_cast<std::uint32_t>(index + 1);
  }

  void note_launch() { is_due_ = true; }

  void check(Device& device) {
    std::uint32_t tag = std::exchange(is_due_, false) ? device.take_status() : 0;
    if (tag == 0) return;
    fail<DeviceError>(
        "{}: a thread ran more than {} loop iterations, after which lavapipe ends its loops early. "
        "The kernel's results, and all computed from them, are wrong. Spread the work over more "
        "threads or launches, or use another device.",
        names_.at(tag - 1), kernels::kMaxLoopIterations);
  }

 private:
  static constexpr int kMaxNames = 4096;

  std::vector<std::string> names_ = {"a kernel"};
  bool is_due_ = false;
};

// Compare-exchange is written as one.
bool has_loops(const ir::Program& lowered) {
  return std::any_of(lowered.code.begin(), lowered.code.end(), [](const ir::Instruction& it) {
    return it.kind == ir::Kind::loop || it.atomic == ir::AtomicOp::compare_exchange;
  });
}

struct Kernel final : kernels::Kernel {
  Kernel(Queue& its_queue, std::unique_ptr<Pipeline> compiled, std::size_t source_bytes)
      : kernels::Kernel(source_bytes), queue(its_queue), pipeline(std::move(compiled)) {}
  ~Kernel() override { queue.forget(*pipeline); }

  Queue& queue;
  std::unique_ptr<Pipeline> pipeline;
  std::vector<DType> parameters;
  std::vector<std::uint32_t> buffers;  // As in `Shader`.
  std::vector<bool> writable;
  std::uint32_t watch_tag = 0;  // 0 if its loops are not watched.
};

class Driver final : public kernels::Driver {
 public:
  Driver(const std::string& name, std::unique_ptr<Device> device)
      : device_(std::move(device)), queue_(name, *device_) {
    const DeviceFacts& facts = device_->facts();
    target_ = facts.is_worth_probing ? probe_floats(*device_) : facts.target;
    info_ = {.name = name,
             .description = facts.description,
             .has_float64 = facts.target.has_64_bit_types,
             .is_gpu = facts.hardware != Hardware::software};
    capabilities_ = {
        .max_buffers = static_cast<int>(std::min(facts.max_storage_buffers, kMaxBuffers)),
        .max_group_size = static_cast<int>(facts.max_group_size),
        .shared_bytes = facts.target.shared_bytes,
        .multiprocessors = estimate_multiprocessors(facts.hardware),
        .fast_shuffles = facts.target.has_subgroups,
        .fast_multiply_high = facts.target.has_64_bit_types,
        .has_64_bit_atomics = facts.target.has_64_bit_types,
        .float_atomic_bytes = facts.target.has_float_atomics ? 4 : 0,
        .exact_fma = target_.has_exact_fma};
    if (facts.cuts_loops) queue_.check_results = [this] { watch_.check(*device_); };
  }

  const BackendInfo& info() const override { return info_; }
  Memory& memory() override { return queue_; }
  const kernels::Capabilities& capabilities() const override { return capabilities_; }
  std::string source(const ir::Program& program) const override {
    return emit_wgsl(lower(program), false).source;
  }

  std::unique_ptr<plan::PreparedStep> prepare_routine(const plan::Step& step) override {
    return backends::through_host(step, queue_);
  }

  std::unique_ptr<kernels::Kernel> compile(const ir::Program& program) override {
    ir::Program lowered = lower(program);
    bool is_watched = device_->facts().cuts_loops && has_loops(lowered);
    Shader text = emit_wgsl(lowered, is_watched);
    // wgpu takes it on trust that a label is UTF-8.
    auto kernel = std::make_unique<Kernel>(
        queue_, device_->create_pipeline(ir::identifier(program.name), text.source, text.writable),
        text.source.size());
    kernel->parameters = program.parameters;
    kernel->buffers = std::move(text.buffers);
    kernel->writable = std::move(text.writable);
    if (is_watched) kernel->watch_tag = watch_.tag_for(program.name);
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
    if (kernel.watch_tag != 0) {
      uniforms_.push_back(kernel.watch_tag);
      watch_.note_launch();
    }
    queue_.dispatch(*kernel.pipeline, groups, uniforms_, bound_);
  }

 private:
  ir::Program lower(const ir::Program& program) const {
    ir::Program lowered = ir::lower(program, target_);
    ir::check_limits(lowered,
                     {.group_size = capabilities_.max_group_size,
                      .buffers = capabilities_.max_buffers,
                      .shared_bytes = capabilities_.shared_bytes,
                      .local_bytes = kMaxLocalBytes,
                      .array_alignment = ir::kArrayAlignment,
                      .parameter_bytes = kMaxParameterBytes,
                      .depth = kMaxDepth},
                     info_.name);
    return lowered;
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
  std::unique_ptr<trace::Timer> timer_ = make_timer(queue_, *device_);
  ir::Target target_;
  BackendInfo info_;
  kernels::Capabilities capabilities_;
  LoopWatch watch_;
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
