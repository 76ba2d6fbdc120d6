// Launches the kernels of a step.
#include "kernels/gpu_executor.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <unordered_set>
#include <utility>

#include "core/counters.h"
#include "core/trace.h"
#include "core/waits.h"
#include "kernels/gpu_batch.h"
#include "kernels/kernel_cache.h"
#include "kernels/recipe.h"
#include "plan/traced.h"
#include "plan/traffic.h"

namespace plait::kernels {
namespace {

// More operands than this gain nothing from fusing, and cost registers.
constexpr int kMaxStepBuffers = 48;
constexpr std::int64_t kRowsPerMultiprocessor = 2;

class GpuKernel final : public plan::PreparedKernel {
 public:
  GpuKernel(Driver& driver, GpuBatch* const& batch, std::shared_ptr<Kernel> kernel)
      : driver_(driver), batch_(batch), kernel_(std::move(kernel)) {}

  void run(std::uint32_t groups, std::span<const Buffer* const> buffers,
           std::span<const Bits> parameters) override {
    batch_ != nullptr ? batch_->launch(*kernel_, groups, buffers, parameters)
                      : driver_.launch(*kernel_, groups, buffers, parameters);
    ++counters().launches;
  }

 private:
  Driver& driver_;
  GpuBatch* const& batch_;  // The one that is running, if any.
  std::shared_ptr<Kernel> kernel_;
};

class GpuExecutor final : public plan::Executor, public plan::Batching {
 public:
  explicit GpuExecutor(std::unique_ptr<Driver> driver) : driver_(std::move(driver)) {}

  const BackendInfo& info() const override { return driver_->info(); }
  Memory& memory() override { return driver_->memory(); }
  Driver& driver() { return *driver_; }
  KernelCache& kernels() { return kernels_; }
  GpuBatch* const& batch() const { return batch_; }

  plan::PlanLimits limits() const override {
    const Capabilities& capabilities = driver_->capabilities();
    return {std::min(capabilities.max_buffers, kMaxStepBuffers),
            capabilities.multiprocessors * kRowsPerMultiprocessor};
  }

  std::unique_ptr<plan::PreparedStep> prepare(const plan::Step& step) override;

  plan::KernelLimits kernel_limits() const override {
    const Capabilities& capabilities = driver_->capabilities();
    return {.max_buffers = capabilities.max_buffers,
            .max_group_size = capabilities.max_group_size,
            .shared_bytes = capabilities.shared_bytes,
            .has_64_bit_atomics = capabilities.has_64_bit_atomics,
            .has_fast_shuffles = capabilities.fast_shuffles,
            .checks = capabilities.checks};
  }

  std::unique_ptr<plan::PreparedKernel> prepare(const ir::Program& kernel) override {
    return plan::traced(
        std::make_unique<GpuKernel>(*driver_, batch_, kernels_.find_or_compile(kernel)), kernel,
        *this);
  }

  std::string source(const ir::Program& kernel) const override { return driver_->source(kernel); }

  bool can_batch(const plan::PreparedStep& step) const override;
  bool can_batch(const plan::PreparedKernel& /*kernel*/) const override {
    return !trace::enabled();
  }
  std::unique_ptr<plan::Batch> make_batch() override {
    return std::make_unique<GpuBatch>(*driver_, batch_);
  }

  /// The recipes of the steps that have been prepared and have yet to run: those of the latest
  /// plan.
  std::vector<const Recipe*>& waiting() { return waiting_; }

  void compile_waiting() {
    std::vector<const Recipe*> recipes = std::exchange(waiting_, {});
    auto* compiler = dynamic_cast<ParallelCompiler*>(driver_.get());
    if (compiler == nullptr) return;
    std::unordered_set<Digest, DigestHash> met;
    std::vector<const ir::Program*> programs;
    for (const Recipe* recipe : recipes) {
      for (const Launch& launch : recipe->launches) {
        const ir::Program& program = launch.program;
        if (!kernels_.contains(program) && met.insert(program.digest).second) {
          programs.push_back(&program);
        }
      }
    }
    if (programs.size() < 2) return;
    LongWork work;
    trace::Span span("compile", "compile in parallel for ", info().name);
    compiler->compile_ahead(programs);
  }

 private:
  std::unique_ptr<Driver> driver_;
  KernelCache kernels_{*driver_};
  std::vector<const Recipe*> waiting_;
  GpuBatch* batch_ = nullptr;
};

class GpuStep final : public plan::PreparedStep {
 public:
  GpuStep(GpuExecutor& executor, const plan::Step& step)
      : executor_(executor), recipe_(recipe_for(step, executor.driver().capabilities())) {
    if (trace::enabled()) traced_ = std::make_unique<Traced>(step);
    executor.waiting().push_back(&recipe_);
  }
  ~GpuStep() override { std::erase(executor_.waiting(), &recipe_); }
  GpuStep(const GpuStep&) = delete;
  GpuStep& operator=(const GpuStep&) = delete;

  bool suits_batch() const {
    auto scratch = std::accumulate(recipe_.scratch.begin(), recipe_.scratch.end(), std::int64_t{0});
    return !traced_ && scratch <= GpuBatch::kMaxScratchBytes;
  }

  void run(const plan::StepArguments& arguments) override {
    if (kernels_.empty()) executor_.compile_waiting();
    while (kernels_.size() < recipe_.launches.size()) {
      ir::Program& program = recipe_.launches[kernels_.size()].program;
      kernels_.emplace_back(executor_.driver(), executor_.batch(),
                            executor_.kernels().find_or_compile(program));
      program.code = {};  // Many cached plans share one kernel, and need not each keep its code.
      program.code.shrink_to_fit();
    }
    GpuBatch* batch = executor_.batch();
    std::vector<Buffer> own;
    if (batch == nullptr) own.reserve(recipe_.scratch.size());
    SmallVector<const Buffer*> scratch;
    for (std::int64_t size : recipe_.scratch) {
      auto bytes = static_cast<std::size_t>(size);
      scratch.push_back(batch != nullptr ? &batch->scratch(scratch.size(), bytes)
                                         : &own.emplace_back(executor_.memory().allocate(bytes)));
    }
    for (std::size_t i = 0; i < kernels_.size(); ++i) {
      auto work = [&] { launch(recipe_.launches[i], kernels_[i], arguments, scratch); };
      traced_ ? trace::on_device(executor_, event(i, arguments), work) : work();
    }
  }

  std::string describe() const override {
    std::string text = "Strategy: " + recipe_.strategy + '\n';
    for (const Launch& launch : recipe_.launches) {
      text += fmt::format("Launch of {} workgroups:\n{}", launch.groups,
                          executor_.driver().source(launch.program));
    }
    return text;
  }

 private:
  struct Traced {
    explicit Traced(const plan::Step& step) : name(plan::trace_name(step)), traffic(step) {}
    std::string name;
    plan::StepTraffic traffic;
  };

  // The last launch stands for the step; any before it only prepare scratch space.
  trace::Event event(std::size_t launch, const plan::StepArguments& arguments) const {
    if (launch + 1 < kernels_.size()) return {"kernel", recipe_.launches[launch].program.name};
    return {"kernel", traced_->name, traced_->traffic.bytes(arguments.scalars)};
  }

  static void launch(const Launch& launch, GpuKernel& kernel, const plan::StepArguments& arguments,
                     const SmallVector<const Buffer*>& scratch) {
    SmallVector<const Buffer*, 8> buffers;
    for (int slot : launch.buffers) {
      auto own = static_cast<int>(arguments.buffers.size());
      buffers.push_back(slot == kFaultTable ? arguments.fault_table
                        : slot < own        ? arguments.buffers[slot]
                                            : scratch[slot - own]);
    }
    SmallVector<Bits, 32> parameters;
    for (const Launch::Argument& argument : launch.arguments) {
      Bits bits =
          argument.bits + (argument.slot == plan::kNone ? 0 : arguments.scalars[argument.slot]);
      parameters.push_back(bits & bit_mask(launch.program.parameters[parameters.size()]));
    }
    kernel.run(static_cast<std::uint32_t>(launch.groups), {buffers.data(), buffers.size()},
               {parameters.data(), parameters.size()});
  }

  GpuExecutor& executor_;
  Recipe recipe_;
  std::vector<GpuKernel> kernels_;  // Compiled at the first run.
  std::unique_ptr<Traced> traced_;
};

bool GpuExecutor::can_batch(const plan::PreparedStep& step) const {
  const auto* own = dynamic_cast<const GpuStep*>(&step);
  return own != nullptr && own->suits_batch();
}

std::unique_ptr<plan::PreparedStep> GpuExecutor::prepare(const plan::Step& step) {
  if (auto calls = step.routine() != nullptr ? driver_->prepare_routine(step) : nullptr) {
    return plan::traced(std::move(calls), step, *this);
  }
  return std::make_unique<GpuStep>(*this, step);
}

}  // namespace

std::unique_ptr<plan::PreparedStep> Driver::prepare_routine(const plan::Step&) { return nullptr; }

std::unique_ptr<plan::Executor> make_gpu_executor(std::unique_ptr<Driver> driver) {
  return std::make_unique<GpuExecutor>(std::move(driver));
}

}  // namespace plait::kernels
