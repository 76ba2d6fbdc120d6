// Users' kernels on the CPU: shares a launch's workgroups among the threads.
#include <algorithm>
#include <chrono>

#include "backends/cpu/executor.h"
#include "backends/cpu/loops/lanes.h"
#include "backends/cpu/workgroups/interpreter.h"
#include "core/counters.h"
#include "plan/traced.h"

namespace plait::cpu {
namespace {

// As on CUDA, so that a kernel that is written for it runs here.
constexpr plan::KernelLimits kLimits{.max_buffers = 64,
                                     .max_group_size = Mask::kMaxLanes,
                                     .shared_bytes = 48 << 10,
                                     .has_64_bit_atomics = true,
                                     .has_fast_shuffles = true};

// The least work that is worth waking a thread for: in time, and in instructions of one lane.
constexpr std::chrono::microseconds kTaskTime{30};
constexpr std::int64_t kTaskInstructions = 1 << 19;
// Workgroups may differ greatly in cost, so there are more tasks than for a step.
constexpr std::int64_t kTasksPerThread = 16;

bool has_loop(const ir::Program& kernel) {
  return std::any_of(kernel.code.begin(), kernel.code.end(),
                     [](const ir::Instruction& i) { return i.kind == ir::Kind::loop; });
}

}  // namespace

class Executor::Launcher final : public plan::PreparedKernel {
 public:
  Launcher(Executor& executor, const ir::Program& kernel)
      : executor_(executor),
        interpreter_(kernel, false),
        group_cost_(std::int64_t{kernel.group_size} *
                    (ir::cost(kernel) + static_cast<std::int64_t>(kernel.code.size()) + 1)),
        has_loop_(has_loop(kernel)) {}

  void run(std::uint32_t groups, std::span<const Buffer* const> buffers,
           std::span<const Bits> parameters) override {
    SmallVector<std::byte*, 8> addresses;
    for (const Buffer* buffer : buffers)
      addresses.push_back(static_cast<std::byte*>(buffer->block()));
    Interpreter::Arguments arguments{{addresses.data(), addresses.size()}, parameters, true};

    int threads = groups > interpreter_.batch_size() ? executor_.pool_.size() : 1;
    std::int64_t most_tasks = threads == 1 ? 1 : threads * kTasksPerThread;
    std::int64_t tasks = std::min(groups / ceil_div(kTaskInstructions, group_cost_), most_tasks);
    bool may_share = tasks > 1 || (has_loop_ && threads > 1);
    executor_.reserve_workspaces(may_share ? threads : 1, interpreter_.workspace_bytes());
    if (!may_share) {
      run_groups(arguments, 0, groups, 0);
    } else if (!has_loop_) {
      share(arguments, 0, groups, tasks);
    } else {
      share(arguments, tasks > 1 ? 0 : begin_alone(arguments, groups), groups, most_tasks);
    }
    ++counters().launches;
  }

 private:
  void run_groups(const Interpreter::Arguments& arguments, std::int64_t first, std::int64_t last,
                  int thread) const {
    interpreter_.run(arguments, static_cast<std::uint32_t>(first), static_cast<std::uint32_t>(last),
                     reinterpret_cast<std::byte*>(executor_.workspaces_[thread].data()));
  }

  // Only running a loop tells what it costs. Returns how many groups ran before that was clear.
  std::int64_t begin_alone(const Interpreter::Arguments& arguments, std::int64_t groups) const {
    auto deadline = std::chrono::steady_clock::now() + kTaskTime;
    std::int64_t done = 0;
    while (done < groups && (done == 0 || std::chrono::steady_clock::now() < deadline)) {
      std::int64_t next = std::min(2 * done + interpreter_.batch_size(), groups);
      run_groups(arguments, done, next, 0);
      done = next;
    }
    return done;
  }

  void share(Interpreter::Arguments arguments, std::int64_t first, std::int64_t last,
             std::int64_t tasks) const {
    if (first == last) return;
    std::int64_t length = round_up(ceil_div(last - first, tasks), interpreter_.batch_size());
    arguments.alone = false;
    executor_.pool_.run(ceil_div(last - first, length), [&](std::int64_t task, int thread) {
      std::int64_t start = first + task * length;
      run_groups(arguments, start, std::min(start + length, last), thread);
    });
  }

  Executor& executor_;
  Interpreter interpreter_;
  std::int64_t group_cost_;  // With one trip of each loop.
  bool has_loop_;
};

plan::KernelLimits Executor::kernel_limits() const { return kLimits; }

std::unique_ptr<plan::PreparedKernel> Executor::prepare(const ir::Program& kernel) {
  return plan::traced(std::make_unique<Launcher>(*this, kernel), kernel, *this);
}

std::string Executor::source(const ir::Program& kernel) const {
  return Interpreter(kernel, false).listing();
}

}  // namespace plait::cpu
