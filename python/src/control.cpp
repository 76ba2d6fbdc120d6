// The functions that start, await and inspect pending work.
#include "plait/control.h"

#include "bindings.h"
#include "core/engine_lock.h"
#include "function.h"
#include "plan/evaluate.h"

namespace plait::python {
namespace {

// A view's own value is made afresh for each use, so it is the base that must be stored.
Array stored_behind(const Argument& argument) {
  const Variable* x = Variable::inside(argument.object());
  if (x == nullptr) argument.refuse("Plait arrays");
  EngineLock lock;
  return x->storage();
}

Result evaluate(const Call& call) {
  std::vector<Array> arrays;
  for (const Argument& argument : call.rest()) arrays.push_back(stored_behind(argument));
  eval(arrays);
  return nb::none();
}

void bind_stats(nb::module_& module) {
  nb::class_<Stats>(module, "Stats", nb::is_final(), "Counts for the whole process.")
      .def_ro("launches", &Stats::launches, "GPU kernels launched, and fused steps run on the CPU.")
      .def_ro("compiles", &Stats::compiles, "GPU kernels built, from source or the disk cache.")
      .def_ro("bytes_in_use", &Stats::bytes_in_use,
              "The memory that arrays and scratch space hold.")
      .def_ro("peak_bytes", &Stats::peak_bytes, "The most that `bytes_in_use` has been.")
      .def_ro("bytes_copied", &Stats::bytes_copied,
              "Bytes copied as a write could not go in place.")
      .def("__repr__", [](const Stats& self) {
        return nb::str(
                   "Stats(launches={}, compiles={}, bytes_in_use={}, peak_bytes={}, "
                   "bytes_copied={})")
            .format(self.launches, self.compiles, self.bytes_in_use, self.peak_bytes,
                    self.bytes_copied);
      });
}

}  // namespace

void bind_control(nb::module_& module) {
  bind_stats(module);
  define(module, "eval(*arrays: Array) -> None",
         "Starts computing and storing the arrays, together, so that they share work. It does not "
         "wait. For a view, it is the base that is stored.",
         evaluate);
  define(module, "synchronize() -> None",
         "Waits for all work that has been started, on every device. It also finishes the pending "
         "work that reads memory shared by DLPack, whose owner may then write to it.",
         [](const Call& /*call*/) {
           synchronize();
           return nb::none();
         });
  define(
      module, "explain(x: Array, /) -> str",
      "The steps that evaluating `x` would run, and their generated code. It runs nothing.",
      [](const Call& call) -> nb::object { return nb::str(explain(call["x"].array()).c_str()); });
  define(module, "stats() -> Stats", "The counts so far.",
         [](const Call& /*call*/) { return nb::cast(stats()); });
  define(module, "reset_peak_bytes() -> None",
         "Lowers `peak_bytes` to `bytes_in_use`, so as to measure the peak of what follows.",
         [](const Call& /*call*/) {
           reset_peak_bytes();
           return nb::none();
         });
  define(module, "_set_fusion(enabled: bool, /) -> bool",
         "For tests: overrides PLAIT_FUSE, and gives the setting before.",
         [](const Call& call) -> nb::object {
           bool before = plan::fusion_enabled();
           plan::set_fusion_enabled(call["enabled"].flag());
           return nb::bool_(before);
         });
}

}  // namespace plait::python
