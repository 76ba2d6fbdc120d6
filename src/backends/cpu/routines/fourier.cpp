// Runs the passes of a Fourier transform through pocketfft, with a column in each SIMD lane.
//
// It calls pocketfft's plans, which take any vector type. Its array functions would settle the
// instruction set at compile time, and leave one long line to one lane of one thread.
#include "backends/cpu/routines/fourier.h"

// pocketfft's standard headers are among these, so that they are compiled for no special target.
#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <stdexcept>
#include <utility>
#include <vector>

#include "core/lru_cache.h"
#include "plan/fourier_passes.h"

// Unlike other loops, these leave out AVX-512: wider vectors would push columns out of the cache.
#define HWY_DISABLED_TARGETS (~(HWY_AVX2 | HWY_NEON | HWY_EMU128 | HWY_SCALAR))
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/routines/fourier.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();

namespace plait::cpu::HWY_NAMESPACE::library {

// Hides the C function from older versions of pocketfft. They ask for sizes that are no multiple of
// the alignment, which some allocators refuse.
inline void* aligned_alloc(std::size_t alignment, std::size_t bytes) {
  return std::aligned_alloc(alignment, (bytes + alignment - 1) / alignment * alignment);
}

}  // namespace plait::cpu::HWY_NAMESPACE::library

// A copy for each target, in a namespace that a user's own copy cannot collide with.
#define POCKETFFT_CACHE_SIZE 0
#define POCKETFFT_NO_MULTITHREADING
#undef POCKETFFT_HDRONLY_H
// NOLINTNEXTLINE(readability-identifier-naming): it renames the library's namespace
#define pocketfft plait::cpu::HWY_NAMESPACE::library
#include <pocketfft_hdronly.h>
#undef pocketfft

namespace plait::cpu::HWY_NAMESPACE {
namespace {

using library::detail::cmplx;
using plan::FourierPass;
using std::int64_t;
using Form = FourierPass::Form;

constexpr int64_t kVectorBytes = HWY_TARGET == HWY_AVX2 ? 32 : 16;
constexpr int64_t kMaxFine = 64;
// The rows of strided columns are too far apart for the hardware to fetch ahead.
constexpr int64_t kRowsAhead = 16;
constexpr std::size_t kMaxPlans = 32;

template <class Plan>
std::shared_ptr<const Plan> plan_of(int64_t length) {
  static auto* const kPlans = new LruCache<const Plan>(kMaxPlans);  // Outlives other statics.
  return kPlans->find_or_make({.low = static_cast<std::uint64_t>(length)},
                              [&] { return std::make_shared<const Plan>(length); });
}

// GCC drops the attribute in places unless the type comes from another template.
template <class T, int64_t kBytes>
struct VectorOf {
  using Type [[gnu::vector_size(kBytes)]] = T;
};

template <class T>
struct Lanes {
  static constexpr int64_t kCount = kVectorBytes / sizeof(T);
  static constexpr int64_t kPerPiece = 16 / sizeof(T);
  using Vector = typename VectorOf<T, kVectorBytes>::Type;
  using Piece = typename VectorOf<T, 16>::Type;
  using Offsets = std::array<int64_t, kCount>;
  static constexpr auto kEachLane = std::make_index_sequence<kCount>();

  static Vector load(const T* from) {
    Vector vector;
    std::memcpy(&vector, from, sizeof(Vector));
    return vector;
  }

  // From a vector's worth of complex numbers to their parts, and back. Both loops are vectorised.
  static void split(const T* HWY_RESTRICT from, cmplx<Vector>& parts) {
    T* HWY_RESTRICT to = reinterpret_cast<T*>(&parts);
#pragma GCC unroll 1
    for (int64_t lane = 0; lane < kCount; ++lane) {
      to[lane] = from[2 * lane];
      to[kCount + lane] = from[2 * lane + 1];
    }
  }
  // The conjugates of the numbers from `from` downwards.
  static void split_mirrored(const T* from, cmplx<Vector>& parts) {
    split(from - 2 * (kCount - 1), parts);
    parts = {reversed(parts.r, kEachLane), -reversed(parts.i, kEachLane)};
  }
  template <std::size_t... kLane>
  static Vector reversed(Vector vector, std::index_sequence<kLane...> /*lanes*/) {
    return Vector{vector[kCount - 1 - kLane]...};
  }
  static void join(const cmplx<Vector>& parts, T* HWY_RESTRICT to) {
    const T* HWY_RESTRICT from = reinterpret_cast<const T*>(&parts);
#pragma GCC unroll 1
    for (int64_t lane = 0; lane < kCount; ++lane) {
      to[2 * lane] = from[lane];
      to[2 * lane + 1] = from[kCount + lane];
    }
  }

  // Transposes a square of pieces, whose rows are at `from(i)` and `to(i)`.
  template <class From, class To>
  static void transpose(const From& from, const To& to) {
    Piece rows[kPerPiece];
#pragma GCC unroll 4
    for (int i = 0; i < kPerPiece; ++i) std::memcpy(&rows[i], from(i), sizeof(Piece));
#pragma GCC unroll 2
    for (int zipped = 1; zipped < kPerPiece; zipped *= 2) zip(rows);
#pragma GCC unroll 4
    for (int i = 0; i < kPerPiece; ++i) std::memcpy(to(i), &rows[i], sizeof(Piece));
  }

  // Interleaves each row of the first half with its like in the second.
  static void zip(Piece* rows) {
    Piece a = rows[0];
    Piece b = rows[kPerPiece / 2];
    if constexpr (kPerPiece == 2) {
      rows[0] = Piece{a[0], b[0]};
      rows[1] = Piece{a[1], b[1]};
    } else {
      Piece c = rows[1];
      Piece d = rows[3];
      rows[0] = Piece{a[0], b[0], a[1], b[1]};
      rows[1] = Piece{a[2], b[2], a[3], b[3]};
      rows[2] = Piece{c[0], d[0], c[1], d[1]};
      rows[3] = Piece{c[2], d[2], c[3], d[3]};
    }
  }

  // Copies `count` numbers from each offset into its lane of `vectors`; or back, unless `Data` is
  // const.
  template <class Data>
  static void exchange(Data* data, const Offsets& offsets, int64_t count, Vector* vectors) {
    int64_t i = 0;
    for (; i + kPerPiece <= count; i += kPerPiece) {
      for (int64_t lane = 0; lane < kCount; lane += kPerPiece) {
        auto outside = [&](int row) { return data + offsets[lane + row] + i; };
        auto inside = [&](int row) { return reinterpret_cast<T*>(vectors + i + row) + lane; };
        if constexpr (std::is_const_v<Data>) {
          transpose(outside, inside);
        } else {
          transpose(inside, outside);
        }
      }
    }
    for (; i < count; ++i) {
      for (int64_t lane = 0; lane < kCount; ++lane) {
        if constexpr (std::is_const_v<Data>) {
          vectors[i][lane] = data[offsets[lane] + i];
        } else {
          data[offsets[lane] + i] = vectors[i][lane];
        }
      }
    }
  }
};

// One run of a pass, on blocks of as many columns as there are lanes.
template <class T>
class PassRun {
 public:
  using Vector = typename Lanes<T>::Vector;
  using Point = cmplx<Vector>;
  static constexpr int64_t kLanes = Lanes<T>::kCount;

  PassRun(const FourierPass& pass, bool is_forward) : pass_(pass), is_forward_(is_forward) {
    if (pass.from.form != Form::complex && pass.from.stride == 1) {
      real_plan_ = plan_of<library::detail::pocketfft_r<T>>(pass.radix);
    } else {
      complex_plan_ = plan_of<library::detail::pocketfft_c<T>>(pass.radix);
    }
    if (pass.rest() > 1) roots_ = plan_of<Roots>(pass.radix * pass.rest());
  }

  // `room` holds `radix` points.
  void run(int64_t block, const T* from, T* to, Point* room) const {
    Columns source = locate(pass_.from, block);
    Columns target = locate(pass_.to, block);
    if (real_plan_) return run_real(from, source, to, target, reinterpret_cast<Vector*>(room));
    load(from, source, room);
    complex_plan_->exec(room, 1, is_forward_);
    if (roots_) twiddle(source, room);
    store(to, target, room);
  }

 private:
  using Offsets = typename Lanes<T>::Offsets;
  using Roots = library::detail::sincos_2pibyn<T>;

  struct Columns {
    Offsets start;  // Of each one, in real numbers.
    Offsets first;  // The place in its line of that element.
    bool are_adjacent;
  };

  // Lanes past the last column repeat it.
  Columns locate(const FourierPass::Side& side, int64_t block) const {
    int64_t column = block * kLanes;
    int64_t line = column / side.stride;
    int64_t first = column % side.stride;
    Columns columns;
    columns.are_adjacent = first + kLanes <= side.stride;
    for (int64_t lane = 0; lane < kLanes; ++lane) {
      columns.start[lane] = (line * pass_.pitch(side) + first) * (side.form == Form::real ? 1 : 2);
      columns.first[lane] = first;
      if (++column < pass_.columns && ++first == side.stride) {
        first = 0;
        ++line;
      }
    }
    return columns;
  }

  // pocketfft's spectra leave out the imaginary parts that are always zero.
  void run_real(const T* from, const Columns& source, T* to, const Columns& target,
                Vector* room) const {
    int64_t n = pass_.radix;
    int64_t spectrum = 2 * (n / 2 + 1);
    Lanes<T>::exchange(from, source.start, is_forward_ ? n : spectrum,
                       room + (is_forward_ ? 1 : 0));
    if (!is_forward_) room[1] = room[0];
    real_plan_->exec(room + 1, 1, is_forward_);
    if (is_forward_) {
      room[0] = room[1];
      room[1] = room[n + 1] = Vector{};
    }
    Lanes<T>::exchange(to, target.start, is_forward_ ? spectrum : n, room + (is_forward_ ? 0 : 1));
  }

  HWY_INLINE void prefetch(const T* data, const FourierPass::Side& side, const Columns& columns,
                           int64_t row) const {
    int64_t distance = row * side.stride;
    if (columns.first.back() + distance >= pass_.pitch(side) - side.stride) return;
    distance *= side.form == Form::real ? 1 : 2;
    __builtin_prefetch(data + columns.start[0] + distance);
    __builtin_prefetch(data + columns.start.back() + distance);
  }

  void load(const T* from, const Columns& columns, Point* points) const {
    int64_t rows = pass_.radix;
    int64_t stride = pass_.from.stride;
    Form form = pass_.from.form;
    if (stride == 1) return Lanes<T>::exchange(from, columns.start, 2 * rows, &points->r);
    int64_t length = rows * stride;
    int64_t pitch = pass_.pitch(pass_.from);
    const T* start = from + columns.start[0];
    for (int64_t row = 0; row < rows; ++row) {
      int64_t place = columns.first[0] + row * stride;
      prefetch(from, pass_.from, columns, row + kRowsAhead);
      if (columns.are_adjacent && form == Form::real) {
        points[row] = {Lanes<T>::load(start + row * stride), Vector{}};
      } else if (columns.are_adjacent && place + kLanes <= pitch) {
        Lanes<T>::split(start + 2 * row * stride, points[row]);
      } else if (columns.are_adjacent && place >= pitch) {
        Lanes<T>::split_mirrored(start + 2 * (length - place - columns.first[0]), points[row]);
      } else {
        for (int64_t lane = 0; lane < kLanes; ++lane) {
          cmplx<T> z = element(from + columns.start[lane], columns.first[lane], row * stride);
          points[row].r[lane] = z.r;
          points[row].i[lane] = z.i;
        }
      }
    }
  }

  // The element that is `distance` after the one at `start`, whose place in its line is `first`.
  cmplx<T> element(const T* start, int64_t first, int64_t distance) const {
    if (pass_.from.form == Form::real) return {start[distance], 0};
    int64_t mirror = pass_.radix * pass_.from.stride - 2 * first - distance;
    if (pass_.from.form == Form::half && mirror < distance) {
      return {start[2 * mirror], -start[2 * mirror + 1]};
    }
    return {start[2 * distance], start[2 * distance + 1]};
  }

  void store(T* to, const Columns& columns, Point* points) const {
    int64_t rows = pass_.radix;
    int64_t stride = pass_.to.stride;
    if (stride == 1) return Lanes<T>::exchange(to, columns.start, 2 * rows, &points->r);
    int64_t pitch = pass_.pitch(pass_.to);
    bool is_real = pass_.to.form == Form::real;
    for (int64_t row = 0; row < rows && row * stride < pitch; ++row) {
      const Point& point = points[row];
      prefetch(to, pass_.to, columns, row + kRowsAhead);
      T* base = to + row * stride * (is_real ? 1 : 2);
      if (!columns.are_adjacent || columns.first.back() + row * stride >= pitch) {
        for (int64_t lane = 0; lane < kLanes; ++lane) {
          if (columns.first[lane] + row * stride >= pitch) continue;
          base[columns.start[lane]] = point.r[lane];
          if (!is_real) base[columns.start[lane] + 1] = point.i[lane];
        }
      } else if (is_real) {
        std::memcpy(base + columns.start[0], &point.r, sizeof(Vector));
      } else {
        Lanes<T>::join(point, base + columns.start[0]);
      }
    }
  }

  // Each factor is the product of a coarse and a fine one, so few have to be looked up.
  void twiddle(const Columns& columns, Point* points) const {
    Offsets powers;
    for (int64_t lane = 0; lane < kLanes; ++lane) {
      powers[lane] = columns.first[lane] / pass_.to.stride;
    }
    auto look_up = [&](int64_t row, Point& factors) {
      factors = {Vector{}, Vector{}};
      for (int64_t lane = 0; lane < kLanes; ++lane) {
        cmplx<T> root = (*roots_)[row * powers[lane]];
        factors.r[lane] = root.r;
        factors.i[lane] = is_forward_ ? -root.i : root.i;
      }
    };
    Point fine[kMaxFine];
    auto count = std::min(kMaxFine, static_cast<int64_t>(std::sqrt(pass_.radix)));
    for (int64_t row = 0; row < count; ++row) look_up(row, fine[row]);
    Point coarse;
    for (int64_t first = 0; first < pass_.radix; first += count) {
      look_up(first, coarse);
      for (int64_t row = first; row < std::min(first + count, pass_.radix); ++row) {
        points[row] = points[row] * (coarse * fine[row - first]);
      }
    }
  }

  const FourierPass& pass_;
  bool is_forward_;
  // One of the two plans is there.
  std::shared_ptr<const library::detail::pocketfft_c<T>> complex_plan_;
  std::shared_ptr<const library::detail::pocketfft_r<T>> real_plan_;
  std::shared_ptr<const Roots> roots_;  // Null if the pass is the last of its axis.
};

template <class T>
void run_pass(const FourierPass& pass, bool is_forward, const void* from, void* to,
              const std::vector<void*>& rooms, const Job& job) {
  using Run = PassRun<T>;
  Run run(pass, is_forward);
  job.share(ceil_div(pass.columns, Run::kLanes), [&](int64_t block, int worker) {
    run.run(block, static_cast<const T*>(from), static_cast<T*>(to),
            static_cast<typename Run::Point*>(rooms[worker]));
  });
}

void run_fourier_pass(DType dtype, const FourierPass& pass, bool is_forward, const void* from,
                      void* to, const std::vector<void*>& rooms, const Job& job) {
  (dtype == float32 ? run_pass<float> : run_pass<double>)(pass, is_forward, from, to, rooms, job);
}

}  // namespace
}  // namespace plait::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plait::cpu {

HWY_EXPORT(run_fourier_pass);

namespace {

constexpr std::int64_t kWidestVector = 32;
// Up to this length, a block of columns and pocketfft's copy of it fit a second-level cache.
constexpr std::int64_t kMaxRadix = 4096;
// From this length on, lines that are too few to fill the lanes are split into columns.
constexpr std::int64_t kLeastToSplit = 256;
constexpr std::int64_t kFewLines = 3;
// For each point of each halving of the length.
constexpr double kCyclesPerLevel = 0.6;

std::int64_t radix_limit(std::int64_t length, std::int64_t lines, std::int64_t /*stride*/) {
  return std::min(lines <= kFewLines && length >= kLeastToSplit ? length - 1 : length, kMaxRadix);
}

class FourierAlgorithm final : public Algorithm {
 public:
  FourierAlgorithm(const plan::Step& step, const graph::Fourier& fourier)
      : schedule_(fourier, radix_limit),
        is_forward_(!fourier.is_backward()),
        input_(step.primitive->tables[0]),
        result_(step.primitive->results[0]),
        dtype_(step.buffers[result_].dtype) {}

  void run(Job& job) const override {
    std::vector<void*> places = {job.arguments().buffers[input_]->block(),
                                 job.arguments().buffers[result_]->block()};
    for (std::int64_t numbers : schedule_.scratch) {
      places.push_back(job.allocate(numbers * static_cast<std::int64_t>(itemsize(dtype_))));
    }
    std::int64_t radix = 0;
    for (const plan::FourierPass& pass : schedule_.passes) radix = std::max(radix, pass.radix);
    std::vector<void*> rooms(job.threads());
    for (void*& room : rooms) room = job.allocate(radix * 2 * kWidestVector);
    for (const plan::FourierPass& pass : schedule_.passes) {
      HWY_DYNAMIC_DISPATCH(run_fourier_pass)
      (dtype_, pass, is_forward_, places[pass.from.place], places[pass.to.place], rooms, job);
    }
  }

  double cycles() const override {
    double total = 0;
    for (const plan::FourierPass& pass : schedule_.passes) {
      total += kCyclesPerLevel * static_cast<double>(pass.columns * pass.radix) *
               (1 + std::log2(pass.radix));
    }
    return total;
  }

  std::string describe() const override { return "Strategy: " + schedule_.describe() + '\n'; }

 private:
  plan::FourierSchedule schedule_;
  bool is_forward_;
  int input_;
  int result_;
  DType dtype_;
};

}  // namespace

std::unique_ptr<Algorithm> fourier_algorithm(const plan::Step& step,
                                             const graph::Fourier& fourier) {
  return std::make_unique<FourierAlgorithm>(step, fourier);
}

}  // namespace plait::cpu
#endif
