// Element-wise, broadcast and reduction workloads.
#include "workloads.h"

#include <numbers>

namespace plait::benchmarks {
namespace {

constexpr std::int64_t kK = 1024;
constexpr std::int64_t kM = kK * kK;

Array copy(const Arrays& in) {
  Array x = in[0];
  x.at(0) = 0;
  return x;
}

Array image_normalise(const Arrays& in) {
  Array normal = astype((in[0] / 255 - in[1]) * 4, float16);
  return ascontiguousarray(permute_dims(normal, {0, 3, 1, 2}));
}

Array black_scholes(const Arrays& in) {
  const Array& s = in[0];
  const Array& k = in[1];
  const Array& t = in[2];
  auto normal = [](const Array& z) { return 0.5 + 0.5 * erf(z / std::numbers::sqrt2); };
  Array v = 0.3 * sqrt(t);
  Array d = (log(s / k) + 0.065 * t) / v;
  return s * normal(d) - k * exp(-0.02 * t) * normal(d - v);
}

Array stencil(const Arrays& in) {
  const Array& x = in[0];
  Slice before(0, -2);
  Slice middle(1, -1);
  Slice after(2, {});
  return (x(before, middle) + x(after, middle) + x(middle, before) + x(middle, after)) * 0.25;
}

Array softmax(const Arrays& in) {
  Array x = astype(in[0], float32);
  Array e = exp(x - max(x, 1, {.keepdims = true}));
  return astype(e / sum(e, 1, {.keepdims = true}), float16);
}

Array layernorm(const Arrays& in) {
  Array d = in[0] - mean(in[0], 1, {.keepdims = true});
  return d / sqrt(mean(d * d, 1, {.keepdims = true}) + 1e-5) * in[1];
}

Array kmeans_assign(const Arrays& in) {
  Array d = in[0](Slice(), newaxis) - in[1];
  return argmin(sum(d * d, 2), 1);
}

Array nbody(const Arrays& in) {
  Array d = in[0](newaxis) - in[0](Slice(), newaxis);
  Array r = sum(d * d, 2, {.keepdims = true}) + 0.01;
  return sum(d / (r * sqrt(r)), 1);
}

auto sum_along(int axis) {
  return [axis](const Arrays& in) { return sum(in[0], axis); };
}

}  // namespace

const std::vector<Workload>& workloads() {
  using In = const Arrays&;
  auto add = [](In in) { return in[0] + in[1]; };
  static const std::vector<Workload> kAll = {
      // A write to a shared array copies it, which measures the bandwidth of the device itself.
      {"copy", {{{256 * kM}}}, copy, 716},
      {"add", {{{128 * kM}}, {{128 * kM}}}, add, 530},
      {"add_row", {{{8 * kK, 16 * kK}}, {{16 * kK}}}, add, 362},
      {"mul_4d",
       {{{64, 1, 256, 256}}, {{1, 32, 256, 1}}},
       [](In in) { return in[0] * in[1]; },
       188},
      {"xor_channel_u8",
       {{{512, 64, 128, 128}, uint8, 0, 256}, {{64}, uint8, 0, 256}},
       [](In in) { return in[0] ^ in[1](Slice(), newaxis, newaxis); },
       367},
      {"shift_inner3_i32",
       {{{32 * kM, 3}, int32, 0, 1e6}, {{3}, int32, 0, 8}},
       [](In in) { return in[0] << in[1]; },
       273},
      {"add_transposed",
       {{{8 * kK, 8 * kK}}, {{8 * kK, 8 * kK}}},
       [](In in) { return in[0] + matrix_transpose(in[1]); },
       273},
      {"image_normalise", {{{256, 512, 512, 3}, uint8, 0, 256}, {{3}}}, image_normalise, 231},
      {"clamp_cast",
       {{{256 * kM}}},
       [](In in) { return astype(clip(in[0] * 300, 0, 255), uint8); },
       435},
      {"black_scholes",
       {{{64 * kM}, float32, 1, 2}, {{64 * kM}, float32, 1, 2}, {{64 * kM}, float32, 0.1, 1.1}},
       black_scholes,
       351},
      {"stencil", {{{8 * kK, 16 * kK}}}, stencil, 380},
      {"sum_all", {{{256 * kM}}}, [](In in) { return sum(in[0]); }, 350},
      {"sum_rows", {{{32 * kK, 8 * kK}}}, sum_along(1), 339},
      {"sum_columns", {{{32 * kK, 8 * kK}}}, sum_along(0), 353},
      {"sum_short_rows", {{{32 * kM, 5}}}, sum_along(1), 262},
      {"sum_tall_columns", {{{32 * kM, 5}}}, sum_along(0), 245},
      {"sum_middle", {{{512, 512, kK}}}, sum_along(1), 350},
      {"argmax_columns", {{{32 * kK, 8 * kK}}}, [](In in) { return argmax(in[0], 0); }, 370},
      {"var_channels",
       {{{256, 256, 56, 56}}},
       [](In in) {
         return var(in[0], {0, 2, 3});
       },
       284},
      {"softmax_f16", {{{64 * kK, 4 * kK}, float16}}, softmax, 379},
      {"layernorm", {{{32 * kK, 4 * kK}}, {{4 * kK}}}, layernorm, 360},
      {"kmeans_assign", {{{kM, 16}}, {{64, 16}}}, kmeans_assign, 250},
      {"nbody", {{{16 * kK, 3}}}, nbody, 700},
  };
  return kAll;
}

}  // namespace plait::benchmarks
