// Ids and sizes on up to three axes, from the one axis that devices launch.
#include <algorithm>

#include "ir/reciprocal.h"
#include "language/kernel_recorder.h"

namespace plait::language {
namespace {

using detail::record::Axis;
using ir::Reciprocal;
using ir::Value;
using Number = KernelRecorder::Number;

class Threads {
 public:
  explicit Threads(const char* call) : Threads(KernelRecorder::current(call), call) {}
  Threads(KernelRecorder& recorder, const char* call)
      : recorder_(recorder), form_(recorder.form), call_(call) {}

  Symbol symbol(Value value) const { return recorder_.symbol(value); }
  std::size_t rank() const { return form_.group_size.size(); }

  std::int64_t group_size(Axis axis) const {
    return axis ? form_.group_size[position(*axis)] : element_count(form_.group_size);
  }

  Value local_id(Axis axis) {
    Value id = recorder_.builder.local_id();
    if (!axis) return cast(id, int32);
    std::size_t wanted = position(*axis);
    std::int64_t inner = 1;
    for (std::size_t k = wanted + 1; k < rank(); ++k) inner *= form_.group_size[k];
    id = id / inner;
    return cast(wanted == 0 ? id : id % form_.group_size[wanted], int32);
  }

  Value group_id(Axis axis) {
    Value id = recorder_.builder.group_id();
    std::size_t wanted = axis ? position(*axis) : 0;
    for (std::size_t k = rank() - 1; axis && k > 0 && k >= wanted; --k) {
      Value outer = divided_by_groups(id, k);
      id = k == wanted ? id - outer * recorder_.groups(k) : outer;
    }
    return within(cast(id, int32), 0, max_groups(axis) - 1);
  }

  Value group_count(Axis axis) {
    Value count = recorder_.groups(axis ? position(*axis) : 0);
    for (std::size_t k = 1; !axis && k < rank(); ++k) count = count * recorder_.groups(k);
    return within(cast(count, int32), 1, max_groups(axis));
  }

  Value global_id(Axis axis, DType dtype) {
    recorder_.check_holds(call_, dtype, max_threads(axis));
    if (axis) return cast(group_id(axis), dtype) * group_size(axis) + cast(local_id(axis), dtype);
    Value id = global_id(0, dtype);
    for (int k = 1; k < static_cast<int>(rank()); ++k) {
      id = id * global_size(k, dtype) + global_id(k, dtype);
    }
    return within(id, 0, max_threads(axis) - 1);
  }

  Value global_size(Axis axis, DType dtype) {
    recorder_.check_holds(call_, dtype, max_threads(axis));
    std::size_t k = axis ? position(*axis) : rank();
    Value size = recorder_.pass(Number::threads, 0, k, dtype, [k](const Numbers& numbers) {
      const Shape& threads = numbers.geometry.threads;
      return k < threads.size() ? threads[k] : element_count(threads);
    });
    return within(size, 1, max_threads(axis));
  }

 private:
  std::size_t position(int axis) const { return recorder_.checked_axis(call_, axis, rank()); }
  std::int64_t max_threads(Axis axis) const {
    return axis ? form_.max_threads_along : form_.max_threads;
  }
  std::int64_t max_groups(Axis axis) const {
    return std::min<std::int64_t>(max_threads(axis) / group_size(axis), INT32_MAX);
  }

  Value within(Value value, std::int64_t low, std::int64_t high) {
    recorder_.ranges.assume(value.id(), {low, high});
    return value;
  }

  Value divided_by_groups(Value id, std::size_t axis) {
    Value magic = recorder_.pass(Number::magic, 0, axis, uint32, [axis](const Numbers& numbers) {
      return Reciprocal(numbers.geometry.groups[axis]).magic;
    });
    Value shift = recorder_.pass(Number::shift, 0, axis, uint32, [axis](const Numbers& numbers) {
      return Reciprocal(numbers.geometry.groups[axis]).shift;
    });
    return Reciprocal::divide(id, magic, shift);
  }

  KernelRecorder& recorder_;
  const Form& form_;
  const char* call_;
};

}  // namespace

void end_surplus_threads(KernelRecorder& recorder) {
  Threads threads(recorder, "global_id");
  DType dtype = counting_dtype(recorder.form.max_threads_along);
  for (int axis = 0; axis < static_cast<int>(threads.rank()); ++axis) {
    if (!recorder.form.is_ragged[axis]) continue;
    recorder.builder.if_(threads.global_id(axis, dtype) >= threads.global_size(axis, dtype),
                         [&] { recorder.end_thread(); });
  }
}

}  // namespace plait::language

namespace plait::detail::record {

using language::Threads;

Symbol local_id(Axis axis) {
  Threads threads("local_id");
  return threads.symbol(threads.local_id(axis));
}

Symbol group_id(Axis axis) {
  Threads threads("group_id");
  return threads.symbol(threads.group_id(axis));
}

Symbol global_id(Axis axis, DType dtype) {
  Threads threads("global_id");
  return threads.symbol(threads.global_id(axis, dtype));
}

int group_size(Axis axis) { return static_cast<int>(Threads("group_size").group_size(axis)); }

Symbol group_count(Axis axis) {
  Threads threads("group_count");
  return threads.symbol(threads.group_count(axis));
}

Symbol global_size(Axis axis, DType dtype) {
  Threads threads("global_size");
  return threads.symbol(threads.global_size(axis, dtype));
}

}  // namespace plait::detail::record
