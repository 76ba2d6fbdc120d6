// A kernel for each pass of a Fourier transform. A workgroup takes a tile of columns through a few
// stages in shared memory, and in each stage a thread does butterflies in registers.
//
// The exponent is always positive. A forward transform swaps the real and imaginary parts on the
// way in and out, so both directions share their kernels.
#include "kernels/fourier.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "ir/maths/unit_root.h"
#include "kernels/kernel_writer.h"
#include "kernels/tiling.h"
#include "plan/fourier_passes.h"

namespace plait::kernels {
namespace {

using ir::Value;
using ir::maths::Complex;
using plan::FourierPass;
using Form = FourierPass::Form;
using Points = std::vector<Complex>;

// The most points of a butterfly, unless their number is prime.
constexpr std::int64_t kMaxButterfly = 16;
// Several workgroups with the usual tile fit on a multiprocessor. A larger tile can save a pass.
constexpr std::int64_t kUsualTileBytes = 16 << 10;
constexpr std::int64_t kMaxTileBytes = 32 << 10;
// The banks of shared memory hold 2^4 points of float32.
constexpr int kBankBits = 4;

Complex operator+(Complex a, Complex b) { return {a.real + b.real, a.imag + b.imag}; }
Complex operator-(Complex a, Complex b) { return {a.real - b.real, a.imag - b.imag}; }
Complex operator*(Complex a, Complex b) {
  return {fma(a.real, b.real, -(a.imag * b.imag)), fma(a.real, b.imag, a.imag * b.real)};
}

// exp(2 pi i power / order), to the last place of a double.
std::pair<double, double> constant_root(std::size_t power, std::size_t order) {
  long double angle = 2 * std::numbers::pi_v<long double> * (power % order) / order;
  return {static_cast<double>(std::cos(angle)), static_cast<double>(std::sin(angle))};
}

Complex rotated(Complex z, std::size_t power, std::size_t order) {
  if (power == 0) return z;
  if (4 * power == order) return {-z.imag, z.real};
  auto [c, s] = constant_root(power, order);
  return {fma(z.real, c, z.imag * -s), fma(z.real, s, z.imag * c)};
}

// Terms k and n - k share their products, as do points j and n - j.
Points odd_butterfly(const Points& x) {
  std::size_t n = x.size();
  Points terms(n, x[0]);
  for (std::size_t k = 1; 2 * k < n; ++k) {
    terms[0] = terms[0] + (x[k] + x[n - k]);
    Complex even = x[0];
    Complex odd;
    for (std::size_t j = 1; 2 * j < n; ++j) {
      auto [c, s] = constant_root(j * k, n);
      Complex sum = x[j] + x[n - j];
      Complex gap = x[j] - x[n - j];
      even = {fma(sum.real, c, even.real), fma(sum.imag, c, even.imag)};
      odd = j == 1 ? Complex{gap.imag * -s, gap.real * s}
                   : Complex{fma(gap.imag, -s, odd.real), fma(gap.real, s, odd.imag)};
    }
    terms[k] = even + odd;
    terms[n - k] = even - odd;
  }
  return terms;
}

// The transform of a few points, by Cooley and Tukey's recursion.
Points butterfly(const Points& x) {
  std::size_t n = x.size();
  if (n == 2) return {x[0] + x[1], x[0] - x[1]};
  std::size_t factor = 2;
  while (n % factor != 0) ++factor;
  if (factor > graph::Fourier::kLargestPrimeInKernels) {
    throw std::logic_error("no butterfly of " + std::to_string(factor) + " points");
  }
  if (factor == n) return odd_butterfly(x);
  std::size_t rest = n / factor;
  std::vector<Points> parts(factor);
  for (std::size_t j = 0; j < n; ++j) parts[j % factor].push_back(x[j]);
  for (Points& part : parts) part = butterfly(part);
  Points terms(n);
  for (std::size_t k = 0; k < rest; ++k) {
    Points across;
    for (std::size_t j = 0; j < factor; ++j) across.push_back(rotated(parts[j][k], j * k, n));
    across = butterfly(across);
    for (std::size_t j = 0; j < factor; ++j) terms[k + j * rest] = across[j];
  }
  return terms;
}

// Multiplies point q by root(first + q * step). Only the roots for the bits of q are computed, and
// the others are their products. `first` may be missing.
template <class Root>
void twiddle(Points& points, Value first, Value step, const Root& root) {
  Points factors(points.size());
  if (first.exists()) {
    factors[0] = root(first);
    points[0] = points[0] * factors[0];
  }
  for (std::size_t q = 1; q < points.size(); ++q) {
    std::size_t bit = std::bit_floor(q);
    factors[q] = root(step * bit);
    if (factors[q - bit].real.exists()) factors[q] = factors[q] * factors[q - bit];
    points[q] = points[q] * factors[q];
  }
}

// Within the tile, stages decimate in frequency and in place, which takes one barrier each. That
// leaves the terms with their digits reversed, and the last stage picks them out in order.
class PassKernel {
 public:
  PassKernel(const FourierPass& pass, bool is_backward, const plan::Step& step,
             const Capabilities& capabilities)
      : pass_(pass),
        dtype_(step.buffers[0].dtype),
        stages_(plan::balanced_factors(pass.radix, kMaxButterfly)),
        columns_(tile_columns()),
        threads_(std::min<std::int64_t>(
            kGroupSize, round_up(columns_ * pass.radix / stages_[0], ir::kSubgroupSize))),
        writer_("fft_" + std::to_string(pass.radix), step, capabilities,
                static_cast<int>(threads_)),
        swaps_(writer_.argument(uint32, {is_backward ? 0U : 1U}) != 0) {}

  Launch record(int from_slot, int to_slot) {
    ir::Builder& builder = writer_.builder;
    from_ = writer_.input(from_slot);
    to_ = writer_.buffer(to_slot);
    if (stages_.size() > 1) {
      auto length = static_cast<std::uint32_t>(round_up(columns_ * pass_.radix, 1 << kBankBits));
      tile_ = builder.declare({ir::Space::shared, dtype_, 2 * length});
    }
    Value column_count = writer_.uniform(pass_.columns);
    for (std::size_t stage = 0; stage < stages_.size(); ++stage) {
      if (stage > 0) builder.barrier();
      std::int64_t per_column = pass_.radix / stages_[stage];
      // Neighbouring threads take neighbours in the buffer that they read or write.
      bool is_across = (stage == 0 ? pass_.from : pass_.to).stride > 1;
      for_each_below(columns_ * per_column, [&](Value number) {
        Value slot = is_across ? number % columns_ : number / per_column;
        Value column = writer_.group() * columns_ + index(slot);
        builder.if_(column < column_count, [&] {
          run_butterfly(stage, column, slot, is_across ? number / columns_ : number % per_column);
        });
      });
    }
    return writer_.finish(ceil_div(pass_.columns, columns_));
  }

 private:
  struct Column {
    Value line;   // Where its line starts.
    Value first;  // The place in the line of its first element.
    Value stride;
  };

  std::int64_t tile_columns() const {
    if (stages_.size() == 1) return kGroupSize;
    auto point_bytes = static_cast<std::int64_t>(2 * itemsize(dtype_));
    // A strided pass takes enough columns to use whole sectors.
    std::int64_t least = pass_.from.stride > 1 ? kSectorBytes / point_bytes : 1;
    return std::max<std::int64_t>(
        least,
        std::bit_floor(static_cast<std::uint64_t>(kUsualTileBytes / point_bytes / pass_.radix)));
  }

  Value index(Value x) { return cast(x, writer_.index_dtype()); }

  void for_each_below(std::int64_t count, const std::function<void(Value)>& body) {
    ir::Builder& builder = writer_.builder;
    Value thread = builder.local_id();
    if (count > threads_) return builder.for_(thread, count, threads_, body);
    builder.if_(thread < count, [&] { body(thread); });
  }

  // Butterfly `j` of a column, which is in `slot` of the tile.
  void run_butterfly(std::size_t stage, Value column, Value slot, Value j) {
    std::int64_t radix = stages_[stage];
    std::int64_t block = pass_.radix;  // The length of the transforms that are left.
    for (std::size_t earlier = 0; earlier < stage; ++earlier) block /= stages_[earlier];
    std::int64_t span = block / radix;
    Value start = slot * pass_.radix + (span == 1 ? reversed(j) : j / span * block + j % span);

    Points points;
    Column source = stage == 0 ? locate(pass_.from, column) : Column{};
    for (std::int64_t q = 0; q < radix; ++q) {
      points.push_back(stage == 0 ? load(source, j + q * span) : load_shared(start + q * span));
    }
    points = butterfly(points);
    if (span == 1) return finish_column(points, column, j);

    ir::Builder& builder = writer_.builder;
    twiddle(points, {}, j % span, [&](Value power) {
      return ir::maths::unit_root(power, builder.integer(uint32, block),
                                  builder.real(dtype_, ir::maths::unit_root_step(block)));
    });
    for (std::int64_t q = 0; q < radix; ++q) store_shared(start + q * span, points[q]);
  }

  // Where the points of the butterfly that gives term `j` start.
  Value reversed(Value j) {
    Value place = writer_.builder.integer(uint32, 0);
    std::int64_t span = pass_.radix;
    for (std::size_t stage = 0; stage + 1 < stages_.size(); ++stage) {
      span /= stages_[stage];
      place = place + j % stages_[stage] * span;
      j = j / stages_[stage];
    }
    return place;
  }

  void finish_column(Points& points, Value column, Value j) {
    std::int64_t spacing = pass_.radix / stages_.back();
    if (pass_.rest() > 1) {
      std::int64_t length = pass_.radix * pass_.rest();
      Value m = locate(pass_.from, column).first;
      if (pass_.to.stride > 1) m = Divisor(writer_, pass_.to.stride).divide(m).first;
      Value order = writer_.uniform(length);
      Value step =
          writer_.argument(dtype_, {bits_from_real(dtype_, ir::maths::unit_root_step(length))});
      twiddle(points, m * index(j), m * spacing,
              [&](Value power) { return ir::maths::unit_root(power, order, step); });
    }
    Column target = locate(pass_.to, column);
    for (std::size_t q = 0; q < points.size(); ++q) store(target, j + q * spacing, points[q]);
  }

  Column locate(const FourierPass::Side& side, Value column) {
    if (side.stride == 1) {
      return {column * pass_.pitch(side), writer_.literal(0), writer_.literal(1)};
    }
    auto [line, first] = Divisor(writer_, side.stride).divide(column);
    return {line * writer_.uniform(pass_.pitch(side)), first, writer_.uniform(side.stride)};
  }

  Complex oriented(Complex z) const {
    return {select(swaps_, z.imag, z.real), select(swaps_, z.real, z.imag)};
  }

  Complex load(const Column& column, Value row) {
    ir::Builder& builder = writer_.builder;
    Value place = column.first + index(row) * column.stride;
    if (pass_.from.form == Form::real) {
      return oriented({builder.load(from_, dtype_, column.line + place), builder.real(dtype_, 0)});
    }
    Value stored = place;
    if (pass_.from.form == Form::half) stored = minimum(place, column.stride * pass_.radix - place);
    ir::Values pair = builder.load(from_, dtype_, (column.line + stored) * 2, 2);
    if (pass_.from.form == Form::half) pair[1] = select(stored == place, pair[1], -pair[1]);
    return oriented({pair[0], pair[1]});
  }

  void store(const Column& column, Value row, Complex term) {
    ir::Builder& builder = writer_.builder;
    Complex z = oriented(term);
    Value place = column.first + index(row) * column.stride;
    if (pass_.to.form == Form::real) return builder.store(to_, column.line + place, z.real);
    auto write = [&] { builder.store(to_, (column.line + place) * 2, ir::Values{z.real, z.imag}); };
    if (pass_.to.form == Form::complex) return write();
    builder.if_(place <= column.stride * pass_.radix / 2, write);
  }

  // Shuffles each row of banks by a hash of its number, which spreads any stride over the banks
  // and, unlike padding, takes no room.
  static Value banked(Value place) {
    constexpr std::uint32_t kGoldenRatio = 0x9E3779B9;
    return place ^ (((place >> kBankBits) * kGoldenRatio) >> (32 - kBankBits));
  }

  Complex load_shared(Value place) {
    ir::Values pair = writer_.builder.load(tile_, dtype_, banked(place) * 2, 2);
    return {pair[0], pair[1]};
  }

  void store_shared(Value place, Complex z) {
    writer_.builder.store(tile_, banked(place) * 2, ir::Values{z.real, z.imag});
  }

  const FourierPass& pass_;
  DType dtype_;
  std::vector<std::int64_t> stages_;  // The points of each one's butterflies.
  std::int64_t columns_;              // Of a tile.
  std::int64_t threads_;
  KernelWriter writer_;
  Value swaps_;
  ir::StorageId from_{};
  ir::StorageId to_{};
  ir::StorageId tile_{};
};

}  // namespace

Recipe fourier_recipe(const graph::Fourier& fourier, const plan::Step& step,
                      const Capabilities& capabilities) {
  auto number_bytes = static_cast<std::int64_t>(itemsize(step.buffers[0].dtype));
  std::int64_t tile_bytes = std::min<std::int64_t>(capabilities.shared_bytes, kMaxTileBytes);
  plan::FourierSchedule schedule(fourier, [&](auto length, auto /*lines*/, auto stride) {
    bool fits = stride == 1 && length * 2 * number_bytes <= tile_bytes;
    return fits ? length : tile_bytes / kSectorBytes;
  });

  Recipe recipe{.strategy = schedule.describe()};
  std::vector<int> slots = {step.primitive->tables[0], step.primitive->results[0]};
  for (std::int64_t numbers : schedule.scratch) {
    slots.push_back(recipe.add_scratch(step, numbers * number_bytes));
  }
  for (const FourierPass& pass : schedule.passes) {
    recipe.launches.push_back(PassKernel(pass, fourier.is_backward(), step, capabilities)
                                  .record(slots[pass.from.place], slots[pass.to.place]));
  }
  return recipe;
}

}  // namespace plait::kernels
