// Barriers and collectives of the kernel language.
#include "language/kernel_recorder.h"

namespace plait::detail::record {
namespace {

using ir::kSubgroupSize;
using ir::Value;
using ir::Values;
using language::KernelRecorder;

static_assert(kernel::subgroup_size == kSubgroupSize);

KernelRecorder& gathered(const char* call, int threads, SourceLine line) {
  KernelRecorder& recorder = KernelRecorder::current(call);
  recorder.gather_threads(call, threads, line);
  return recorder;
}

Values subgroup_exclusive_scan(const Values& mine, const Values& identity,
                               const ir::Combine& combine) {
  Value lane = mine[0].builder().local_id() & (kSubgroupSize - 1);
  Values before =
      ir::subgroup_shuffle(ir::subgroup_scan(mine, combine), (lane - 1) & (kSubgroupSize - 1));
  for (std::size_t i = 0; i < before.size(); ++i)
    before[i] = select(lane == 0, identity[i], before[i]);
  return before;
}

}  // namespace

void barrier(SourceLine line) {
  gathered("barrier", 1, line).builder.barrier(ir::Fence::shared_and_global);
}

Symbol ballot(Symbol condition, SourceLine line) {
  KernelRecorder& recorder = gathered("subgroup_ballot", kSubgroupSize, line);
  return recorder.symbol(recorder.builder.ballot(recorder.value(condition)));
}

Symbols shuffle(const Symbols& mine, Symbol lane, SourceLine line) {
  KernelRecorder& recorder = gathered("subgroup_shuffle", kSubgroupSize, line);
  Value source = cast(recorder.value(lane), uint32) & (kSubgroupSize - 1);
  return recorder.symbols(ir::subgroup_shuffle(recorder.values(mine), source));
}

Symbols broadcast(const Symbols& mine, Symbol thread, SourceLine line) {
  KernelRecorder& recorder = gathered("group_broadcast", 1, line);
  std::uint32_t size = recorder.builder.program().group_size;
  Value source = cast(recorder.value(thread) % size + size, uint32) % size;
  return recorder.symbols(recorder.workgroup().broadcast(recorder.values(mine), source));
}

Symbols collect(Collective kind, const Symbols& mine, const Symbols& identity,
                const Combine& combine, SourceLine line) {
  bool in_subgroup = kind == Collective::subgroup_reduce || kind == Collective::subgroup_scan;
  KernelRecorder& recorder = in_subgroup ? gathered("a subgroup collective", kSubgroupSize, line)
                                         : gathered("a workgroup collective", 1, line);
  ir::Combine op = [&](const Values& earlier, const Values& later) {
    recorder.open(KernelRecorder::Block::sealed, line);
    Values result =
        recorder.values(combine(recorder.symbols(earlier).data(), recorder.symbols(later).data()));
    recorder.close();
    recorder.builder.attribute_to(line);
    return result;
  };
  Values x = recorder.values(mine);
  Values start = recorder.values(identity);
  ir::Workgroup& group = recorder.workgroup();
  if (kind == Collective::subgroup_reduce) return recorder.symbols(ir::subgroup_reduce(x, op));
  if (kind == Collective::group_reduce) return recorder.symbols(group.reduce(x, op));
  if (start.empty())
    return recorder.symbols(in_subgroup ? ir::subgroup_scan(x, op) : group.scan(x, op));
  return recorder.symbols(in_subgroup ? subgroup_exclusive_scan(x, start, op)
                                      : group.exclusive_scan(x, start, op));
}

}  // namespace plait::detail::record
