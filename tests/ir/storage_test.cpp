// Loads and stores of every dtype and width, in every space, and parameters.
#include <algorithm>

#include "ir/driver_fixture.h"
#include "ir/reference.h"
#include "plait/errors.h"

namespace plait::test {
namespace {

using ir::Builder;
using ir::Space;
using ir::StorageId;
using ir::Value;
using ir::Values;

PLAIT_DRIVER_SUITE(KernelStorage);

TEST_P(KernelStorage, VectorsOfEveryWidthLeaveTheirNeighboursAlone) {
  for (DType dtype : dtypes()) {
    for (int width = 1; width * itemsize(dtype) <= 16; width *= 2) {
      // Two threads of every three reverse their vector.
      Builder builder("reverse", kGroupSize);
      StorageId from = builder.declare({Space::input});
      StorageId to = builder.declare({Space::output});
      Value i = thread_id(builder);
      builder.if_(i % 3 != 0, [&] {
        Values vector = builder.load(from, dtype, i * width, width);
        builder.store(to, i * width, Values(vector.rbegin(), vector.rend()));
      });
      std::size_t count = std::size_t{2} * kGroupSize * width;
      std::vector<Bits> source = random_values(dtype, count, 1);
      std::vector<Bits> expected = random_values(dtype, count, 2);
      Buffer input = upload({dtype, source});
      Buffer output = upload({dtype, expected});
      run(builder.finish(), 2, {&input, &output});
      for (std::size_t k = 0; k < count; ++k) {
        if (k / width % 3 != 0) expected[k] = source[k ^ (width - 1)];
      }
      EXPECT_EQ(download(output, dtype, count), expected) << dtype << " x " << width;
    }
  }
}

TEST_P(KernelStorage, OneBufferTakesSeveralDtypesAndWidths) {
  for (DType narrow : {uint8, uint16, uint32, uint64}) {
    // Even threads copy 16 bytes at once, and odd ones piece by piece.
    Builder builder("mixed", kGroupSize);
    StorageId from = builder.declare({Space::input});
    StorageId to = builder.declare({Space::output});
    Value i = cast(thread_id(builder), int64);
    std::size_t pieces = 16 / itemsize(narrow);
    builder.if_(
        (i & 1) == 0, [&] { builder.store(to, i * 4, builder.load(from, float32, i * 4, 4)); },
        [&] {
          builder.for_(i * pieces, (i + 1) * pieces, 1,
                       [&](Value k) { builder.store(to, k, builder.load(from, narrow, k)); });
        });
    Column source{uint32, random_values(uint32, std::size_t{4} * kGroupSize, 3)};
    Buffer input = upload(source);
    Buffer output = upload({uint32, std::vector<Bits>(source.bits.size())});
    run(builder.finish(), 1, {&input, &output});
    EXPECT_EQ(download(output, uint32, source.bits.size()), source.bits) << narrow;
  }
}

TEST_P(KernelStorage, AnOutputTakesWideLoadsBesideAtomicsAndNarrowStores) {
  for (DType dtype : {uint8, uint32, uint64}) {
    // Each thread changes the first two elements of its vector, and then reverses it.
    auto width = static_cast<int>(16 / itemsize(dtype));
    Builder builder("in_place", kGroupSize);
    StorageId data = builder.declare({Space::output});
    Value first = cast(thread_id(builder) * width, int16);
    builder.store(data, first, builder.integer(dtype, 7));
    builder.atomic(ir::AtomicOp::add, data, first + 1, builder.integer(dtype, -1));
    Values vector = builder.load(data, dtype, first, width);
    builder.store(data, first, Values(vector.rbegin(), vector.rend()));
    std::vector<Bits> expected = random_values(dtype, std::size_t{kGroupSize} * width, 5);
    Buffer buffer = upload({dtype, expected});
    run(builder.finish(), 1, {&buffer});
    for (auto it = expected.begin(); it != expected.end(); it += width) {
      it[0] = 7;
      it[1] = (it[1] - 1) & bit_mask(dtype);
      std::reverse(it, it + width);
    }
    EXPECT_EQ(download(buffer, dtype, expected.size()), expected) << dtype;
  }
}

TEST_P(KernelStorage, ManyThreadsMayStoreOneValueToOneByte) {
  Builder builder("flag", kGroupSize);
  builder.store(builder.declare({Space::output}), builder.integer(int32, 1),
                builder.integer(uint8, 0x5a));
  Buffer output = upload({uint8, {1, 0xf0, 3, 4}});
  if (driver().capabilities().checks) {  // It is a race, though no GPU may garble the byte.
    EXPECT_THROW(run(builder.finish(), 100, {&output}), KernelError);
    return;
  }
  run(builder.finish(), 100, {&output});
  EXPECT_EQ(download(output, uint8, 4), (std::vector<Bits>{1, 0x5a, 3, 4}));
}

TEST_P(KernelStorage, SharedAndLocalArraysHoldEveryDtype) {
  for (DType dtype : dtypes()) {
    // The longer one fills the workgroup's memory, which leaves no room to pad narrow elements.
    auto longest =
        static_cast<std::uint32_t>(driver().capabilities().shared_bytes / itemsize(dtype));
    for (std::uint32_t length : {kGroupSize, longest}) {
      Column x{dtype, random_values(dtype, std::size_t{2} * kGroupSize, 4)};
      std::vector<Bits> expected = x.bits;
      std::reverse(expected.begin(), expected.begin() + kGroupSize);
      std::reverse(expected.begin() + kGroupSize, expected.end());

      Builder builder("exchange", kGroupSize);
      StorageId data = builder.declare({Space::output});
      StorageId shared = builder.declare({Space::shared, dtype, length});
      StorageId local = builder.declare({Space::local, dtype, 3});
      Value lane = builder.local_id();
      builder.store(local, lane % 3, builder.load(data, dtype, thread_id(builder)));
      builder.store(local, (lane + 1) % 3, builder.integer(dtype, 1));
      builder.store(shared, (length - 1) - lane, builder.load(local, dtype, lane % 3));
      builder.barrier();
      builder.store(data, thread_id(builder),
                    builder.load(shared, dtype, lane + (length - kGroupSize)));
      Buffer buffer = upload(x);
      run(builder.finish(), 2, {&buffer});
      EXPECT_EQ(download(buffer, dtype, expected.size()), expected) << dtype << " x " << length;
    }
  }
}

TEST_P(KernelStorage, ParametersOfEveryDtypeKeepEveryBit) {
  Builder builder("parameters");
  StorageId to = builder.declare({Space::output});
  builder.declare_parameter(int64);  // Never read.
  std::vector<Bits> arguments = {7};
  std::vector<Bits> expected;
  for (DType dtype : dtypes()) {
    for (Bits bits : {Bits{1}, dtype == bool_ ? 0 : bit_mask(dtype) - 2}) {
      builder.store(to, builder.integer(int32, std::ssize(expected) * (8 / itemsize(dtype))),
                    builder.argument(dtype));
      arguments.push_back(bits);
      expected.push_back(bits);
    }
  }
  Buffer output = upload({uint64, std::vector<Bits>(expected.size())});
  run(builder.finish(), 1, {&output}, arguments);
  EXPECT_EQ(download(output, uint64, expected.size()), expected);
}

}  // namespace
}  // namespace plait::test
