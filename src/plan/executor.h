// What the planner needs of a device.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "core/backend.h"
#include "core/bits.h"
#include "core/faults.h"
#include "core/lru_cache.h"
#include "plan/step.h"

namespace plait::plan {

/// What changes from one run of a step to the next.
struct StepArguments {
  std::span<const Buffer* const> buffers;  // As in `Step::buffers`.
  std::span<const Bits> scalars;           // By slot. Offsets and fault indices are int64.
  const Buffer* fault_table = nullptr;     // Present if the step has checks.
};

/// A step made ready for one device, which can be run any number of times.
class PreparedStep {
 public:
  virtual ~PreparedStep() = default;
  /// Queues or does the work, and counts its launches. If it throws, it has written to no buffer.
  virtual void run(const StepArguments& arguments) = 0;
  /// The strategy and the generated code, for `explain`. Only a step that has not run has them.
  virtual std::string describe() const = 0;
};

struct PlanLimits {
  /// The most buffers that a step may use, its fault table and scratch space included.
  int max_buffers = 0;
  /// How many long rows it takes to keep the device busy without splitting any.
  std::int64_t rows_to_fill = 0;
};

class Plan;

class Executor : public Backend {
 public:
  virtual PlanLimits limits() const = 0;
  /// The result must not refer to `step`.
  virtual std::unique_ptr<PreparedStep> prepare(const Step& step) = 0;

  /// If set, it sees each step of each new plan. Tests use it to try the steps on other targets.
  std::function<void(const Step&)> observer;

  LruCache<Plan>& plans() { return plans_; }
  FaultTable& fault_table() { return fault_table_; }

 private:
  static constexpr std::size_t kMaxPlans = 2048;

  LruCache<Plan> plans_{kMaxPlans};
  FaultTable fault_table_;
};

}  // namespace plait::plan
