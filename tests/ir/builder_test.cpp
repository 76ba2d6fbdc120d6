// What the builder of the kernel language checks, shares and folds.
#include "ir/builder.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <stdexcept>

namespace plait::ir {
namespace {

std::ptrdiff_t count(const Program& program, Op op) {
  return std::count_if(program.code.begin(), program.code.end(),
                       [&](const Instruction& i) { return i.kind == Kind::compute && i.op == op; });
}

TEST(KernelLanguage, RejectsWronglyTypedOperations) {
  Builder builder("f");
  Value whole = builder.argument(int32);
  Value real = builder.argument(float32);
  EXPECT_THROW(whole + real, std::logic_error);
  EXPECT_THROW(whole + 0.5, std::logic_error);
  EXPECT_THROW(real << real, std::logic_error);
  EXPECT_THROW(bitcast(whole, int64), std::logic_error);
  EXPECT_THROW(select(whole, real, real), std::logic_error);
  EXPECT_THROW(builder.if_(whole, [] {}), std::logic_error);
  EXPECT_THROW(Variable(whole).set(real), std::logic_error);
}

TEST(KernelLanguage, RejectsWrongAccesses) {
  Builder builder("k");
  StorageId input = builder.declare({Space::input});
  StorageId shared = builder.declare({Space::shared, int32, 8});
  Value i = builder.local_id();
  EXPECT_THROW(builder.store(input, i, i), std::logic_error);
  EXPECT_THROW(builder.atomic(AtomicOp::add, input, i, i), std::logic_error);
  EXPECT_THROW(builder.load(shared, float32, i), std::logic_error);
  EXPECT_THROW(builder.load(input, int32, cast(i, float32)), std::logic_error);
}

TEST(KernelLanguage, RejectsAValueOutsideItsBlock) {
  Builder builder("f");
  Value x = builder.argument(int32);
  Value inner;
  builder.if_(x > 0, [&] { inner = x * 2; });
  EXPECT_THROW(inner + x, std::logic_error);
  EXPECT_NE((x * 2).id(), inner.id());
}

TEST(KernelLanguage, SharesOnlyWhatCannotChange) {
  Builder builder("k");
  StorageId input = builder.declare({Space::input});
  StorageId output = builder.declare({Space::output});
  Value i = builder.local_id();
  Variable variable(i);
  EXPECT_EQ((i + 1).id(), (i + 1).id());
  EXPECT_EQ(builder.load(input, int8, i).id(), builder.load(input, int8, i).id());
  EXPECT_NE(builder.load(output, int8, i).id(), builder.load(output, int8, i).id());
  EXPECT_NE(variable.get().id(), variable.get().id());
}

TEST(KernelLanguage, FoldsIntegersButNeverFloats) {
  Builder builder("f");
  Value whole = builder.argument(int32);
  Value real = builder.argument(float32);
  EXPECT_EQ((whole * 1 + 0).id(), whole.id());
  EXPECT_EQ(builder.known(builder.integer(int8, 127) + 1), 0x80);
  Program program = builder.finish({real * 0.0 + 0.0});
  EXPECT_EQ(count(program, Op::multiply), 1);
  EXPECT_EQ(count(program, Op::add), 1);
}

TEST(KernelLanguage, RoundsEachHalfOperation) {
  Builder builder("f");
  Value x = builder.argument(float16);
  Program program = builder.finish({x * x + x});
  EXPECT_EQ(program.result_dtype(0), float16);
  EXPECT_EQ(count(program, Op::cast), 4);  // x up, the product down and up, the sum down.
}

TEST(KernelLanguage, DigestsIgnoreDeadCodeButNotWiring) {
  auto digest = [](bool with_dead_code, bool swapped) {
    Builder builder("f");
    Value a = builder.argument(int32);
    Value b = builder.argument(int32);
    if (with_dead_code) abs(a * b);
    return builder.finish({swapped ? b - a : a - b}).digest;
  };
  EXPECT_TRUE(digest(false, false) == digest(true, false));
  EXPECT_FALSE(digest(false, false) == digest(false, true));
}

}  // namespace
}  // namespace plait::ir
