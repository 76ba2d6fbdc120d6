// The CPU's selections, sorts and top-k against plain loops, across tiles, parts and threads.
#include <hwy/targets.h>

#include <algorithm>

#include "core/waits.h"
#include "cpu/lines.h"
#include "ops/operands.h"
#include "ops/primitives.h"
#include "support/support.h"

namespace plait::test::host {
namespace {

using ir::Op;
using ops::Arrays;
using Integers = std::vector<int64_t>;

TEST(CpuSelect, KeepsOrderAtAnyDensity) {
  for (int64_t length : {int64_t{1}, int64_t{9}, kTile, 2 * kTile + 1, 40 * kTile + 7}) {
    Words chances = random_bits(length, 2);
    Words elements = random_bits(length, 3);
    for (Bits percent : {0, 1, 50, 100}) {
      Words mask(length);
      Words expected;
      for (int64_t i = 0; i < length; ++i) {
        mask[i] = chances[i] % 100 < percent ? 1 : 0;
        if (mask[i] != 0) expected.push_back(elements[i]);
      }
      for (Device device : {cpus()[0], cpus()[2]}) {
        Array x = upload(elements, uint64, {length}, device);
        Arrays chosen = ops::selected(upload(mask, bool_, {length}, device),
                                      {x, astype(x, uint8), astype(x, uint16), astype(x, uint32)});
        for (const Array& result : chosen) {
          Words low = expected;
          for (Bits& word : low) word &= bit_mask(result.dtype());
          EXPECT_TRUE(bits_of(result) == low) << length << " at " << percent << "%";
        }
      }
    }
  }
}

// A sort if `k` is 0. It also checks that each result is the same when it alone is wanted.
void expect_order(const Words& elements, DType dtype, Lines lines, bool descending, int64_t k = 0,
                  int key_bits = 0) {
  SCOPED_TRACE(testing::Message() << lines << " of " << dtype << ", k " << k);
  Words keys =
      bits_of(ops::order_keys(upload(elements, dtype, lines.shape(), cpus()[0]), descending));
  Lines kept = lines.with(k == 0 ? lines.length : k);
  Words values(kept.size());
  Words places(kept.size());
  std::vector<std::pair<Bits, int64_t>> order(lines.length);
  for (int64_t line = 0; line < lines.count(); ++line) {
    for (int64_t i = 0; i < lines.length; ++i) order[i] = {keys[lines.at(line, i)], i};
    std::nth_element(order.begin(), order.begin() + kept.length - 1, order.end());
    std::sort(order.begin(), order.begin() + kept.length);
    for (int64_t i = 0; i < kept.length; ++i) {
      values[kept.at(line, i)] = elements[lines.at(line, order[i].second)];
      places[kept.at(line, i)] = order[i].second;
    }
  }
  for (Device device : {cpus()[0], cpus()[2]}) {
    Array x = upload(elements, dtype, lines.shape(), device);
    auto run = [&] {
      return k == 0 ? ops::sorted({descending, key_bits}, {x, ops::places_along(x, 1), x}, 1)
                    : ops::top({k, descending}, x, 1);
    };
    Arrays results = run();
    for (std::size_t i = 0; i < results.size(); ++i)
      EXPECT_TRUE(bits_of(results[i]) == (i == 1 ? places : values)) << "result " << i;
    std::size_t only = device == cpus()[2] && lines.length % 2 == 0 ? 1 : 0;
    Array alone = run()[only];
    EXPECT_TRUE(bits_of(alone) == (only == 1 ? places : values)) << "only result " << only;
  }
}

// Random bits, among which floats have many zeros and NaNs of both signs.
Words awkward_words(int64_t count, DType dtype) {
  Words words = random_words(count, dtype);
  Bits sign = bit_mask(dtype) - bit_mask(dtype) / 2;
  for (int64_t i = 0; is_floating(dtype) && i < count; i += 7)
    words[i] = i % 3 == 0 ? words[i] | (bit_mask(dtype) / 2 - 3) : words[i] & sign;
  return words;
}

// Random, ascending, descending, all equal, a few values, skewed, and equal but for low bits.
std::vector<Words> patterns(int64_t count, DType dtype) {
  std::vector<Words> all(7, random_words(count, dtype));
  for (int64_t i = 0; i < count; ++i) {
    Bits random = all[0][i];
    all[1][i] = i / 2;
    all[2][i] = (count - i) / 2;
    all[3][i] = 5;
    all[4][i] = all[0][random % 5];
    all[5][i] = random >> random % bit_width(dtype);
    all[6][i] = all[0][random % 70] ^ (random >> 8) % 64;
  }
  return all;
}

TEST(CpuSort, OrdersEachLayout) {
  for (Lines lines : kLayouts)
    expect_order(awkward_words(lines.size(), float32), float32, lines, lines.outer % 2 == 0);
}

TEST(CpuSort, OrdersEachDTypeAndKeepsEveryBit) {
  for (int i = 0; i < kDTypeCount; ++i) {
    auto dtype = static_cast<DType>(i);
    for (Lines lines : {Lines{9, 13, 1}, Lines{2, 100, 2}, Lines{1, 3001, 1}}) {
      Words words = awkward_words(lines.size(), dtype);
      for (bool descending : {false, true}) {
        for (int64_t k : {0, 1, 12}) expect_order(words, dtype, lines, descending, k);
      }
    }
  }
}

TEST(CpuSort, OrdersLinesOfEachShortLength) {
  for (int64_t length = 2; length < 140; length += length < 36 ? 1 : 7) {
    for (DType dtype : {uint32, int64})
      expect_order(patterns(37 * length, dtype)[length % 2 == 0 ? 0 : 6], dtype, {37, length, 1},
                   false);
  }
}

TEST(CpuSort, OrdersTheLongestLinesOfNetworks) {
  for (int64_t length : {255, 256, 257, 512, 513, 1025, 3000, 8192, 8193})
    expect_order(awkward_words(9 * length, float32), float32, {9, length, 1}, true);
}

TEST(CpuSort, IsStableOnEachPattern) {
  for (DType dtype : {uint32, uint64}) {
    for (int64_t length : {1000, 140'001}) {
      for (const Words& words : patterns(length, dtype))
        expect_order(words, dtype, {1, length, 1}, false);
    }
  }
}

TEST(CpuSort, UsesNarrowerWordsForFewerKeyBits) {
  constexpr int64_t kLength = 1 << 12;
  for (DType dtype : {uint32, uint64}) {
    for (int bits : {1, 20, 21, bit_width(dtype) - 12, bit_width(dtype) - 11}) {
      Words words = random_words(kLength, dtype);
      for (Bits& word : words) word >>= bit_width(dtype) - bits;
      expect_order(words, dtype, {1, kLength, 1}, false, 0, bits);
    }
  }
}

TEST(CpuTopK, FindsTheFirstOfEachLayout) {
  for (Lines lines : kLayouts) {
    Words words = awkward_words(lines.size(), float32);
    for (int64_t k : {int64_t{1}, lines.length / 8, lines.length / 8 + 1}) {
      if (k > 0) expect_order(words, float32, lines, k % 2 != 0, k);
    }
  }
}

TEST(CpuTopK, PrefersEarlierPlacesOnEachPattern) {
  for (Lines lines : {Lines{1, 37 * kTile + 1, 1}, Lines{3, 900, 1}}) {
    for (const Words& words : patterns(lines.size(), uint32)) {
      expect_order(words, uint32, lines, true, 8);
      expect_order(words, uint32, lines, false, lines.length / 100);
    }
  }
}

TEST(CpuSort, OrdersOnEachInstructionSet) {
  int64_t lines = 9;  // A new shape makes a new plan, which looks its loops up again.
  for (int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    for (DType dtype : {float16, float32, float64}) {
      for (int64_t length : {11, 200}) {
        Words words = awkward_words(++lines * length, dtype);
        for (int64_t k : {0, 1}) expect_order(words, dtype, {lines, length, 1}, true, k);
      }
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(CpuPrimitives, StopAtAnInterruptAndWorkOn) {
  struct Interrupt {};
  static constexpr InterpreterHooks kHooks = {.release = []() -> void* { return stderr; },
                                              .restore = [](void*) {},
                                              .poll = [] { throw Interrupt(); }};
  for (Device device : {cpus()[0], cpus()[1]}) {
    Array endless = arange(int64_t{1} << 40, {.dtype = int64, .device = device});
    Array offsets = array(Integers{0, endless.size()}, {.device = device});
    Array total = ops::segments_reduced({ir::simple_reducer(Op::add, int64)}, {endless}, 0, offsets,
                                        {int64})[0];
    Array greatest = ops::top({1}, endless, 0)[0];
    Array sorted =
        ops::sorted({}, {sin(arange(1 << 24, {.dtype = float32, .device = device}))}, 0)[0];
    set_interpreter_hooks(&kHooks);
    for (const Array& x : {total, greatest, sorted}) EXPECT_THROW(eval(x), Interrupt);
    set_interpreter_hooks(nullptr);
    EXPECT_THAT(ops::sorted({}, {array({2, 1}, {.device = device})}, 0)[0], HasValues({1, 2}));
  }
}

}  // namespace
}  // namespace plait::test::host
