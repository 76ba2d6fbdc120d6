// Redirects a scatter-add to float64 scratch space, and rounds each sum once.
#include "backends/cpu/wide_sums.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "backends/cpu/float_mode.h"

namespace plait::cpu {
namespace {

// With this many, clearing and adding the sums costs little, and they are smaller than the updates.
constexpr std::int64_t kUpdatesPerSum = 4;
// Adding it changes no number, not even the sign of a zero.
constexpr double kEmptySum = -0.0;

class WideSums final : public plan::PreparedStep {
 public:
  WideSums(const plan::Step& step, std::unique_ptr<plan::PreparedStep> widened, Memory& memory)
      : slot_(step.stores[0].buffer),
        size_(step.buffers[slot_].size),
        widened_(std::move(widened)),
        memory_(memory) {}

  void run(const plan::StepArguments& arguments) override {
    DefaultFloatMode mode;
    Buffer scratch = memory_.allocate(size_ * sizeof(double));
    auto* sums = static_cast<double*>(scratch.block());
    std::fill_n(sums, size_, kEmptySum);

    SmallVector<const Buffer*> buffers;
    for (const Buffer* buffer : arguments.buffers) buffers.push_back(buffer);
    buffers[slot_] = &scratch;
    plan::StepArguments redirected = arguments;
    redirected.buffers = {buffers.data(), buffers.size()};
    widened_->run(redirected);

    auto* target = static_cast<float*>(arguments.buffers[slot_]->block());
    for (std::int64_t i = 0; i < size_; ++i) {
      // Even an empty sum would change the bits of a signalling NaN.
      if (std::bit_cast<Bits>(sums[i]) == std::bit_cast<Bits>(kEmptySum)) continue;
      target[i] = static_cast<float>(static_cast<double>(target[i]) + sums[i]);
    }
  }

  std::string describe() const override {
    return widened_->describe() + "the float64 sums are then added to the target\n";
  }

 private:
  int slot_;
  std::int64_t size_;
  std::unique_ptr<plan::PreparedStep> widened_;
  Memory& memory_;
};

}  // namespace

bool wants_wide_sums(const plan::Step& step) {
  if (step.stores.size() != 1) return false;
  const plan::Store& store = step.stores[0];
  const plan::StepBuffer& target = step.buffers[store.buffer];
  return store.update == graph::Update::add && !store.address.terms.empty() &&
         target.dtype == float32 &&
         step.count(plan::set_of(step.rows)) / kUpdatesPerSum >= target.size;
}

plan::Step widen_sums(plan::Step step) {
  plan::Store& store = step.stores[0];
  step.values.push_back({.kind = plan::Value::Kind::compute,
                         .dtype = float64,
                         .axes = step.values[store.value].axes,
                         .operands = {store.value},
                         .op = ir::Op::cast});
  store.value = static_cast<int>(step.values.size()) - 1;
  step.buffers[store.buffer].dtype = float64;
  return step;
}

std::unique_ptr<plan::PreparedStep> with_wide_sums(const plan::Step& step,
                                                   std::unique_ptr<plan::PreparedStep> widened,
                                                   Memory& memory) {
  return std::make_unique<WideSums>(step, std::move(widened), memory);
}

}  // namespace plait::cpu
