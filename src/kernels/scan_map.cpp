// Gives the results of a scan addresses and stores.
#include "kernels/scan_map.h"

#include <algorithm>

#include "kernels/partials.h"

namespace plait::kernels {
namespace {

using plan::Step;

// Makes an axis of the rows into two, of which the second has `inner` coordinates.
void split_row_axis(Step& step, std::size_t place, std::int64_t inner) {
  int axis = step.rows[place];
  int outer = add_axis(step, step.extents[axis] / inner);
  step.extents[axis] = inner;
  for (plan::Value& value : step.values) {
    if (plan::contains(value.axes, axis)) value.axes |= plan::axis_bit(outer);
    auto& strides = value.address.strides;
    if (!strides.empty()) strides[outer] = strides[axis] * inner;
  }
  step.rows.push_back(outer);
  std::rotate(step.rows.begin() + place, step.rows.end() - 1, step.rows.end());
}

}  // namespace

Step as_map(const Lines& lines) {
  const plan::PrimitiveCall& call = lines.call();
  Step step = lines.step();
  int line = step.line[0];
  step.line.clear();
  step.primitive.reset();
  // Axes from both sides of the line may have merged, but the results keep them apart.
  std::int64_t inner = call.inner;
  for (std::size_t i = step.rows.size(); inner > 1; inner /= step.extents[step.rows[i]]) {
    if (step.extents[step.rows[--i]] <= inner) continue;
    split_row_axis(step, i, inner);
    break;
  }
  for (std::size_t r = 0; r < call.results.size(); ++r) {
    if (call.results[r] == plan::kNone) continue;
    plan::Store store{.buffer = call.results[r],
                      .value = static_cast<int>(step.values.size()),
                      .over = plan::axis_bit(line)};
    store.address.strides.resize(step.extents.size(), 0);
    store.address.strides[line] = call.inner;
    std::int64_t stride = 1;
    for (std::size_t i = step.rows.size(); i-- > 0; stride *= step.extents[step.rows[i]]) {
      if (stride == call.inner) stride *= call.primitive->results[r].extent;
      store.address.strides[step.rows[i]] = stride;
    }
    step.values.push_back({plan::Value::Kind::literal, step.buffers[store.buffer].dtype,
                           plan::set_of(step.rows) | store.over});
    step.stores.push_back(store);
  }
  return step;
}

void write_results(Evaluator& at, const plan::PrimitiveCall& call,
                   const std::vector<ir::Values>& results) {
  const Step& step = at.writer().step();
  auto store = step.stores.begin();
  for (std::size_t r = 0; r < call.results.size(); ++r) {
    if (call.results[r] == plan::kNone) continue;
    ir::Values values;
    for (const ir::Values& tuple : results)
      values.push_back(cast(tuple[r], step.values[store->value].dtype));
    at.provide_value(store->value, values);
    at.write(*store++);
  }
}

}  // namespace plait::kernels
