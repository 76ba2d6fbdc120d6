// From the indices of a kernel's array to an address in its storage, with the checks on the way.
#pragma once

#include <optional>
#include <span>

#include "language/kernel_recorder.h"

namespace plait::language {

class Addressing {
 public:
  using Coordinate = detail::record::Coordinate;

  Addressing(KernelRecorder& recorder, detail::record::Storage storage);

  const KernelRecorder::Array& array() const { return array_; }
  std::size_t rank() const { return form_.rank; }
  /// The extent of an axis, or the size if there is none, as int32 or int64.
  ir::Value extent(std::optional<std::size_t> axis, DType dtype);
  /// The most that it can be.
  std::int64_t bound(std::optional<std::size_t> axis) const {
    return axis ? form_.max_extent : form_.max_size;
  }
  /// Whether adjacent elements can move in aligned vectors.
  bool allows_vectors() const { return form_.is_contiguous && form_.is_aligned; }

  // These check as the array asks. After a bad index they give the address of its first element.
  ir::Value element(std::span<const Coordinate> coordinates);
  /// Element `part` of the `position`th run of `width` elements in row-major order.
  ir::Value flat(Coordinate position, std::int64_t width = 1, std::int64_t part = 0);

  /// Whether there is such an element, and its address if so. It checks nothing.
  std::pair<ir::Value, ir::Value> find(std::span<const Coordinate> coordinates);

 private:
  // An index, and the extent that it must be below.
  struct Claim {
    ir::Value index;
    ir::Value extent;
  };

  std::vector<Claim> claims(std::span<const Coordinate> coordinates);
  ir::Value all_hold(const std::vector<Claim>& claims);
  ir::Value checked(ir::Value address, const std::vector<Claim>& claims, SourceLine line);
  ir::Value count(std::optional<std::size_t> axis) {
    return extent(axis, counting_dtype(bound(axis)));
  }
  ir::Value offset();
  ir::Value step(ir::Value index, std::size_t axis);
  ir::Value address_at(ir::Value position);
  ir::Value address_of(const std::vector<Claim>& claims);

  KernelRecorder& recorder_;
  KernelRecorder::Array array_;
  Form::Argument form_;
  bool is_checked_;
  DType address_dtype_;  // Unsigned: negative strides rely on its wrapping.
};

}  // namespace plait::language
