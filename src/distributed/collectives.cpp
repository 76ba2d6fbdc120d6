// The transfers that users ask for by name.
#include <span>
#include <stdexcept>

#include "distributed/shards.h"
#include "ops/access.h"
#include "ops/complex.h"
#include "plait/creation.h"
#include "plait/manipulation.h"

namespace plait::distributed {
namespace {

constexpr const char* kOps[] = {"assign", "add", "mul", "min", "max"};

void agree_to_combine(Call& call, const Array& x, Combine op) {
  const graph::Node& node = ops::node_of(call.function, x);
  Terms terms = terms_of(node.dtype, node.shape);
  terms.push_back({"the op", kOps[static_cast<int>(op)]});
  call.meet(terms);
  if (op == Combine::assign) {
    fail<ValueError>("{}: the op must be add, mul, min or max, not assign", call.function);
  }
  if (op == Combine::min || op == Combine::max) ops::check_real(call.function, node.dtype);
}

// The dtype and then the shape, for a rank that knows neither.
Counts description_of(const Array& x) {
  Counts numbers = {static_cast<std::int64_t>(x.dtype())};
  for (std::int64_t extent : x.shape()) numbers.push_back(extent);
  return numbers;
}

Array zeros_as_described(const Counts& numbers, Device device) {
  return zeros(std::span(numbers).subspan(1), {static_cast<DType>(numbers[0]), device});
}

}  // namespace

void barrier(const Communicator& comm) {
  together(comm, "barrier", [](Call& /*call*/) { return true; });
}

Array all_reduce(const Communicator& comm, const Array& x, const CombineOptions& options) {
  return together(comm, "all_reduce", [&](Call& call) {
    agree_to_combine(call, x, options.op);
    return combined(call, x, options.op);
  });
}

Array reduce_scatter(const Communicator& comm, const Array& x, const CombineOptions& options) {
  return together(comm, "reduce_scatter", [&](Call& call) {
    agree_to_combine(call, x, options.op);
    if (x.ndim() == 0) fail<ValueError>("reduce_scatter: the array has no axis to divide");
    return combined_share(call, x, options.op);
  });
}

Array broadcast(const Communicator& comm, const Array& x, detail::Int root) {
  return together(comm, "broadcast", [&](Call& call) {
    Terms terms =
        x.has_value() ? terms_of(x.dtype(), x.shape()) : Terms{{"the dtype"}, {"the shape"}};
    terms.push_back(term("the root", std::int64_t{root}));
    const std::vector<Note> notes = call.meet(terms, x.has_value() ? description_of(x) : Counts{});
    const int source = call.checked_rank(root);
    const Counts& described = notes[source].numbers;
    if (described.empty()) fail<ValueError>("broadcast: the root, rank {}, has no array", source);
    return copied_from(call, x.has_value() ? x : zeros_as_described(described, comm.device()),
                       source);
  });
}

Array all_gather(const Communicator& comm, const Array& x) {
  return together(comm, "all_gather", [&](Call& call) {
    const Array rows = ops::node_of(call.function, x).shape.empty() ? reshape(x, 1) : x;
    return gathered(call, rows, counts_of(Shards(call, rows).runs()));
  });
}

std::vector<Array> all_to_all(const Communicator& comm, const std::vector<Array>& pieces) {
  return together(comm, "all_to_all", [&](Call& call) {
    if (std::ssize(pieces) != call.size) {
      fail<ValueError>("all_to_all: there must be a piece for each of the {} ranks, not {}",
                       call.size, pieces.size());
    }
    Counts outgoing;
    for (const Array& piece : pieces) {
      const graph::Node& node = ops::node_of(call.function, piece);
      if (node.shape.empty()) {
        fail<ValueError>("all_to_all: a piece needs an axis, and one has none");
      }
      if (node.dtype != pieces[0].dtype()) {
        fail<TypeError>("all_to_all: the pieces must have one dtype, not {} and {}",
                        pieces[0].dtype(), node.dtype);
      }
      if (with_rows(node.shape, 0) != with_rows(pieces[0].shape(), 0)) {
        fail<ValueError>("all_to_all: pieces of shapes {} and {} may differ only on axis 0",
                         pieces[0].shape(), node.shape);
      }
      outgoing.push_back(node.shape[0]);
    }
    const Counts incoming = call.trade(shard_terms(call.function, pieces[0]), outgoing);
    const Array joined = route(call, concat(pieces), adjoining(outgoing), incoming);
    std::vector<Array> received;
    for (Rows run : adjoining(incoming)) received.push_back(joined(run.slice()));
    return received;
  });
}

// These two go through the host. In a stream, NCCL's send would hold up all later work until the
// receiver came, so two ranks that each sent first would wait for ever.

void send(const Communicator& comm, const Array& x, detail::Int destination) {
  Call call(comm, "send");
  call.check_not_recorded();
  const int receiver = call.checked_rank(destination);
  ops::node_of(call.function, x);
  auto parcel = std::make_shared<const Parcel>(Parcel::holding(x, "cpu"));
  call.group.mailbox.announce(receiver, {.kind = Note::parcel, .numbers = description_of(x)});
  call.group.network->dispatch(receiver, parcel->block, parcel);
}

Array receive(const Communicator& comm, detail::Int source, const ReceiveOptions& options) {
  Call call(comm, "receive");
  call.check_not_recorded();
  const int sender = call.checked_rank(source);
  const Note* note = call.group.mailbox.await(call.function, sender);
  if (note == nullptr) {
    call.meet();
    throw std::logic_error("receive: a meeting for another operation was agreed to");
  }
  // If the device lacks the dtype or the host the room, the array is still there for another try.
  const Array model = zeros_as_described(note->numbers, options.device.value_or(comm.device()));
  const Parcel parcel = Parcel::blank(model.dtype(), model.shape(), "cpu");
  call.group.mailbox.accept(sender);
  call.group.network->collect(sender, parcel.block);
  return parcel.array.to(model.device());
}

}  // namespace plait::distributed
