// Makes and shares the arrays in an index.
#include "ops/index_array.h"

#include "core/fail.h"
#include "ops/check.h"

namespace plait::detail {

IndexArrayRef::IndexArrayRef(const Array& positions) : array_(new IndexArray{positions}) {}

IndexArrayRef::IndexArrayRef(std::vector<std::int64_t> positions,
                             const std::optional<Shape>& shape) {
  Shape extents = shape.value_or(Shape(positions.size()));
  ops::check_shape("Index", extents);
  if (element_count(extents) != std::ssize(positions)) {
    fail<ValueError>("Index: {} positions do not fill shape {}", positions.size(), extents);
  }
  array_ = new IndexArray{.on_host = std::move(positions), .host_shape = extents};
}

void IndexArrayRef::retain(IndexArray* array) noexcept { ++array->handles; }

void IndexArrayRef::release(IndexArray* array) noexcept {
  if (--array->handles == 0) delete array;
}

}  // namespace plait::detail
