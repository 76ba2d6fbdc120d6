// The functions that read and write files.
#include "plait/io.h"

#include "bindings.h"
#include "function.h"

namespace plait::python {

void bind_io(nb::module_& module) {
  define(module, "load(path: PathLike, /, *, device: DeviceLike | None = None) -> Array",
         "The array in a .npy file of any version, byte order or layout, with the file's dtype.",
         [](const Call& call) {
           return load(call["path"].path(), {call["device"].optional_device()});
         });
  define(module, "save(path: PathLike, x: Array, /) -> None",
         "Waits for `x` and writes it to `path`, which must end in '.npy'. The file is replaced in "
         "one step, so a failed save leaves the old one whole.",
         [](const Call& call) {
           save(call["path"].path(), call["x"].array());
           return nb::none();
         });
}

}  // namespace plait::python
