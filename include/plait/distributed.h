// Arrays across the processes of an MPI job. Link `plait::distributed`.
//
// A function that takes a communicator is collective unless it says otherwise: every rank calls it,
// in the same order, with the same dtype and options. It evaluates what it sends and transfers it
// before it returns, so no later evaluation communicates. If the ranks disagree, or one fails or
// has exited, all of them throw. A result is on the device of the argument.
#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "plait/array.h"
#include "plait/counting.h"
#include "plait/io.h"
#include "plait/rearrange.h"
#include "plait/reduction.h"
#include "plait/scan.h"
#include "plait/sort.h"

namespace plait::detail {

/// What MPI libraries make `MPI_Comm`: an int, or a pointer to a struct.
template <class T>
concept MpiHandle = std::same_as<T, int> ||
    (std::is_pointer_v<T>&& std::is_class_v<std::remove_pointer_t<T>>);

}  // namespace plait::detail

namespace plait::distributed {

class Group;  // Not public API.

/// A handle on a group of processes. Copies are the same group, and its calls run one at a time.
class Communicator {
 public:
  /// The ranks of an `MPI_Comm`, all of which must make this call. Plait uses a duplicate, so the
  /// caller may go on using it, or free it.
  template <class MpiComm>
  requires detail::MpiHandle<MpiComm>
  explicit Communicator(MpiComm comm) : Communicator(open(&comm, sizeof(MpiComm))) {}
  Communicator(const Communicator&) = default;
  Communicator& operator=(const Communicator&) = default;

  /// This process's number, from 0.
  int rank() const;
  /// The number of processes.
  int size() const;
  /// This rank's device: the default one when the communicator was made. If nothing had chosen that
  /// yet, the ranks of a host take its GPUs in turn.
  Device device() const;
  /// How arrays on that device travel, for people to read: "NCCL", or "MPI" and the reason.
  const std::string& transport() const;

 private:
  friend class Group;
  explicit Communicator(std::shared_ptr<Group> group) : group_(std::move(group)) {}
  static Communicator open(const void* comm, std::size_t bytes);

  std::shared_ptr<Group> group_;
};

/// Every process of the job: only this one, if it was started without `mpirun`. The first call is
/// collective. It starts MPI unless the program has, and then also ends it at exit.
Communicator world();

// Transfers.

/// Waits until every rank has called it. It does not wait for devices.
void barrier(const Communicator& comm);

/// The options of `all_reduce` and `reduce_scatter`.
struct CombineOptions {
  /// Any but `assign`.
  Combine op = Combine::add;
};

/// The ranks' arrays, which have one shape, combined element by element in their own dtype. Every
/// rank gets the same bits.
Array all_reduce(const Communicator& comm, const Array& x, const CombineOptions& options = {});

/// The rows of `all_reduce` that `even_rows` gives to this rank.
Array reduce_scatter(const Communicator& comm, const Array& x, const CombineOptions& options = {});

/// The array of rank `root`. Each other rank gives one of the same shape and dtype, which is not
/// evaluated, or `Array()`, and then gets the result on its own device.
Array broadcast(const Communicator& comm, const Array& x, detail::Int root = 0);

/// The ranks' arrays joined along axis 0, on which they may differ. One with no axes is one row.
Array all_gather(const Communicator& comm, const Array& x);

/// Gives `pieces[r]` to rank `r`, and returns what each rank gave to this one. The pieces have one
/// dtype, and their shapes may differ on axis 0.
std::vector<Array> all_to_all(const Communicator& comm, const std::vector<Array>& pieces);

/// Evaluates `x` and starts to send it to rank `destination`, without waiting. It is not
/// collective.
void send(const Communicator& comm, const Array& x, detail::Int destination);

/// The options of `receive`.
struct ReceiveOptions {
  /// This rank's device if left out.
  std::optional<Device> device = {};
};

/// Waits for the oldest array that rank `source` has sent to this one. It is not collective, but
/// throws if that rank is in a collective call, has exited, or is waiting for this one.
Array receive(const Communicator& comm, detail::Int source, const ReceiveOptions& options = {});

// Split arrays. Each rank has a shard: some rows, perhaps none, of a whole array, in rank order.

/// This rank's part of `total` rows, divided as evenly as they can be. It is not collective.
Slice even_rows(const Communicator& comm, detail::Int total);

/// The rows of the whole array that are in this rank's shard.
Slice global_rows(const Communicator& comm, const Array& shard);

/// The shape of the whole array.
Shape global_shape(const Communicator& comm, const Array& shard);

/// The `even_rows` of the array in a .npy file. It reads no others.
Array load(const Communicator& comm, const std::string& path, const LoadOptions& options = {});

/// The reductions of the whole array. If axis 0 is among `axes`, every rank gets the whole result,
/// and otherwise its own rows of it. Indices count through the whole array.
Array sum(const Communicator& comm, const Array& shard, const Axes& axes = all_axes,
          const SumOptions& options = {});
Array prod(const Communicator& comm, const Array& shard, const Axes& axes = all_axes,
           const SumOptions& options = {});
Array mean(const Communicator& comm, const Array& shard, const Axes& axes = all_axes,
           const MeanOptions& options = {});
Array var(const Communicator& comm, const Array& shard, const Axes& axes = all_axes,
          const VarOptions& options = {});
Array std(const Communicator& comm, const Array& shard, const Axes& axes = all_axes,
          const VarOptions& options = {});
Array min(const Communicator& comm, const Array& shard, const Axes& axes = all_axes,
          const ReduceOptions& options = {});
Array max(const Communicator& comm, const Array& shard, const Axes& axes = all_axes,
          const ReduceOptions& options = {});
Array argmin(const Communicator& comm, const Array& shard, const Axes& axes = all_axes,
             const ReduceOptions& options = {});
Array argmax(const Communicator& comm, const Array& shard, const Axes& axes = all_axes,
             const ReduceOptions& options = {});
Array any(const Communicator& comm, const Array& shard, const Axes& axes = all_axes,
          const ReduceOptions& options = {});
Array all(const Communicator& comm, const Array& shard, const Axes& axes = all_axes,
          const ReduceOptions& options = {});
Array count_nonzero(const Communicator& comm, const Array& shard, const Axes& axes = all_axes,
                    const ReduceOptions& options = {});

/// Options follow the axes, as in `plait::var`.
Array var(const Communicator& comm, const Array& shard,
          detail::VarOptionsInPlaceOfAxes options) = delete;
Array std(const Communicator& comm, const Array& shard,
          detail::VarOptionsInPlaceOfAxes options) = delete;

/// This rank's rows of the whole array's cumulative sum. The extra row of `include_initial` goes to
/// the first rank, or with `reverse` to the last.
Array cumulative_sum(const Communicator& comm, const Array& shard,
                     std::optional<detail::Int> axis = {},
                     const CumulativeSumOptions& options = {});

/// The histogram of the whole array, on every rank. Weights are split as it is.
HistogramResult histogram(const Communicator& comm, const Array& shard, detail::Int bins = 10,
                          const HistogramOptions& options = {});
HistogramResult histogram(const Communicator& comm, const Array& shard, const Array& edges,
                          const HistogramOptions& options = {});

/// The best of the whole array. Along axis 0 every rank gets them all, with indices that count
/// through the whole array. Along another, it gets its own rows.
TopKResult top_k(const Communicator& comm, const Array& shard, detail::Int k, detail::Int axis = -1,
                 const TopKOptions& options = {});

/// A shard of the whole array in stable order. An array that is sorted along axis 0 may have no
/// other axis, and is split afresh, about evenly, whatever its values are.
Array sort(const Communicator& comm, const Array& shard, detail::Int axis = -1,
           const SortOptions& options = {});

/// The places in the whole array from which `sort` takes this rank's elements.
Array argsort(const Communicator& comm, const Array& shard, detail::Int axis = -1,
              const SortOptions& options = {});

/// The options of `scatter_add`.
struct ScatterAddOptions {
  /// What becomes of an index outside the whole array. `raise` throws at the call.
  IndexMode mode = IndexMode::raise;
  /// As in `UpdateOptions`.
  bool deterministic = false;
};

/// A new shard: `target` plus every rank's updates for its rows. `indices`, which has one axis,
/// names rows of the whole array, and `updates` broadcasts to a row for each.
Array scatter_add(const Communicator& comm, const Array& target, const Array& indices,
                  const Operand& updates, const ScatterAddOptions& options = {});

/// The shard with `width` more rows at each end: those beside it in the whole array, however many
/// ranks hold them, and beyond that array's ends what `pad` would put there.
Array exchange_halo(const Communicator& comm, const Array& shard, detail::Int width = 1,
                    const PadOptions& options = {});

}  // namespace plait::distributed
