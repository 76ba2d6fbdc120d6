// DLPack's Python protocol, in both directions, and ordering with other libraries' CUDA streams.
#include "interop/dlpack.h"

#include <memory>
#include <tuple>
#include <utility>

#include "bindings.h"
#include "core/engine_lock.h"
#include "function.h"
#include "graph/exposure.h"
#include "ops/operands.h"
#include "plait/interop.h"
#include "plait/manipulation.h"

namespace plait::python {
namespace {

using dlpack::Legacy;
using dlpack::Managed;
using dlpack::Place;

constexpr std::int64_t kNoStream = -1;

// What capsules of each structure are called, before and after a consumer takes them over.
template <class T>
struct Names {
  static constexpr bool kIsLegacy = std::is_same_v<T, Legacy>;
  static constexpr const char* kFresh = kIsLegacy ? "dltensor" : "dltensor_versioned";
  static constexpr const char* kUsed = kIsLegacy ? "used_dltensor" : "used_dltensor_versioned";
};

template <class T>
T* tensor_in(nb::handle capsule) {
  if (PyCapsule_IsValid(capsule.ptr(), Names<T>::kFresh) == 0) return nullptr;
  return static_cast<T*>(PyCapsule_GetPointer(capsule.ptr(), Names<T>::kFresh));
}

struct CallDeleter {
  template <class T>
  void operator()(T* tensor) const {
    if (tensor != nullptr && tensor->deleter != nullptr) tensor->deleter(tensor);
  }
};

template <class T>
using Owned = std::unique_ptr<T, CallDeleter>;

// The standard asks for BufferError where the library says ValueError or TypeError.
template <class Work>
auto with_buffer_errors(Work work) {
  try {
    return work();
  } catch (const ValueError& error) {
    throw nb::buffer_error(error.what());
  } catch (const TypeError& error) {
    throw nb::buffer_error(error.what());
  }
}

[[noreturn]] void refuse_to_copy(const char* function, const std::string& need) {
  throw nb::buffer_error(
      fmt::format("{}: copy=False forbids the copy that {}", function, need).c_str());
}

std::pair<std::int32_t, std::int32_t> pair_of(const Argument& argument) {
  Shape numbers = argument.shape();
  if (numbers.size() != 2 || !std::in_range<std::int32_t>(numbers[0]) ||
      !std::in_range<std::int32_t>(numbers[1])) {
    argument.refuse("a pair of small integers");
  }
  return {static_cast<std::int32_t>(numbers[0]), static_cast<std::int32_t>(numbers[1])};
}

Place place_of(const Argument& argument) {
  auto [type, id] = pair_of(argument);
  return {type, id};
}

CudaStream stream_of(const Argument& argument) {
  std::int64_t handle = argument.integer();
  if (handle < 0) fail<ValueError>("{}: {} is not a CUDA stream", argument.function(), handle);
  return reinterpret_cast<CudaStream>(handle);  // NOLINT(performance-no-int-to-ptr): a handle
}

// Exports.

std::optional<CudaStream> consumers_stream(const Argument& stream, Device device) {
  if (stream.is_none()) return CudaStream{};
  if (stream.integer() == kNoStream) return std::nullopt;
  if (dlpack::place_of(device).type != dlpack::kCuda) {
    fail<ValueError>("__dlpack__: stream must be None for memory on {}", device.name());
  }
  if (stream.integer() == 0) {
    fail<ValueError>(
        "__dlpack__: stream 0 is ambiguous; pass 1 for the legacy default stream, or 2 for the "
        "per-thread one");
  }
  return stream_of(stream);
}

Owned<Managed> export_array(Array& array, std::optional<CudaStream> stream) {
  return Owned<Managed>(Managed::from(to_dlpack(array, {.stream = stream})));
}

// Null if strides cannot describe `x`, as when it reshapes memory that was borrowed with gaps.
Owned<Managed> export_in_place(const Variable& x, std::optional<CudaStream> stream) {
  EngineLock lock;
  Array& storage = x.storage();
  // To Python's users a base is row-major, whatever view or broadcast its value happens to be.
  if (!graph::is_window(ops::node_of("__dlpack__", storage))) storage = ascontiguousarray(storage);
  if (!x.is_view()) return export_array(storage, stream);

  // It is the base that must be unshared. Its views are then windows, which export as they are.
  Owned<Managed> whole = export_array(storage, std::nullopt);
  Array view = x.value();
  const graph::Node& named = ops::node_of("__dlpack__", view);
  const graph::Node& node = is_complex(named.dtype) ? named.input(0) : named;
  if (node.kind == graph::Kind::view && node.input(0).kind == graph::Kind::view) return nullptr;
  Owned<Managed> part = export_array(view, stream);
  if (x.is_read_only()) part->flags |= dlpack::kReadOnly;
  return part;
}

Owned<Managed> export_copy(const Variable& x, Device device, std::optional<CudaStream> stream) {
  // If this is still the value of `x`, the export unshares it.
  Array value = ascontiguousarray(copy(x.value().to(device)));
  Owned<Managed> tensor = export_array(value, stream);
  tensor->flags |= dlpack::kIsCopied;
  return tensor;
}

template <class T>
nb::object capsule_of(Owned<T> tensor) {
  nb::object capsule = checked(PyCapsule_New(tensor.get(), Names<T>::kFresh, [](PyObject* self) {
    nb::error_scope pending;
    CallDeleter()(tensor_in<T>(self));
  }));
  (void)tensor.release();
  return capsule;
}

Owned<Legacy> as_legacy(Owned<Managed> tensor) {
  auto deleter = [](Legacy* self) {
    CallDeleter()(static_cast<Managed*>(self->context));
    delete self;
  };
  Owned<Legacy> legacy(new Legacy{tensor->tensor, nullptr, deleter});
  legacy->context = tensor.release();
  return legacy;
}

nb::object export_capsule(const Variable& x, nb::handle stream, nb::handle max_version,
                          nb::handle dl_device, nb::handle copy) {
  const char* function = "__dlpack__";
  std::optional<bool> copies = Argument(copy, function, "copy").optional_flag();
  bool is_legacy =
      max_version.is_none() || pair_of({max_version, function, "max_version"}).first < 1;
  Place own = dlpack::place_of(x.device());
  Place place = dl_device.is_none() ? own : place_of({dl_device, function, "dl_device"});
  if (place == own && own.type != dlpack::kCpu && own.type != dlpack::kCuda) {
    throw nb::buffer_error(fmt::format("{}: memory on {} cannot be shared; ask for a copy, as with "
                                       "numpy.from_dlpack(x, device='cpu')",
                                       function, x.device().name())
                               .c_str());
  }
  Device device = with_buffer_errors([&] { return dlpack::device_at(function, place); });
  if (dlpack::place_of(device) != place) {
    throw nb::buffer_error("__dlpack__: Plait has no pinned or managed memory to export");
  }
  // PyTorch names a stream of the GPU even where it asks for a copy on the host, which needs none.
  bool is_download = own.type == dlpack::kCuda && place.type == dlpack::kCpu;
  std::optional<CudaStream> order =
      consumers_stream({stream, function, "stream"}, is_download ? x.device() : device);
  if (is_download) order.reset();

  Owned<Managed> tensor;
  std::string need = "another device needs";
  if (device == x.device() && copies != true) {
    tensor = export_in_place(x, order);
    need = "a view with no strides needs";
    if (tensor && is_legacy && (tensor->flags & dlpack::kReadOnly) != 0) {
      tensor.reset();
      need = "a read-only array needs before DLPack 1.0";
    }
  }
  if (!tensor && copies == false) refuse_to_copy(function, need);
  if (!tensor) tensor = export_copy(x, device, order);
  return is_legacy ? capsule_of(as_legacy(std::move(tensor))) : capsule_of(std::move(tensor));
}

// Imports.

// Asks for a capsule in the newest terms that the producer knows.
nb::object request(nb::handle producer, Device device, bool to_host, std::optional<bool> copy) {
  nb::dict arguments;
  if (dlpack::place_of(device).type == dlpack::kCuda) {
    arguments["stream"] = reinterpret_cast<std::uintptr_t>(cuda_stream(device));
  }
  nb::dict newer;
  newer.update(arguments);
  newer["max_version"] = nb::make_tuple(dlpack::kVersion.major, dlpack::kVersion.minor);
  if (to_host) newer["dl_device"] = nb::make_tuple(dlpack::kCpu, 0);
  if (copy) newer["copy"] = *copy;
  try {
    return producer.attr("__dlpack__")(**newer);
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_TypeError) || to_host) throw;
  }
  return producer.attr("__dlpack__")(**arguments);
}

// `managed` describes `given`, the tensor in `capsule`, which keeps it if this throws.
template <class T>
Array take_over(nb::handle capsule, T* given, Managed managed) {
  managed.context = given;
  managed.deleter = [](Managed* self) {
    // Not every producer's deleter survives the end of the interpreter, which frees it all anyway.
    if (Py_IsInitialized() != 0) CallDeleter()(static_cast<T*>(self->context));
    delete self;
  };
  auto guarded = std::make_unique<Managed>(managed);
  // The producer has ordered Plait's stream after its own.
  Array window =
      with_buffer_errors([&] { return from_dlpack(guarded->as_public(), {std::nullopt}); });
  std::ignore = guarded.release();
  PyCapsule_SetName(capsule.ptr(), Names<T>::kUsed);
  return window;
}

Array import_capsule(nb::handle capsule) {
  if (auto* given = tensor_in<Managed>(capsule)) {
    // Of another major version, only the number can be read.
    bool is_known = given->version.major == dlpack::kVersion.major;
    return take_over(capsule, given, is_known ? *given : Managed{.version = given->version});
  }
  if (auto* given = tensor_in<Legacy>(capsule)) {
    return take_over(capsule, given, {.version = dlpack::kVersion, .tensor = given->tensor});
  }
  fail<TypeError>("from_dlpack: __dlpack__ did not return an unused DLPack capsule");
}

Result import_array(const Call& call) {
  const char* function = "from_dlpack";
  nb::handle producer = call["x"].object();
  std::optional<Device> wanted = call["device"].optional_device();
  std::optional<bool> copies = call["copy"].optional_flag();

  const Variable* own = Variable::inside(producer);
  Array array;
  if (own == nullptr) {
    Place place = place_of({producer.attr("__dlpack_device__")(), function, "__dlpack_device__()"});
    // Only the producer can reach the memory of other kinds of device.
    bool to_host = wanted && !dlpack::can_share(place);
    Device device = to_host
                        ? Device("cpu")
                        : with_buffer_errors([&] { return dlpack::device_at(function, place); });
    // Some producers refuse to copy on a GPU, so Plait does that itself.
    array =
        import_capsule(request(producer, device, to_host, copies == false ? copies : std::nullopt));
  } else {
    array = own->value();
  }

  if (wanted && *wanted != array.device()) {
    if (copies == false) refuse_to_copy(function, "another device needs");
    return array.to(*wanted);
  }
  if (copies == true) return finished_copy(array);
  if (own != nullptr) return nb::borrow(producer);
  nb::object result = Variable::wrap(array);  // That alone would be independent of the memory.
  EngineLock lock;
  Variable::inside(result)->storage() = std::move(array);
  return result;
}

}  // namespace

void bind_dlpack(nb::module_& module, ArrayClass& array) {
  array
      .def(
          "__dlpack__", export_capsule, nb::kw_only(), nb::arg("stream") = nb::none(),
          nb::arg("max_version") = nb::none(), nb::arg("dl_device") = nb::none(),
          nb::arg("copy") = nb::none(),
          nb::sig("def __dlpack__(self, /, *, stream: int | None = None, "
                  "max_version: tuple[int, int] | None = None, "
                  "dl_device: tuple[int, int] | None = None, copy: bool | None = None) -> Any"),
          "Evaluates the array and exports its memory, for another library's `from_dlpack`.\n\n"
          "On CUDA it is ready in `stream`: None or 1 for the legacy default stream, 2 for the "
          "per-thread one, a handle, or -1 for no ordering. The consumer's writes reach the array, "
          "its base and their views, until one of those is written to.")
      .def(
          "__dlpack_device__",
          [](const Variable& x) {
            Place place = dlpack::place_of(x.device());
            return nb::make_tuple(place.type, place.id);
          },
          nb::sig("def __dlpack_device__(self, /) -> tuple[int, int]"),
          "DLPack's code for the kind of device, and the device's number.");

  define(module,
         "from_dlpack(x: object, /, *, device: DeviceLike | None = None, "
         "copy: bool | None = None) -> Array",
         "An array on the memory of `x`, which has `__dlpack__`, with no copy unless `copy` is "
         "true or `device` is another. With `copy=False`, the need for one is a BufferError.\n\n"
         "The array and its views show what the memory holds when they are read. Call "
         "`synchronize` or `hand_over` before the owner writes, so that pending results keep the "
         "old values. A write to the array moves it to memory of its own.",
         import_array);
  define(module,
         "wait_for_stream(stream: SupportsIndex, /, *, device: DeviceLike = 'cuda') -> None",
         "Makes Plait's later work follow what a CUDA stream, given by its handle, holds now. Call "
         "it after queuing a write to shared memory. The host does not wait.",
         [](const Call& call) {
           wait_for_stream(stream_of(call["stream"]), call["device"].device());
           return nb::none();
         });
  define(module, "hand_over(stream: SupportsIndex, /, *, device: DeviceLike = 'cuda') -> None",
         "`synchronize` for a CUDA stream, given by its handle, in place of the host: the stream's "
         "later work may write to memory that it shares with Plait.",
         [](const Call& call) {
           hand_over(stream_of(call["stream"]), call["device"].device());
           return nb::none();
         });
}

}  // namespace plait::python
