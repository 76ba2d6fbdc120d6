// Strides, bounds and the checks that ranges cannot rule out.
#include "language/addressing.h"

namespace plait::language {
namespace {

using ir::Value;
using Number = KernelRecorder::Number;

Form::Argument form_of(const KernelRecorder& recorder, const KernelRecorder::Array& array) {
  if (array.argument) return recorder.form.arguments[*array.argument];
  return {.rank = array.shape.size(), .is_contiguous = true, .has_unit_stride = true};
}

}  // namespace

Addressing::Addressing(KernelRecorder& recorder, detail::record::Storage storage)
    : recorder_(recorder),
      array_(recorder.array(storage)),
      form_(form_of(recorder, array_)),
      is_checked_(storage.is_checked),
      address_dtype_(unsigned_like(counting_dtype(std::max(form_.max_address, form_.max_size)))) {}

Value Addressing::extent(std::optional<std::size_t> axis, DType dtype) {
  if (!array_.argument) {
    return recorder_.builder.integer(dtype,
                                     axis ? array_.shape[*axis] : element_count(array_.shape));
  }
  if (rank() == 1) axis.reset();  // So that a test against either stands for both.
  std::size_t argument = *array_.argument;
  Value value = recorder_.pass(axis ? Number::extent : Number::size, argument, axis.value_or(0),
                               dtype, [argument, axis](const Numbers& numbers) {
                                 const Shape& shape = numbers.arguments[argument].layout.shape;
                                 return axis ? shape[*axis] : element_count(shape);
                               });
  recorder_.ranges.assume(value.id(), {0, bound(axis)});
  return value;
}

Value Addressing::element(std::span<const Coordinate> coordinates) {
  std::vector<Claim> made = claims(coordinates);
  return checked(address_of(made), made, coordinates[0].line);
}

Value Addressing::flat(Coordinate position, std::int64_t width, std::int64_t part) {
  Claim claim{recorder_.value(position.index), count(std::nullopt) / width};
  Value address = address_at(cast(claim.index, address_dtype_) * width + part);
  return checked(address, {claim}, position.line);
}

std::pair<Value, Value> Addressing::find(std::span<const Coordinate> coordinates) {
  if (coordinates.size() == 1) {
    Claim claim{recorder_.value(coordinates[0].index), count(std::nullopt)};
    return {all_hold({claim}), address_at(cast(claim.index, address_dtype_))};
  }
  std::vector<Claim> made = claims(coordinates);
  return {all_hold(made), address_of(made)};
}

std::vector<Addressing::Claim> Addressing::claims(std::span<const Coordinate> coordinates) {
  if (coordinates.size() != rank()) {
    recorder_.refuse<ValueError>("{} has rank {}, but {} gives it {} indices; x[i] takes any rank",
                                 recorder_.title(array_), rank(),
                                 ir::to_string(coordinates[0].line), coordinates.size());
  }
  std::vector<Claim> made;
  for (std::size_t axis = 0; axis < rank(); ++axis) {
    made.push_back({recorder_.value(coordinates[axis].index), count(axis)});
  }
  return made;
}

Value Addressing::all_hold(const std::vector<Claim>& claims) {
  Value all = recorder_.builder.integer(bool_, 1);
  for (const Claim& claim : claims) {
    if (recorder_.proves_within(claim.index, claim.extent)) continue;
    // As an unsigned number, a negative index is beyond every extent.
    DType as =
        itemsize(claim.index.dtype()) == 8 || claim.extent.dtype() == int64 ? uint64 : uint32;
    all = all & (cast(claim.index, as) < cast(claim.extent, as));
  }
  return all;
}

Value Addressing::checked(Value address, const std::vector<Claim>& claims, SourceLine line) {
  if (recorder_.limits.checks) {
    for (std::size_t axis = 0; axis < claims.size(); ++axis) {
      const Claim& claim = claims[axis];
      if (recorder_.proves_within(claim.index, claim.extent)) continue;
      recorder_.builder.emit({.kind = ir::Kind::in_range, .immediate = axis, .line = line},
                             {cast(claim.index, int64), cast(claim.extent, int64)});
    }
    return address;
  }
  if (!is_checked_) return address;
  Value in_range = all_hold(claims);
  if (recorder_.builder.known(in_range) == Bits{1}) return address;
  recorder_.require(in_range, array_, line);
  return select(in_range, address, offset());
}

Value Addressing::offset() {
  if (!array_.argument) return recorder_.builder.integer(address_dtype_, 0);
  return recorder_.pass(Number::offset, *array_.argument, 0, address_dtype_,
                        [argument = *array_.argument](const Numbers& numbers) {
                          return numbers.arguments[argument].layout.offset;
                        });
}

Value Addressing::step(Value index, std::size_t axis) {
  if (form_.has_unit_stride && axis + 1 == rank()) return index;
  if (!array_.argument) return index * graph::Layout::row_major(array_.shape).strides[axis];
  return index * recorder_.pass(Number::stride, *array_.argument, axis, address_dtype_,
                                [argument = *array_.argument, axis](const Numbers& numbers) {
                                  return numbers.arguments[argument].layout.strides[axis];
                                });
}

Value Addressing::address_at(Value position) {
  Value address = offset();
  if (form_.is_contiguous) return address + position;
  for (std::size_t axis = rank() - 1; axis > 0; --axis) {
    Value length = cast(count(axis), address_dtype_);
    Value outer = position / length;
    address = address + step(position - outer * length, axis);
    position = outer;
  }
  return address + step(position, 0);
}

Value Addressing::address_of(const std::vector<Claim>& claims) {
  Value address = offset();
  for (std::size_t axis = 0; axis < rank(); ++axis) {
    address = address + step(cast(claims[axis].index, address_dtype_), axis);
  }
  return address;
}

}  // namespace plait::language
