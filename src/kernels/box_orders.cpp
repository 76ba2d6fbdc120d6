// Groups the arrays of a step by the order of their axes.
#include "kernels/box_orders.h"

#include <algorithm>
#include <cstdlib>
#include <set>

#include "ir/builder.h"

namespace plait::kernels {
namespace {

using plan::AxisList;
using plan::Step;
using plan::Value;

// With more, a box is too small for long runs in each.
constexpr std::size_t kMaxOrders = 3;
constexpr std::size_t kFewLines = 4;

// Whether threads that go through `walk` read an access, whose own order is `own`, in long runs.
bool follows(const Step& step, const Access& access, const AxisList& own, const AxisList& walk) {
  std::size_t next = 0;
  for (int axis : walk) {
    if (access.address->strides[axis] == 0) continue;
    if (axis != own[next++]) break;
    std::int64_t span = std::abs(access.address->strides[axis]) * step.extents[axis];
    if (span >= kLongRun / static_cast<std::int64_t>(itemsize(access.dtype))) return true;
    if (next == own.size()) return true;
  }
  return own.empty();
}

// A load, or else the results of the outermost reduction that it is in.
SmallVector<int> values_behind(const Step& step, const Access& access) {
  std::vector<bool> reads(step.values.size());
  SmallVector<int> found;
  for (std::size_t v = 0; v < reads.size(); ++v) {
    const Value& value = step.values[v];
    bool is_outside = (value.axes & ~plan::set_of(step.rows)) == 0;
    reads[v] = &value.address == access.address;
    for (int source : step.sources(value)) reads[v] = reads[v] || reads[source];
    if (!reads[v] || !is_outside) continue;
    reads[v] = false;
    if (found.empty() || value.axes == step.values[found[0]].axes)
      found.push_back(static_cast<int>(v));
  }
  return found;
}

int size_of(DType dtype) { return static_cast<int>(itemsize(dtype)); }

// To the first order that it follows, or else to a new one.
void add_load(const Step& step, const Access& access, std::vector<Order>& orders) {
  SmallVector<int> values = values_behind(step, access);
  if (step.values[values[0]].kind == Value::Kind::position) return;
  AxisList own = axes_by_stride(step, *access.address);
  auto order = std::ranges::find_if(
      orders, [&](const Order& it) { return follows(step, access, own, it.axes); });
  if (order == orders.end()) {
    for (int axis : orders.empty() ? step.rows : orders[0].axes) {
      if (access.address->strides[axis] == 0) own.push_back(axis);
    }
    order = orders.insert(order, {own, size_of(access.dtype)});
  }
  for (int value : values) {
    if (std::ranges::count(order->values, value) == 0) order->values.push_back(value);
  }
}

// Whether a subgroup that goes through `walk` reads an array of the rows in many cache lines.
bool is_scattered(const Step& step, const Value& value, const AxisList& walk) {
  if (value.kind != Value::Kind::load || !value.address.terms.empty() ||
      (value.axes & ~plan::set_of(step.rows)) != 0) {
    return false;
  }
  std::set<std::int64_t> lines;
  for (std::int64_t thread = 0; thread < ir::kSubgroupSize; ++thread) {
    std::int64_t position = 0;
    std::int64_t rest = thread;
    for (int axis : walk) {
      position += rest % step.extents[axis] * std::abs(value.address.strides[axis]);
      rest /= step.extents[axis];
    }
    lines.insert(position * size_of(value.dtype) / kLongRun);
  }
  return lines.size() > kFewLines;
}

// Those that depend on `axes`. False if there is no use for boxes.
bool add_loads(const Step& step, const Survey& survey, plan::AxisSet axes,
               std::vector<Order>& orders) {
  for (const Access& access : survey.dominant()) {
    if (!access.address->terms.empty()) return false;
    if (access.is_store || (step.axes_of(*access.address) & axes) == 0) continue;
    // No order of the rows helps a thread that reads a long run by itself.
    int fastest = survey.fastest_axis(access);
    if (fastest != plan::kNone && !plan::contains(plan::set_of(step.rows), fastest)) return false;
    add_load(step, access, orders);
  }
  if (orders.empty()) return false;
  // An array that is broadcast moves few bytes, but each thread may still read its own cache line.
  for (const Value& value : step.values) {
    if (orders.size() < kMaxOrders && (value.axes & axes) != 0 &&
        is_scattered(step, value, orders[0].axes)) {
      add_load(step, {&value.address, value.dtype, false}, orders);
    }
  }
  return orders.size() <= kMaxOrders;
}

}  // namespace

AxisList axes_by_stride(const Step& step, const plan::Address& address) {
  AxisList axes;
  for (int axis : step.rows) {
    if (address.strides[axis] != 0) axes.push_back(axis);
  }
  std::stable_sort(axes.begin(), axes.end(), [&](int a, int b) {
    return std::abs(address.strides[a]) < std::abs(address.strides[b]);
  });
  return axes;
}

std::vector<Order> find_orders(const Step& step, const Survey& survey) {
  const plan::Store& store = step.stores[0];
  AxisList stored = axes_by_stride(step, store.address);
  if (stored.size() < step.rows.size()) return {};
  std::vector<Order> orders = {{stored, size_of(step.values[store.value].dtype)}};
  return add_loads(step, survey, plan::set_of(step.rows), orders) ? orders : std::vector<Order>();
}

std::vector<Order> find_orders_of_loads(const Step& step, const Survey& survey,
                                        plan::AxisSet reduced) {
  std::vector<Order> orders;
  return add_loads(step, survey, reduced, orders) ? orders : std::vector<Order>();
}

}  // namespace plait::kernels
