// Workgroup reductions, by subgroup shuffles where the device has them.
#include "kernels/lanes.h"

namespace plait::kernels {
namespace {

// Accumulators travel as words, so that reductions of different dtypes share their arrays.
DType word_for(DType dtype) { return itemsize(dtype) == 8 ? uint64 : uint32; }

ir::Value convert(ir::Value value, DType dtype) {
  return itemsize(value.dtype()) == itemsize(dtype) ? bitcast(value, dtype) : cast(value, dtype);
}

ir::Values shuffle(const ir::Values& tuple, ir::Value lane) {
  ir::Values moved;
  for (ir::Value value : tuple) {
    ir::Value word = convert(value, word_for(value.dtype()));
    moved.push_back(convert(lane.builder().shuffle(word, lane), value.dtype()));
  }
  return moved;
}

}  // namespace

void Lanes::Exchange::put(ir::Value index, const ir::Values& tuple) const {
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    index.builder().store(arrays[i], index, convert(tuple[i], word_for(dtypes[i])));
  }
}

ir::Values Lanes::Exchange::get(ir::Value index) const {
  ir::Values tuple;
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    tuple.push_back(
        convert(index.builder().load(arrays[i], word_for(dtypes[i]), index), dtypes[i]));
  }
  return tuple;
}

Lanes::Lanes(KernelWriter& writer, int bits, bool adjacent) : writer_(writer), adjacent_(adjacent) {
  auto pass = [&](int value) { return writer.argument(uint32, {static_cast<Bits>(value)}); };
  int low_bits = adjacent ? bits : kGroupBits - bits;
  ir::Value thread = writer.builder.local_id();
  ir::Value low_count = pass(1 << low_bits);
  ir::Value low = thread & (low_count - 1);
  ir::Value high = thread >> (pass(low_bits) & 31);
  count_ = adjacent ? low_count : pass(1 << bits);
  lane_ = adjacent ? low : high;
  row_ = adjacent ? high : low;
  pitch_ = adjacent ? writer.builder.integer(uint32, 1) : low_count;
}

ir::Values Lanes::merge(const ir::Program& function, const ir::Values& mine) {
  Accumulators total(mine);
  if (adjacent_ && writer_.capabilities().fast_shuffles) {
    merge_by_shuffles(function, total);
  } else {
    writer_.builder.if_(count_ > 1, [&] { merge_by_tree(function, total); });
  }
  return total.get();
}

Lanes::Exchange Lanes::exchange_for(const ir::Values& tuple, int length) {
  Exchange exchange;
  for (ir::Value value : tuple) {
    DType word = word_for(value.dtype());
    auto [array, is_new] = arrays_.try_emplace({word, exchange.arrays.size()});
    if (is_new) {
      array->second =
          writer_.builder.declare({ir::Space::shared, word, static_cast<std::uint32_t>(length)});
    }
    exchange.arrays.push_back(array->second);
    exchange.dtypes.push_back(value.dtype());
  }
  return exchange;
}

void Lanes::merge_by_shuffles(const ir::Program& function, const Accumulators& total) {
  ir::Builder& builder = writer_.builder;
  int size = ir::kSubgroupSize;
  ir::Value thread = builder.local_id();
  ir::Value place = thread & (size - 1);
  auto merge_within = [&](ir::Value lanes, int most) {
    for (int distance = 1; distance < most; distance *= 2) {
      builder.if_(lanes > distance, [&] {
        ir::Values mine = total.get();
        total.set(combine(function, mine, shuffle(mine, place ^ distance)));
      });
    }
  };
  merge_within(count_, size);
  builder.if_(count_ > size, [&] {
    Exchange exchange = exchange_for(total.get(), kGroupSize / size);
    builder.if_(place == 0, [&] { exchange.put(thread / size, total.get()); });
    builder.barrier();
    ir::Value subgroups = count_ / size;
    total.set(exchange.get((thread - lane_) / size + (place & (subgroups - 1))));
    builder.barrier();
    merge_within(subgroups, kGroupSize / size);
  });
  // Lanes have merged in different orders, so all take the result of the first.
  total.set(shuffle(total.get(), place & ~(count_ - 1)));
}

void Lanes::merge_by_tree(const ir::Program& function, const Accumulators& total) {
  ir::Builder& builder = writer_.builder;
  ir::Value thread = builder.local_id();
  Exchange exchange = exchange_for(total.get(), kGroupSize);
  exchange.put(thread, total.get());
  builder.barrier();
  ir::Variable distance(count_ >> 1);
  builder.loop([&] {
    ir::Value half = distance.get();
    builder.break_if(half == 0);
    builder.if_(lane_ < half, [&] {
      exchange.put(thread,
                   combine(function, exchange.get(thread), exchange.get(thread + half * pitch_)));
    });
    builder.barrier();
    distance.set(half >> 1);
  });
  total.set(exchange.get(thread - lane_ * pitch_));
  builder.barrier();
}

}  // namespace plait::kernels
