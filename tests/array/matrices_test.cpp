// The C++ forms of the functions of matrices. tests/python/test_linalg.py checks them in depth.
#include "plait/linalg.h"

#include <cmath>

#include "support/support.h"

namespace plait::test {
namespace {

PLAIT_DEVICE_SUITE(Matrices);

constexpr Tolerance kNear = {.relative = 1e-5, .absolute = 1e-5};

TEST_P(Matrices, SolvesWithPivoting) {
  Array a = array({{0.f, 2.f}, {4.f, 1.f}});
  EXPECT_THAT(linalg::solve(a, array({6.f, 7.f})), IsArray(float32, {2}, {1, 3}));
  EXPECT_THAT(linalg::det(a), HasValues({-8}));
}

TEST_P(Matrices, OptionsChooseTheFactors) {
  EXPECT_THAT(linalg::cholesky(array({{4.f, 2.f}, {NAN, 10.f}}), {.upper = true}),
              HasValuesNear({2, 1, 0, 3}, kNear));
  Array tall = array({{3.f, 0.f}, {4.f, 0.f}, {0.f, 2.f}});
  auto [u, s, vh] = linalg::svd(tall, {.full_matrices = false});
  EXPECT_THAT(s, HasValuesNear({5, 2}, kNear));
  EXPECT_THAT(u, HasShape({3, 2}));
  EXPECT_THAT(linalg::qr(tall, {.mode = linalg::QRMode::complete}).q, HasShape({3, 3}));
  EXPECT_THAT(linalg::matrix_rank(tall, {.rtol = 0.5}), HasValues({1}));
  EXPECT_THAT(linalg::matrix_norm(tall, {.ord = linalg::NamedNorm::nuc}),
              HasValuesNear({7}, kNear));
  EXPECT_THAT(linalg::norm(tall, {.ord = 1, .axis = 0}), HasValues({7, 2}));
}

// With this many, a GPU forms Q in a kernel.
TEST_P(Matrices, EachQOfABatchIsItsOwn) {
  Array signs = where(arange(8, {.dtype = int32}) == 5, -1.f, 1.f);
  auto [q, r] = linalg::qr(stack({full({8, 1}, 3.f), 4 * signs(Slice(), newaxis)}, 1));
  EXPECT_THAT(q(Slice(4, 6)) * r(Slice(4, 6)), HasValuesNear({3, 4, 3, -4}, kNear));
}

TEST_P(Matrices, ASingularOneSpoilsOnlyWhatUsedIt) {
  Array a = array({{{2.f}}, {{0.f}}});
  Array inverses = linalg::inv(a);
  eval(inverses);
  EXPECT_ERROR(values_of(sum(inverses)), LinAlgError, "inv: matrix 1 of the batch is singular");
  EXPECT_THAT(linalg::inv(a(0)), HasValues({0.5}));
}

}  // namespace
}  // namespace plait::test
