// Imports and exports DLPack tensors.
#include "interop/dlpack.h"

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/counters.h"
#include "core/engine_lock.h"
#include "graph/exposure.h"
#include "graph/make.h"
#include "interop/foreign.h"
#include "ops/access.h"
#include "ops/check.h"
#include "ops/complex.h"
#include "plan/evaluate.h"
#include "plan/sharing.h"

namespace plait {
namespace {

using graph::Kind;
using graph::Node;
using graph::NodeRef;

bool is_on_host(dlpack::Place place) {
  return place.type == dlpack::kCpu || place.type == dlpack::kCudaHost;
}

dlpack::DataType type_of(DType dtype) {
  std::uint8_t code = dlpack::kFloat;
  if (dtype == bool_) code = dlpack::kBool;
  if (dtype == bfloat16) code = dlpack::kBfloat;
  if (is_complex(dtype)) code = dlpack::kComplex;
  if (is_integer(dtype)) code = is_signed_integer(dtype) ? dlpack::kInt : dlpack::kUInt;
  return {code, static_cast<std::uint8_t>(bit_width(dtype)), 1};
}

DType dtype_for(dlpack::DataType type) {
  for (int i = 0; i < kArrayDTypeCount; ++i) {
    if (type_of(static_cast<DType>(i)) == type) return static_cast<DType>(i);
  }
  if (type.lanes != 1) {
    fail<TypeError>("from_dlpack: the elements are vectors of {} lanes; make the lanes an axis",
                    type.lanes);
  }
  fail<TypeError>("from_dlpack: there is no dtype for {}-bit elements of DLPack's type code {}",
                  type.bits, type.code);
}

// Makes `x` a stored node or one view of one, which no other array shares if `exclusive`.
void lay_out(Array& x, bool exclusive) {
  {
    NodeRef root = ops::ref_of("to_dlpack", x);
    plan::evaluate({&root, 1});
  }
  Node& node = *ops::Access::node(x);
  Node& base = graph::base_of(node);
  plan::raise_faults(base);
  bool has_strides = &node == &base || &node.input(0) == &base;
  if (has_strides && (!exclusive || base.exposure || !plan::has_several_names(base))) return;
  x = ops::wrap(plan::stored_copy(node));
  counters().bytes_copied += graph::base_of(*ops::Access::node(x)).bytes();
}

// Whether two elements may have one position, as in a broadcast or in sliding windows.
bool may_overlap(const graph::Layout& layout) {
  std::vector<std::pair<std::int64_t, std::int64_t>> sides;
  for (std::size_t axis = 0; axis < layout.shape.size(); ++axis) {
    std::int64_t extent = layout.shape[axis];
    if (extent > 1) sides.emplace_back(std::abs(layout.strides[axis]), extent);
  }
  std::sort(sides.begin(), sides.end());
  std::int64_t span = 1;
  for (auto [stride, extent] : sides) {
    if (stride < span) return true;
    span += stride * (extent - 1);
  }
  return false;
}

// Keeps an array's memory, and describes it, until the consumer lets go.
class Export {
 public:
  Export(Node& array, bool read_only) : layout_(graph::Layout::row_major(array.shape)) {
    bool forbids_writes = read_only;
    std::byte* first = nullptr;
    if (array.size > 0) {
      base_ = NodeRef(&graph::base_of(array));
      if (array.kind == Kind::view && !array.layout().is_contiguous()) layout_ = array.layout();
      first = static_cast<std::byte*>(base_->buffer.block());
      if (array.kind == Kind::view)
        first += static_cast<std::size_t>(array.offset) * itemsize(array.dtype);
      forbids_writes =
          read_only || may_overlap(layout_) || (base_->exposure && base_->exposure->read_only);
      base_->buffer.mark_shared();
      // Not all consumers heed the flag, so only the caller's word is relied on.
      if (!read_only) expose();
    }
    // Most consumers ignore `byte_offset`.
    managed = {.version = dlpack::kVersion,
               .context = this,
               .deleter = [](dlpack::Managed* self) { delete static_cast<Export*>(self->context); },
               .flags = forbids_writes ? dlpack::kReadOnly : 0,
               .tensor = {.data = first,
                          .device = dlpack::place_of(ops::Access::device(array.device)),
                          .ndim = static_cast<std::int32_t>(layout_.shape.size()),
                          .dtype = type_of(array.dtype),
                          .shape = layout_.shape.begin(),
                          .strides = layout_.strides.data(),
                          .byte_offset = 0}};
  }

  ~Export() {
    if (!exposes_) return;
    EngineLock lock;
    if (--base_->exposure->exports == 0 && !base_->exposure->borrowed) base_->exposure.reset();
  }
  Export(const Export&) = delete;
  Export& operator=(const Export&) = delete;

  // Describes the last axis as the parts of a complex element.
  void join_pairs(DType dtype) {
    managed.tensor.dtype = type_of(dtype);
    --managed.tensor.ndim;
    for (std::int64_t& stride : layout_.strides) stride /= 2;
  }

  dlpack::Managed managed{};

 private:
  void expose() {
    plan::finish_reading(*base_);
    if (!base_->exposure) base_->exposure = std::make_unique<graph::Exposure>(*base_, false);
    ++base_->exposure->exports;
    exposes_ = true;
  }

  graph::Layout layout_;
  NodeRef base_;
  bool exposes_ = false;
};

std::unique_ptr<Export> export_real(Array& x, bool read_only) {
  if (x.size() > 0) lay_out(x, !read_only);
  return std::make_unique<Export>(*ops::Access::node(x), read_only);
}

// Whether a view of pairs starts or steps by half of one. CUDA code loads a complex element whole,
// and faults if that is misaligned. A window stays wherever its owner has put it.
bool splits_elements(Node& pairs) {
  if (pairs.kind != Kind::view) return false;
  auto is_odd = [](std::int64_t count) { return count % 2 != 0; };
  return std::any_of(pairs.strides.begin(), pairs.strides.end() - 1, is_odd) ||
         (is_odd(pairs.offset) && !graph::is_window(pairs));
}

// Moves `z` to pairs that lie as whole complex elements do, and exports those.
std::unique_ptr<Export> export_complex(Array& z, bool read_only) {
  Array pairs = ops::interleaved(z);
  if (NodeRef node = ops::ref_of("to_dlpack", pairs); splits_elements(*node)) {
    pairs = ops::admitted(graph::map(ir::Op::copy, node->dtype, {&node, 1}));
  }
  z = {};  // Its parts would count as other names for the memory.
  std::unique_ptr<Export> exported;
  try {
    exported = export_real(pairs, read_only);
  } catch (...) {
    z = ops::wrap(graph::from_interleaved(ops::ref_of("to_dlpack", pairs)));
    throw;
  }
  z = ops::from_interleaved(pairs);
  exported->join_pairs(z.dtype());
  return exported;
}

}  // namespace

dlpack::Place dlpack::place_of(Device device) {
  if (Sharing* sharing = ops::Access::backend(device).memory().sharing()) {
    return {sharing->ordinal() ? kCuda : kCpu, sharing->ordinal().value_or(0)};
  }
  const std::string& name = device.name();
  std::size_t colon = name.find(':');
  return {name.starts_with("webgpu") ? kWebGpu : kOtherDevice,
          colon == std::string::npos ? 0 : std::stoi(name.substr(colon + 1))};
}

bool dlpack::can_share(Place place) {
  return is_on_host(place) ||
         ((place.type == kCuda || place.type == kCudaManaged) && place.id >= 0);
}

Device dlpack::device_at(const char* function, Place place) {
  if (!can_share(place)) {
    fail<ValueError>(
        "{}: only host and CUDA memory can be shared, not that of DLPack device ({}, {})", function,
        place.type, place.id);
  }
  return is_on_host(place) ? "cpu" : fmt::format("cuda:{}", place.id);
}

Array from_dlpack(DLManagedTensorVersioned* tensor, const FromDLPackOptions& options) {
  const char* function = "from_dlpack";
  dlpack::Managed* managed = dlpack::Managed::from(tensor);
  if (managed == nullptr) fail<ValueError>("{}: the tensor is null", function);
  if (managed->version.major != dlpack::kVersion.major) {
    fail<ValueError>("{}: the tensor follows DLPack {}.{}, not 1.x", function,
                     managed->version.major, managed->version.minor);
  }
  const dlpack::Tensor& given = managed->tensor;
  if (given.ndim < 0 || (given.ndim > 0 && given.shape == nullptr)) {
    fail<ValueError>("{}: the tensor has no shape for its {} axes", function, given.ndim);
  }
  auto rank = static_cast<std::size_t>(given.ndim);
  ops::check_rank(function, rank);
  DType dtype = dtype_for(given.dtype);

  BorrowOptions borrowing{.device = dlpack::device_at(function, given.device),
                          .stream = options.stream,
                          .read_only = (managed->flags & dlpack::kReadOnly) != 0};
  if (given.strides != nullptr) borrowing.strides = std::span(given.strides, rank);
  if (managed->deleter != nullptr) borrowing.deleter = [managed] { managed->deleter(managed); };
  const auto* data = static_cast<const std::byte*>(given.data);
  return interop::borrow(function, data == nullptr ? nullptr : data + given.byte_offset, dtype,
                         std::span(given.shape, rank), std::move(borrowing));
}

DLManagedTensorVersioned* to_dlpack(Array& x, const ToDLPackOptions& options) {
  const char* function = "to_dlpack";
  EngineLock lock;
  Sharing& sharing =
      interop::sharing_of(function, ops::node_of(function, x).device, options.stream);
  auto exported = (is_complex(x.dtype()) ? export_complex : export_real)(x, options.read_only);
  if (options.stream) sharing.make_wait(function, *options.stream);
  return exported.release()->managed.as_public();
}

}  // namespace plait
