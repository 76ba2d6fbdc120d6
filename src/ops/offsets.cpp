// Offsets go through the check of an index, and then a running maximum puts bad ones in order.
#include "ops/offsets.h"

#include <array>
#include <tuple>

#include "ir/builder.h"
#include "ir/remembered.h"
#include "ops/addressing.h"
#include "ops/operands.h"
#include "ops/primitives.h"
#include "plait/elementwise.h"

namespace plait::ops {
namespace {

using graph::NodeRef;

// What stands for a bad offset, unless it is just too large. All are out of range as indices.
constexpr std::int32_t kBadStart = -1;
constexpr std::int32_t kBadEnd = -2;
constexpr std::int32_t kNegative = -3;
constexpr std::int32_t kDecreaseAt = -3;  // Less the number of the offset.

std::string complaint(const FaultSite& site, std::int32_t code) {
  std::string end = fmt::format("end at {}, the length of axis {}", site.extent - 1, site.axis);
  std::string rule =
      code == kBadStart   ? "start at 0"
      : code == kBadEnd   ? end
      : code == kNegative ? "not be negative"
      : code == INT32_MIN ? "never decrease"
      : code < 0
          ? fmt::format("never decrease, but offsets[{}] is less than offsets[{}]",
                        kDecreaseAt - code, kDecreaseAt - code - 1)
          : fmt::format("rise to {}, the length of axis {}, but one is {}{}", site.extent - 1,
                        site.axis, code, code == INT32_MAX ? " or beyond" : "");
  return fmt::format("{}: offsets must {}", site.function, rule);
}

ir::Program record_coding(DType dtype) {
  ir::Builder builder("offset_or_code");
  ir::Value offset = builder.argument(dtype);
  ir::Value previous = builder.argument(dtype);
  ir::Value number = builder.argument(dtype);
  ir::Value last = builder.argument(dtype);
  ir::Value length = builder.argument(dtype);
  ir::Value coded = select(offset < 0, kNegative, offset);
  coded = select((number == last) & (offset != length), kBadEnd, coded);
  coded = select(offset < previous, kDecreaseAt - number, coded);
  coded = select((number == 0) & (offset != 0), kBadStart, coded);
  return builder.finish({coded});
}

}  // namespace

Array checked_offsets(const char* function, const Array& offsets, std::size_t axis,
                      std::int64_t length) {
  Backend& device = node_of(function, offsets).device;
  std::int64_t count = offsets.size();
  DType table_dtype = counting_dtype(length + 1);
  bool is_narrow = offsets.dtype() == int32 || itemsize(offsets.dtype()) < itemsize(int32);
  DType dtype = is_narrow ? counting_dtype(std::max(length, count - kDecreaseAt)) : int64;
  auto filled = [&](std::int64_t value) {
    return graph::constant(device, dtype, count, bits_from_integer(dtype, value));
  };

  // A uint64 must not turn negative.
  NodeRef given = cast(
      ref_of(function, offsets.dtype() == uint64 ? minimum(offsets, INT64_MAX) : offsets), dtype);
  Array numbers = wrap(graph::iota(device, dtype, count));
  NodeRef previous = gathered(given, address(function, count, ref_of(function, numbers - 1),
                                             {.mode = IndexMode::clip, .from_end = false}));
  auto coding = ir::remembered(std::tuple{dtype}, [&] { return record_coding(dtype); });
  NodeRef coded = graph::call(
      std::move(coding), std::array{std::move(given), std::move(previous),
                                    ref_of(function, numbers), filled(count - 1), filled(length)});
  Addressing edges =
      address(function, length + 1, plan::admit(std::move(coded)), {.from_end = false});
  edges.indices[0].axis.axis = static_cast<int>(axis);
  edges.indices[0].axis.wording = complaint;
  // A bad one counts as 0 here, and the maximum with the last mends that one.
  Array in_range = wrap(gathered(graph::iota(device, table_dtype, length + 1), std::move(edges)));
  in_range = maximum(in_range, astype(numbers == count - 1, table_dtype) * length);
  return scanned({ir::simple_reducer(ir::Op::maximum, table_dtype)}, {std::move(in_range)}, 0,
                 {table_dtype})[0];
}

}  // namespace plait::ops
