// Atomics of every dtype on buffers and on shared arrays, with many threads on few elements.
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <optional>

#include "core/fail.h"
#include "ir/driver_fixture.h"
#include "ir/reference.h"

namespace plait::test {
namespace {

using ir::AtomicOp;
using ir::Builder;
using ir::Op;
using ir::Space;
using ir::StorageId;
using ir::Value;

constexpr std::uint32_t kSlots = 7;

PLAIT_DRIVER_SUITE(KernelAtomics);

// Thread i combines update i into slot i % kSlots. A shared array stands in for one group only.
ir::Program scatter(AtomicOp op, DType dtype, Space space, std::uint32_t shared_length = kSlots) {
  Builder builder("scatter", kGroupSize);
  StorageId updates = builder.declare({Space::input});
  StorageId slots = builder.declare({Space::output});
  Value i = thread_id(builder);
  auto combine_into = [&](StorageId target) {
    builder.atomic(op, target, i % kSlots, builder.load(updates, dtype, i));
  };
  auto copy = [&](StorageId from, StorageId to) {
    builder.barrier();
    builder.if_(i < kSlots, [&] { builder.store(to, i, builder.load(from, dtype, i)); });
    builder.barrier();
  };
  if (space == Space::shared) {
    StorageId shared = builder.declare({space, dtype, shared_length});
    copy(slots, shared);
    combine_into(shared);
    copy(shared, slots);
  } else {
    combine_into(slots);
  }
  return builder.finish();
}

// Floats are small multiples of 1/4, whose sums are exact in any order.
std::vector<Bits> values_for(DType dtype, std::size_t count, unsigned seed) {
  std::vector<Bits> values = random_values(is_floating(dtype) ? int8 : dtype, count, seed);
  if (is_floating(dtype)) {
    for (Bits& x : values) x = bits_from_real(dtype, static_cast<std::int8_t>(x) / 4.0);
  }
  return values;
}

// One slot more than is written, to show that nothing spills.
std::vector<Bits> fold(Op op, DType dtype, std::vector<Bits> slots,
                       const std::vector<Bits>& updates) {
  for (std::size_t i = 0; i < updates.size(); ++i) {
    slots[i % kSlots] = reference(op, dtype, slots[i % kSlots], updates[i]);
  }
  return slots;
}

TEST_P(KernelAtomics, SumsOfManyThreadsAreExact) {
  for (DType dtype : dtypes()) {
    if (dtype == bool_ || is_half(dtype)) continue;
    auto longest =
        static_cast<std::uint32_t>(driver().capabilities().shared_bytes / itemsize(dtype));
    for (std::uint32_t shared_length : {0U, kSlots, longest}) {
      Space space = shared_length > 0 ? Space::shared : Space::output;
      std::uint32_t groups = space == Space::shared ? 1 : 50;
      std::vector<Bits> updates = values_for(dtype, std::size_t{groups} * kGroupSize, 1);
      std::vector<Bits> start = values_for(dtype, kSlots + 1, 2);
      Buffer input = upload({dtype, updates});
      Buffer slots = upload({dtype, start});
      run(scatter(AtomicOp::add, dtype, space, shared_length), groups, {&input, &slots});
      EXPECT_EQ(download(slots, dtype, kSlots + 1), fold(Op::add, dtype, start, updates))
          << dtype << ", shared length " << shared_length;
    }
  }
}

TEST_P(KernelAtomics, FloatAddEndsOnNan) {
  std::vector<Bits> updates(kGroupSize, bits_from_real(float32, 1));
  updates[0] = bit_mask(float32);
  Buffer input = upload({float32, updates});
  Buffer slots = upload({float32, std::vector<Bits>(kSlots)});
  run(scatter(AtomicOp::add, float32, Space::output), 1, {&input, &slots});
  std::vector<Bits> sums = download(slots, float32, 2);
  EXPECT_TRUE(is_nan_bits(float32, sums[0]));
  EXPECT_EQ(real_from_bits(float32, sums[1]), 9);
}

TEST_P(KernelAtomics, IntegerOperationsMatchTheHost) {
  const std::vector<std::pair<AtomicOp, Op>> ops = {
      {AtomicOp::fetch_add, Op::add},   {AtomicOp::minimum, Op::minimum},
      {AtomicOp::maximum, Op::maximum}, {AtomicOp::bit_and, Op::bit_and},
      {AtomicOp::bit_or, Op::bit_or},   {AtomicOp::bit_xor, Op::bit_xor}};
  for (DType dtype : {int32, uint32, int64, uint64}) {
    for (auto [atomic, op] : ops) {
      for (Space space : {Space::output, Space::shared}) {
        ir::Program program = scatter(atomic, dtype, space);
        // Nothing uses the old value, so a sum needs no 64-bit atomics.
        if (itemsize(dtype) == 8 && op != Op::add && !driver().capabilities().has_64_bit_atomics) {
          EXPECT_THROW(driver().compile(program), TypeError);
          continue;
        }
        std::vector<Bits> updates = values_for(dtype, kGroupSize, 3);
        std::vector<Bits> start = values_for(dtype, kSlots + 1, 4);
        Buffer input = upload({dtype, updates});
        Buffer slots = upload({dtype, start});
        run(program, 1, {&input, &slots});
        EXPECT_EQ(download(slots, dtype, kSlots + 1), fold(op, dtype, start, updates))
            << dtype << ' ' << info(op).name;
      }
    }
  }
}

struct Form {
  AtomicOp atomic;
  std::optional<Op> like = {};
};

std::vector<Form> forms_for(DType dtype) {
  std::vector<Form> forms = {{AtomicOp::load},
                             {AtomicOp::fetch_add, dtype == bool_ ? Op::bit_or : Op::add},
                             {AtomicOp::compare_exchange},
                             {AtomicOp::minimum, Op::minimum},
                             {AtomicOp::exchange},
                             {AtomicOp::maximum, Op::maximum},
                             {AtomicOp::store}};
  if (is_floating(dtype)) return forms;
  forms.insert(forms.end(), {{AtomicOp::bit_xor, Op::bit_xor},
                             {AtomicOp::bit_and, Op::bit_and},
                             {AtomicOp::bit_or, Op::bit_or}});
  return forms;
}

// Each thread applies every form in turn to an element of its own, while others change the rest of
// its word. A row of operands is for each form; a row of results has what each left behind.
ir::Program in_turn(DType dtype, const ir::Storage& where) {
  Builder builder("in_turn", kGroupSize);
  StorageId operands = builder.declare({Space::input});
  StorageId results = builder.declare({Space::output});
  StorageId elements = builder.declare(where);
  Value thread = builder.local_id();
  Value own = cast(where.space == Space::local ? thread % 3 : thread, int8);
  auto row = [&](std::size_t i) { return thread + i * kGroupSize; };
  std::vector<Form> forms = forms_for(dtype);
  builder.store(elements, own, builder.load(operands, dtype, row(0)));
  for (std::size_t i = 0; i < forms.size(); ++i) {
    AtomicOp op = forms[i].atomic;
    Value x = builder.load(operands, dtype, row(i));
    Value old;
    if (op == AtomicOp::compare_exchange) {
      Value expected = select(thread % 2 == 0, builder.load(elements, dtype, own), x);
      old = builder.compare_exchange(elements, own, expected, x);
    } else if (op != AtomicOp::load) {
      old = builder.atomic(op, elements, own, x);
    }
    if (op == AtomicOp::load || op == AtomicOp::store)
      old = builder.atomic_load(elements, dtype, own);
    builder.store(results, row(i), old);
  }
  builder.store(results, row(forms.size()), builder.load(elements, dtype, own));
  return builder.finish();
}

std::vector<Bits> in_turn_on_host(DType dtype, const std::vector<Bits>& operands) {
  std::vector<Form> forms = forms_for(dtype);
  std::vector<Bits> results(operands.size() + kGroupSize);
  for (std::size_t thread = 0; thread < kGroupSize; ++thread) {
    Bits element = operands[thread];
    for (std::size_t i = 0; i < forms.size(); ++i) {
      Bits x = operands[i * kGroupSize + thread];
      results[i * kGroupSize + thread] = forms[i].atomic == AtomicOp::store ? x : element;
      if (forms[i].like) {
        element = reference(*forms[i].like, dtype, element, x);
      } else if (forms[i].atomic != AtomicOp::compare_exchange || thread % 2 == 0) {
        element = x;
      }
    }
    results[operands.size() + thread] = element;
  }
  return results;
}

TEST_P(KernelAtomics, EveryOperationGivesTheOldValueOfEveryDtypeInEverySpace) {
  const kernels::Capabilities& device = driver().capabilities();
  for (DType dtype : dtypes()) {
    if (itemsize(dtype) == 8 && !device.has_64_bit_atomics) continue;
    std::size_t count = forms_for(dtype).size() * kGroupSize;
    std::vector<Bits> operands = values_for(dtype, count, 5);
    if (is_floating(dtype)) {
      const std::array special = {-0.0, 0.0, double{NAN}, -double{NAN}, double{INFINITY}};
      for (std::size_t i = 0; i < count; ++i) {
        if (i % kGroupSize < 40) operands[i] = bits_from_real(dtype, special[i * i / 7 % 5]);
      }
    }
    std::vector<Bits> expected = in_turn_on_host(dtype, operands);
    std::vector<ir::Storage> places = {{Space::output}, {Space::shared, dtype, kGroupSize}};
    if (dtype == int8 || dtype == float32) places.push_back({Space::local, dtype, 3});
    // This one leaves no room to pad the elements.
    if (dtype == int16) places.push_back({Space::shared, dtype, device.shared_bytes / 2U});
    for (const ir::Storage& where : places) {
      Buffer input = upload({dtype, operands});
      Buffer output = upload({dtype, std::vector<Bits>(expected.size())});
      Buffer elements = upload({dtype, std::vector<Bits>(kGroupSize)});
      std::vector<const Buffer*> buffers = {&input, &output};
      if (where.space == Space::output) buffers.push_back(&elements);
      run(in_turn(dtype, where), 1, buffers);
      std::vector<Bits> results = download(output, dtype, expected.size());
      for (std::size_t i = 0; i < results.size(); ++i) {
        if (is_nan_bits(dtype, results[i]) && is_nan_bits(dtype, expected[i])) continue;
        ASSERT_EQ(results[i], expected[i])
            << dtype << " in space " << static_cast<int>(where.space) << ", row " << i / kGroupSize
            << ", thread " << i % kGroupSize;
      }
    }
  }
}

TEST_P(KernelAtomics, CompareExchangeComparesBits) {
  for (DType dtype : {float16, float32}) {
    Bits nan = bit_mask(dtype);
    Bits minus_zero = bits_from_real(dtype, -0.0);
    Builder builder("bits", 2);
    StorageId to = builder.declare({Space::output});
    Value i = builder.local_id();
    builder.compare_exchange(to, i, select(i == 0, builder.constant(dtype, nan), 0.0),
                             builder.real(dtype, 1));
    Buffer output = upload({dtype, {nan, minus_zero}});
    run(builder.finish(), 1, {&output});
    EXPECT_EQ(download(output, dtype, 2), (std::vector{bits_from_real(dtype, 1), minus_zero}));
  }
}

TEST_P(KernelAtomics, ExtremesOfManyThreadsAreExact) {
  constexpr std::uint32_t kGroups = 20;
  for (DType dtype : {int8, bfloat16, float32}) {
    std::vector<Bits> updates = values_for(dtype, std::size_t{kGroups} * kGroupSize, 6);
    if (is_floating(dtype)) updates[100] = bit_mask(dtype);
    std::vector<Bits> start = values_for(dtype, kSlots + 1, 7);
    Buffer input = upload({dtype, updates});
    Buffer slots = upload({dtype, start});
    run(scatter(AtomicOp::maximum, dtype, Space::output), kGroups, {&input, &slots});
    std::vector<Bits> results = download(slots, dtype, kSlots + 1);
    std::vector<Bits> expected = fold(Op::maximum, dtype, start, updates);
    if (is_nan_bits(dtype, results[100 % kSlots])) results[100 % kSlots] = expected[100 % kSlots];
    EXPECT_EQ(results, expected) << dtype;
  }
}

TEST_P(KernelAtomics, OldValuesFormOneSequence) {
  constexpr std::uint32_t kGroups = 20;
  constexpr std::size_t kThreads = std::size_t{kGroups} * kGroupSize;
  for (DType dtype : {uint16, int32, uint32, int64}) {
    Builder builder("tickets", kGroupSize);
    StorageId state = builder.declare({Space::output});
    Value i = thread_id(builder);
    Value own = cast(i, dtype) + 1;
    auto at = [&](int slot) { return builder.integer(int32, slot); };
    for (Value old : {builder.atomic(AtomicOp::fetch_add, state, at(0), builder.integer(dtype, 1)),
                      builder.atomic(AtomicOp::exchange, state, at(1), own),
                      builder.compare_exchange(state, at(2), builder.integer(dtype, 0), own)}) {
      builder.store(builder.declare({Space::output}), i, old);
    }
    ir::Program program = builder.finish();
    if (dtype == int64 && !driver().capabilities().has_64_bit_atomics) {
      EXPECT_THROW(driver().compile(program), TypeError);
      continue;
    }
    Buffer slots = upload({dtype, {0, 0, 0}});
    Buffer tickets = memory().allocate(8 * kThreads);
    Buffer swapped = memory().allocate(8 * kThreads);
    Buffer compared = memory().allocate(8 * kThreads);
    run(program, kGroups, {&slots, &tickets, &swapped, &compared});

    std::vector<Bits> last = download(slots, dtype, 3);
    std::vector<Bits> all(kThreads + 1);
    std::iota(all.begin(), all.end(), 0);
    auto history = [&](const Buffer& olds, Bits final_value) {
      std::vector<Bits> values = download(olds, dtype, kThreads);
      values.push_back(final_value);
      std::sort(values.begin(), values.end());
      return values;
    };
    EXPECT_EQ(history(tickets, last[0]), all) << dtype;
    EXPECT_EQ(history(swapped, last[1]), all) << dtype;
    std::vector<Bits> one_winner(kThreads, last[2]);
    one_winner.at(last[2] - 1) = 0;
    EXPECT_EQ(download(compared, dtype, kThreads), one_winner) << dtype;
  }
}

TEST_P(KernelAtomics, OneBufferTakesSeveralKinds) {
  Builder builder("kinds", kGroupSize);
  StorageId to = builder.declare({Space::output});
  Value i = cast(thread_id(builder), int32);
  auto at = [&](int index) { return builder.integer(int32, index); };
  builder.atomic(AtomicOp::add, to, at(0), builder.integer(int64, 0xc0000000));
  builder.atomic(AtomicOp::minimum, to, at(2), i - 5);
  builder.atomic(AtomicOp::maximum, to, at(3), bitcast(i - 5, uint32));
  builder.atomic(AtomicOp::add, to, at(4), builder.real(float32, 0.5));
  builder.atomic(AtomicOp::add, to, at(21), builder.integer(uint8, 3));
  builder.if_(i == 9, [&] { builder.store(to, at(11), builder.integer(uint16, 0xabcd)); });
  Buffer output = upload({uint32, std::vector<Bits>(6)});
  run(builder.finish(), 2, {&output});
  EXPECT_EQ(download(output, uint32, 6),
            (std::vector<Bits>{0, 96, bits_from_integer(int32, -5), 0xffffffff,
                               bits_from_real(float32, 64), 0xabcd8000}));
}

}  // namespace
}  // namespace plait::test
