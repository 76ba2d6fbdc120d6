// Runs one kernel of formulas and conversions on awkward values, and repeats them on the host.
#include "backends/webgpu/probe.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <concepts>
#include <cstring>
#include <limits>

#include "backends/webgpu/wgsl.h"
#include "core/fail.h"
#include "ir/builder.h"

namespace plait::webgpu {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
// No formula makes a subnormal of these.
constexpr std::array kOperands = {0.0F, -0.0F, 1.1F, -0.3F, 3e13F, -1e-9F, kInfinity, kNan};
constexpr std::uint32_t kRows = kOperands.size() * kOperands.size() * kOperands.size();
constexpr std::uint32_t kGroupSize = 64;
constexpr std::uint32_t kGroups = kRows / kGroupSize;

// The host's spellings of the kernel language.
template <std::floating_point T>
T select(bool condition, T if_true, T if_false) {
  return condition ? if_true : if_false;
}
bool is_nan(std::floating_point auto x) { return std::isnan(x); }

// A compiler that took an fma apart, joined two, or took results to be finite, would change some.
template <class T>
std::array<T, 10> formulas(T a, T b, T c) {
  using std::abs;
  using std::fma;
  T product = a * b;
  return {fma(a, b, -product),
          product + c,
          (a + b) - b,
          (a + b) + (c + a),
          product + a * c,
          product - a * b,
          (a * 3.0F) * 7.0F,
          select(is_nan(product), c, -c),
          select(abs(a + b) < kInfinity, c, -c),
          select(product <= a + b, c, -c)};
}

// A row's results are its formulas in float32, the same in the widest dtype, and two conversions.
constexpr std::uint32_t kFormulas = std::tuple_size_v<decltype(formulas(0.0F, 0.0F, 0.0F))>;
constexpr std::uint32_t kResults = 2 * kFormulas + 2;
using Results = std::array<float, kResults>;

struct Row {
  std::array<float, 3> operands;
  std::uint32_t half;
  float near_tie;  // Between `half` and the next float16.
};
constexpr std::uint32_t kRowWords = sizeof(Row) / sizeof(float);

// Each sign and exponent of float16 gets its least and greatest fractions, and so subnormals,
// infinities and NaN are among them.
Row make_row(std::uint32_t i) {
  constexpr std::array<std::uint32_t, 4> kFractions = {0, 1, 0x3fe, 0x3ff};
  constexpr std::size_t kCount = kOperands.size();
  std::uint32_t half = (i / 8) << 10 | kFractions[i % 4];
  double value = real_from_bits(float16, half);
  double next = std::clamp(real_from_bits(float16, (half + 1) & 0xffff), -0x1p16, 0x1p16);
  auto tie = static_cast<float>(std::isfinite(value) ? (value + next) / 2 : value);
  float nudged = std::nextafter(tie, i % 2 == 0 ? 2 * tie : 0);
  return {{kOperands[i % kCount], kOperands[i / kCount % kCount], kOperands[i / kCount / kCount]},
          half,
          i % 8 < 4 ? tie : nudged};
}

ir::Program probe_kernel(DType widest) {
  ir::Builder builder("probe", kGroupSize);
  ir::StorageId rows = builder.declare({ir::Space::input});
  ir::StorageId results = builder.declare({ir::Space::output});
  ir::Value row = builder.group_id() * kGroupSize + builder.local_id();
  auto word = [&](int i, DType dtype) { return builder.load(rows, dtype, row * kRowWords + i); };
  int stored = 0;
  auto store = [&](ir::Value result) {
    builder.store(results, row * kResults + stored++, cast(result, float32));
  };
  for (DType dtype : {float32, widest}) {
    // A third fills the digits of float64.
    auto operand = [&](int i) { return cast(word(i, float32), dtype) * (1.0 / 3); };
    for (ir::Value result : formulas(operand(0), operand(1), operand(2))) store(result);
  }
  store(bitcast(cast(word(3, uint32), uint16), float16));
  store(cast(word(4, float32), float16));
  return builder.finish();
}

template <class T>
float* append_formulas(const Row& row, float* to) {
  auto operand = [&](int i) { return static_cast<T>(row.operands[i]) * static_cast<T>(1.0 / 3); };
  for (T result : formulas(operand(0), operand(1), operand(2))) *to++ = static_cast<float>(result);
  return to;
}

Results on_host(const Row& row, DType widest) {
  Results results{};
  float* to = append_formulas<float>(row, results.data());
  to = widest == float64 ? append_formulas<double>(row, to) : append_formulas<float>(row, to);
  to[0] = static_cast<float>(real_from_bits(float16, row.half));
  to[1] = static_cast<float>(real_from_bits(float16, bits_from_real(float16, row.near_tie)));
  return results;
}

// It leaves the pool alone, so that the probe shows in no statistics.
std::vector<Results> run(Device& device, const Shader& shader, const std::vector<Row>& rows) {
  constexpr std::array<std::uint32_t, 4> kLaunch = {kGroups};
  constexpr std::size_t kBytes = kRows * sizeof(Results);
  auto create = [&](Usage usage, std::size_t bytes) {
    std::unique_ptr<GpuBuffer> buffer = device.create_buffer(usage, bytes);
    if (!buffer) fail<MemoryError>("{} is out of memory", device.facts().description);
    return buffer;
  };
  auto launch = create(Usage::uniform, sizeof kLaunch);
  auto input = create(Usage::storage, kRows * sizeof(Row));
  auto output = create(Usage::storage, kBytes);
  auto readable = create(Usage::download, kBytes);
  auto pipeline = device.create_pipeline("probe", shader.source, shader.writable);
  auto group = device.create_bind_group(*pipeline, *launch, sizeof kLaunch,
                                        std::array{input.get(), output.get()});
  device.write(*launch, 0, kLaunch.data(), sizeof kLaunch);
  device.write(*input, 0, rows.data(), kRows * sizeof(Row));
  device.dispatch(*pipeline, *group, 0, kGroups, 1);
  device.copy(*output, 0, *readable, 0, kBytes);
  device.wait(device.submit());
  std::vector<Results> results(kRows);
  std::memcpy(results.data(), device.map(*readable, kBytes), kBytes);
  device.unmap(*readable);
  return results;
}

bool same(float a, float b) {
  return std::bit_cast<std::uint32_t>(a) == std::bit_cast<std::uint32_t>(b) ||
         (std::isnan(a) && std::isnan(b));
}

}  // namespace

ir::Target probe_floats(Device& device) {
  ir::Target target = device.facts().target;
  target.has_exact_fma = target.converts_float16 = true;
  DType widest = target.has_64_bit_types ? float64 : float32;
  std::vector<Row> rows(kRows);
  for (std::uint32_t i = 0; i < kRows; ++i) rows[i] = make_row(i);
  Shader shader = emit_wgsl(ir::lower(probe_kernel(widest), target), false);
  std::vector<Results> results = run(device, shader, rows);
  for (std::uint32_t i = 0; i < kRows; ++i) {
    Results expected = on_host(rows[i], widest);
    for (std::uint32_t k = 0; k < kResults; ++k) {
      bool& verdict = k < 2 * kFormulas ? target.has_exact_fma : target.converts_float16;
      verdict = verdict && same(results[i][k], expected[k]);
    }
  }
  return target;
}

}  // namespace plait::webgpu
