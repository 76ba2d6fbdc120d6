// `plait.distributed`. It loads MPI when the first communicator is made.
#include "plait/distributed.h"

#include <dlfcn.h>
#include <nanobind/stl/string.h>

#include <cstring>
#include <new>

#include "bindings.h"
#include "core/fail.h"
#include "core/shared_library.h"
#include "counting.h"
#include "distributed/group.h"
#include "index_mode.h"

const plait::distributed::Mpi* plait_mpi() {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&plait_mpi), &self);
  std::string path = self.dli_fname;
  path = path.substr(0, path.rfind('/') + 1) + "libplait_mpi.so";
  std::string reason;
  auto library = plait::SharedLibrary::open({path}, reason);
  if (!library) {
    plait::fail<plait::Error>(
        "distributed: MPI is unavailable ({}). Install one with its headers, such as Debian's "
        "libopenmpi-dev and openmpi-bin, and then build Plait again.",
        reason);
  }
  decltype(&plait_mpi) entry = nullptr;
  library->bind(entry, "plait_mpi");
  return entry();
}

namespace plait::python {
namespace {

namespace dist = distributed;
using dist::Communicator;
using Body = std::function<Result(const Communicator&, const Call&)>;

Communicator from_mpi4py(const Argument& comm) {
  // If it has not been imported, then this is none of its objects.
  nb::object mpi4py = nb::module_::import_("sys").attr("modules").attr("get")("mpi4py.MPI");
  if (mpi4py.is_none() || !nb::isinstance(comm.object(), mpi4py.attr("Comm"))) {
    comm.refuse("a communicator of mpi4py's");
  }
  auto handle_of = [&](nb::handle object) {
    return nb::cast<std::uint64_t>(mpi4py.attr("_handleof")(object));
  };
  const dist::Mpi& mpi = *plait_mpi();
  const std::uint64_t world = handle_of(mpi4py.attr("COMM_WORLD"));
  if (std::memcmp(&world, mpi.world, mpi.handle_bytes) != 0) {
    fail<ValueError>("Communicator: mpi4py uses another MPI library than Plait was built with");
  }
  const std::uint64_t handle = handle_of(comm.object());
  return dist::Group::open("Communicator", &handle, mpi.handle_bytes);
}

void bind_communicator(nb::module_& module) {
  nb::class_<Communicator>(module, "Communicator", nb::is_final(),
                           "A group of processes. `world` gives that of the whole job.")
      .def(
          "__init__",
          [](Communicator* self, nb::handle comm) {
            new (self) Communicator(from_mpi4py({comm, "Communicator", "comm"}));
          },
          nb::arg().none(), nb::sig("def __init__(self, comm: Any, /) -> None"),
          "The ranks of a communicator of mpi4py's, all of which must make this call. Plait uses a "
          "duplicate.")
      .def_prop_ro("rank", &Communicator::rank, "This process's number, from 0.")
      .def_prop_ro("size", &Communicator::size, "The number of processes.")
      .def_prop_ro("device", &Communicator::device, nb::sig("def device(self) -> Device"),
                   "This rank's device: the default one when the communicator was made.")
      .def_prop_ro("transport", &Communicator::transport,
                   "How arrays on that device travel: 'NCCL', or 'MPI' and the reason.")
      .def("__repr__", [](const Communicator& self) {
        return fmt::format("<Communicator: rank {} of {}, on {}>", self.rank(), self.size(),
                           self.device().name());
      });
  define(module, "world() -> Communicator",
         "Every process of the job: only this one, if it was started without `mpirun`. The first "
         "call is collective. It starts MPI unless mpi4py has and, if nothing has chosen the "
         "default device yet, gives the ranks of a host its GPUs in turn.",
         [](const Call& /*call*/) { return nb::cast(dist::world()); });
}

// Defines a function whose first parameter is a communicator. `rest` is the signature after that.
void define_local(nb::module_& module, const std::string& name, const std::string& rest,
                  const std::string& doc, Body body) {
  define(module, name + "(comm: Communicator, " + rest, doc,
         [body = std::move(body)](const Call& call) {
           const Argument comm = call["comm"];
           if (!nb::isinstance<Communicator>(comm.object())) comm.refuse("a Communicator");
           return body(nb::cast<const Communicator&>(comm.object()), call);
         });
}

// The same, and if an argument cannot be converted, the other ranks hear of it.
void define_collective(nb::module_& module, const std::string& name, const std::string& rest,
                       const std::string& doc, Body body) {
  define_local(
      module, name, rest, doc,
      [name, body = std::move(body)](const Communicator& comm, const Call& call) {
        const std::uint64_t calls_before = dist::Group::of(comm).calls;
        try {
          return body(comm, call);
        } catch (const std::exception& error) {
          if (dist::Group::of(comm).calls == calls_before) {
            error.what();  // That of a Python exception is made on first use, which needs the GIL.
            dist::Call(comm, name.c_str()).report(error);
          }
          throw;
        }
      });
}

dist::CombineOptions op_of(const Call& call) {
  constexpr Combine kOps[] = {Combine::add, Combine::mul, Combine::min, Combine::max};
  return {kOps[call["op"].choice({"add", "mul", "min", "max"})]};
}

void bind_transfers(nb::module_& module) {
  const std::string combining =
      "x: Array, /, op: Literal['add', 'mul', 'min', 'max'] = 'add') -> Array";
  define_collective(module, "barrier", "/) -> None", "Waits until every rank has called it.",
                    [](const Communicator& comm, const Call& /*call*/) {
                      dist::barrier(comm);
                      return nb::none();
                    });
  define_collective(module, "all_reduce", combining,
                    "The ranks' arrays, which have one shape, combined element by element in their "
                    "own dtype. Every rank gets the same bits.",
                    [](const Communicator& comm, const Call& call) {
                      return dist::all_reduce(comm, call["x"].array(), op_of(call));
                    });
  define_collective(module, "reduce_scatter", combining,
                    "The rows of `all_reduce` that `even_rows` gives to this rank.",
                    [](const Communicator& comm, const Call& call) {
                      return dist::reduce_scatter(comm, call["x"].array(), op_of(call));
                    });
  define_collective(
      module, "broadcast", "x: Array | None, /, root: SupportsIndex = 0) -> Array",
      "The array of rank `root`. Each other rank gives None, or one of the same shape "
      "and dtype, which is not evaluated.",
      [](const Communicator& comm, const Call& call) {
        return dist::broadcast(comm, call["x"].is_none() ? Array() : call["x"].array(),
                               call["root"].integer());
      });
  define_collective(module, "all_gather", "x: Array, /) -> Array",
                    "The ranks' arrays joined along axis 0, on which they may differ. One with no "
                    "axes is one row.",
                    [](const Communicator& comm, const Call& call) {
                      return dist::all_gather(comm, call["x"].array());
                    });
  define_collective(module, "all_to_all", "pieces: Sequence[Array], /) -> list[Array]",
                    "Gives `pieces[r]` to rank r, and returns what each rank gave to this one. The "
                    "pieces have one dtype, and their shapes may differ on axis 0.",
                    [](const Communicator& comm, const Call& call) -> nb::object {
                      nb::list received;
                      for (const Array& x : dist::all_to_all(comm, call["pieces"].arrays())) {
                        received.append(Variable::wrap(x));
                      }
                      return received;
                    });
  define_local(module, "send", "x: Array, /, destination: SupportsIndex) -> None",
               "Evaluates `x` and starts to send it, without waiting for the receiver. It is not "
               "collective.",
               [](const Communicator& comm, const Call& call) {
                 dist::send(comm, call["x"].array(), call["destination"].integer());
                 return nb::none();
               });
  define_local(
      module, "receive", "/, source: SupportsIndex, *, device: DeviceLike | None = None) -> Array",
      "Waits for the oldest array that rank `source` has sent to this one. It is not "
      "collective, but raises if that rank is in a collective call, has exited, or is "
      "waiting for this one.",
      [](const Communicator& comm, const Call& call) {
        return dist::receive(comm, call["source"].integer(), {call["device"].optional_device()});
      });
}

nb::object to_python(const Slice& rows) { return nb::slice(*rows.start, *rows.stop); }

void bind_shards(nb::module_& module) {
  define_local(
      module, "even_rows", "total: SupportsIndex, /) -> slice",
      "This rank's part of `total` rows, divided as evenly as they can be. It is not collective.",
      [](const Communicator& comm, const Call& call) {
        return to_python(dist::even_rows(comm, call["total"].integer()));
      });
  define_collective(module, "global_rows", "shard: Array, /) -> slice",
                    "The rows of the whole array that are in this rank's shard.",
                    [](const Communicator& comm, const Call& call) {
                      return to_python(dist::global_rows(comm, call["shard"].array()));
                    });
  define_collective(module, "global_shape", "shard: Array, /) -> tuple[int, ...]",
                    "The shape of the whole array.",
                    [](const Communicator& comm, const Call& call) {
                      return python::to_python(dist::global_shape(comm, call["shard"].array()));
                    });
  define_collective(
      module, "load", "path: PathLike, /, *, device: DeviceLike | None = None) -> Array",
      "The `even_rows` of the array in a .npy file. It reads no others.",
      [](const Communicator& comm, const Call& call) {
        return dist::load(comm, call["path"].path(), {call["device"].optional_device()});
      });
  define_collective(
      module, "scatter_add",
      "target: Array, indices: ArrayLike, updates: ArrayLike, /, *, " + kMode +
          ", deterministic: bool = False) -> Array",
      "A new shard: `target` plus every rank's updates for its rows. `indices`, which has one "
      "axis, names rows of the whole array, and `updates` broadcasts to a row for each. With "
      "mode='raise', an index outside the whole array raises at the call." +
          kDeterministicDoc,
      [](const Communicator& comm, const Call& call) {
        return dist::scatter_add(comm, call["target"].array(), call["indices"].indices(),
                                 call["updates"].operand(),
                                 {mode_of(call), call["deterministic"].flag()});
      });
  define_collective(
      module, "exchange_halo",
      "shard: Array, /, width: SupportsIndex = 1, "
      "mode: Literal['constant', 'edge', 'reflect', 'symmetric', 'wrap'] = 'constant', *, "
      "constant_values: NumberLike = 0) -> Array",
      "The shard with `width` more rows at each end: those beside it in the whole array, and "
      "beyond that array's ends what `pad` would put there.",
      [](const Communicator& comm, const Call& call) {
        const Array shard = call["shard"].array();
        auto mode = call["mode"].choice({"constant", "edge", "reflect", "symmetric", "wrap"});
        return dist::exchange_halo(
            comm, shard, call["width"].integer(),
            {static_cast<PadMode>(mode), call["constant_values"].scalar(shard.dtype())});
      });
}

template <class Options>
void define_reduction(nb::module_& module, const std::string& name,
                      Array (*function)(const Communicator&, const Array&, const Axes&,
                                        const Options&)) {
  constexpr bool kHasCorrection = requires { Options::correction; };
  constexpr bool kHasDType = requires { Options::dtype; };
  define_collective(
      module, name,
      fmt::format(
          "shard: Array, /, *, axis: ShapeLike | None = None, {}{}keepdims: bool = False) -> Array",
          kHasCorrection ? "correction: float = 0.0, " : "",
          kHasDType ? "dtype: DTypeLike | None = None, " : ""),
      "`plait." + name +
          "` of the whole array. If axis 0 is reduced, every rank gets the whole result, and "
          "otherwise its own rows of it.",
      [function](const Communicator& comm, const Call& call) {
        Options options{.keepdims = call["keepdims"].flag()};
        if constexpr (kHasCorrection) options.correction = call["correction"].real();
        if constexpr (kHasDType) options.dtype = call["dtype"].optional_dtype();
        return function(comm, call["shard"].array(), call["axis"].axes(), options);
      });
}

void bind_algorithms(nb::module_& module, nb::module_& core) {
  define_reduction(module, "all", dist::all);
  define_reduction(module, "any", dist::any);
  define_reduction(module, "argmax", dist::argmax);
  define_reduction(module, "argmin", dist::argmin);
  define_reduction(module, "count_nonzero", dist::count_nonzero);
  define_reduction(module, "max", dist::max);
  define_reduction(module, "mean", dist::mean);
  define_reduction(module, "min", dist::min);
  define_reduction(module, "prod", dist::prod);
  define_reduction<VarOptions>(module, "std", dist::std);
  define_reduction(module, "sum", dist::sum);
  define_reduction<VarOptions>(module, "var", dist::var);
  define_collective(
      module, "cumulative_sum",
      "shard: Array, /, *, axis: SupportsIndex | None = None, dtype: DTypeLike | None = None, "
      "include_initial: bool = False, exclusive: bool = False, reverse: bool = False) -> Array",
      "This rank's rows of the whole array's cumulative sum. The extra row of `include_initial` "
      "goes to the first rank, or with `reverse` to the last.",
      [](const Communicator& comm, const Call& call) {
        return dist::cumulative_sum(comm, call["shard"].array(), call["axis"].optional_integer(),
                                    {call["dtype"].optional_dtype(), call["include_initial"].flag(),
                                     call["exclusive"].flag(), call["reverse"].flag()});
      });
  define_collective(
      module, "histogram", "shard: Array, /, " + kHistogramRest,
      "`plait.histogram` of the whole array, on every rank. Weights are split as it is.",
      [type = nb::handle(core.attr("HistogramResult"))](const Communicator& comm,
                                                        const Call& call) {
        const Array shard = call["shard"].array();
        const HistogramOptions options = histogram_options(call);
        auto [counts, edges] = is_count(call["bins"])
                                   ? dist::histogram(comm, shard, call["bins"].integer(), options)
                                   : dist::histogram(comm, shard, call["bins"].array(), options);
        return type(Variable::wrap(counts), Variable::wrap(edges));
      });
  define_collective(
      module, "top_k",
      "shard: Array, /, k: SupportsIndex, axis: SupportsIndex = -1, largest: bool = True) -> "
      "TopKResult",
      "`plait.top_k` of the whole array. Along axis 0 every rank gets the whole result, with "
      "indices that count through the whole array. Along another, it gets its own rows.",
      [type = nb::handle(core.attr("TopKResult"))](const Communicator& comm, const Call& call) {
        TopKResult top = dist::top_k(comm, call["shard"].array(), call["k"].integer(),
                                     call["axis"].integer(), {call["largest"].flag()});
        return type(Variable::wrap(top.values), Variable::wrap(top.indices));
      });
  for (auto [name, function] :
       {std::pair("sort", &dist::sort), std::pair("argsort", &dist::argsort)}) {
    define_collective(
        module, name,
        "shard: Array, /, *, axis: SupportsIndex = -1, descending: bool = False) -> Array",
        fmt::format("A shard of `plait.{}` of the whole array. An array that is sorted along axis "
                    "0 may have no other axis, and is split afresh, about evenly.",
                    name),
        [sorter = function](const Communicator& comm, const Call& call) {
          return sorter(comm, call["shard"].array(), call["axis"].integer(),
                        {call["descending"].flag()});
        });
  }
}

}  // namespace

void bind_distributed(nb::module_& module) {
  nb::module_ submodule = module.def_submodule(
      "distributed",
      "Arrays across the processes of an MPI job.\n\nA function that takes a communicator is "
      "collective unless it says otherwise: every rank calls it, in the same order. If the ranks "
      "disagree, or one fails or has exited, all of them raise. A shard is some rows, perhaps "
      "none, of a whole array that is split along axis 0 in the order of the ranks.");
  bind_communicator(submodule);
  bind_transfers(submodule);
  bind_shards(submodule);
  bind_algorithms(submodule, module);
}

}  // namespace plait::python
