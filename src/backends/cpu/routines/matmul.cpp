// Cuts matrix products into tiles, and gives each to OpenBLAS or to an integer loop.
//
// OpenBLAS runs on one thread for each tile, and only the shapes and the machine decide the tiles.
// So results have the same bits at any thread count, a product can be interrupted, and no extent
// passes 32 bits.
#include "backends/cpu/routines/matmul.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <optional>
#include <type_traits>
#include <utility>

#include "backends/cpu/loops/loops.h"
#include "backends/cpu/routines/matmul_loops.h"
#include "backends/cpu/routines/openblas.h"

namespace plait::cpu {
namespace {

using graph::Matmul;
using std::int64_t;

// The most rows, columns and terms of one multiplication. BLAS does its own blocking for the cache,
// and copies both operands in each call, which costs less the larger they are.
constexpr int64_t kMaxFloatSide = 1024;
constexpr int64_t kMaxIntegerSide = 256;
// Tiles shrink to `kMinSide`, and then sums are split into parts, until the machine's processors
// get equal shares or there are so many tasks.
constexpr int64_t kEnoughTasks = 16;
constexpr int64_t kMinSide = 128;
constexpr int64_t kMinPartDepth = 2048;

constexpr double kFloatTermsPerCycle = 16;
constexpr double kIntegerTermsPerCycle = 4;
constexpr double kReadsPerCycle = 2;
constexpr double kCyclesPerCall = 300;

// All the machine's count, and not only those that this process may use: tiles can change the bits
// of a result, but so do the kernels that OpenBLAS picks for each machine.
bool fills_machine(int64_t tasks) {
  static const int64_t kProcessors = sysconf(_SC_NPROCESSORS_CONF);
  return tasks >= kEnoughTasks || (kProcessors > 0 && tasks % kProcessors == 0);
}

constexpr int kRowMajor = 101;
int form_of(bool transposed) { return transposed ? 112 : 111; }
int narrow(int64_t n) { return static_cast<int>(n); }

// `y = matrix @ x`, or `y += matrix @ x`. The pitches of the vectors are their strides.
template <class T>
void blas_apply(int64_t rows, int64_t depth, const Patch& matrix, const Patch& x, const Patch& y,
                bool adds) {
  using Gemv = void(int, int, int, int, T, const void*, int, const void*, int, T, void*, int);
  static Gemv* const kGemv =
      openblas_function<Gemv>(std::is_same_v<T, float> ? "cblas_sgemv" : "cblas_dgemv");
  if (matrix.transposed) std::swap(rows, depth);
  kGemv(kRowMajor, form_of(matrix.transposed), narrow(rows), narrow(depth), 1, matrix.data,
        narrow(matrix.pitch), x.data, narrow(x.pitch), adds ? 1 : 0, y.data, narrow(y.pitch));
}

template <class T>
void blas_multiply(const PatchProduct& product) {
  using Gemm =
      void(int, int, int, int, int, int, T, const void*, int, const void*, int, T, void*, int);
  static Gemm* const kGemm =
      openblas_function<Gemm>(std::is_same_v<T, float> ? "cblas_sgemm" : "cblas_dgemm");
  const auto& [rows, columns, depth, a, b, c, adds] = product;
  if (columns == 1)
    return blas_apply<T>(rows, depth, a, {b.data, b.transposed ? 1 : b.pitch}, c, adds);
  if (rows == 1) {
    return blas_apply<T>(columns, depth, {b.data, b.pitch, !b.transposed},
                         {a.data, a.transposed ? a.pitch : 1}, {c.data, 1}, adds);
  }
  kGemm(kRowMajor, form_of(a.transposed), form_of(b.transposed), narrow(rows), narrow(columns),
        narrow(depth), 1, a.data, narrow(a.pitch), b.data, narrow(b.pitch), adds ? 1 : 0, c.data,
        narrow(c.pitch));
}

// An odd number of blocks, so that the lines of a patch fall in different sets of the cache.
int64_t pitch_for(int64_t count) { return round_up(count, kBlock) | kBlock; }

// An axis, cut into about equal stretches.
struct Cuts {
  Cuts(int64_t whole, int64_t pieces)
      : extent(whole), step(std::min(round_up(ceil_div(whole, pieces), kBlock), whole)) {}
  int64_t count() const { return ceil_div(extent, step); }
  int64_t length_at(int64_t first) const { return std::min(step, extent - first); }

  int64_t extent;
  int64_t step;
};

class TiledProduct final : public Algorithm {
 public:
  TiledProduct(const plan::Step& step, const Matmul& matmul)
      : matmul_(matmul),
        inputs_(step.primitive->tables),
        output_(step.primitive->results[0]),
        dtype_(step.buffers[output_].dtype),
        working_(Matmul::accumulator(dtype_)),
        max_side_(is_floating(dtype_) ? kMaxFloatSide : kMaxIntegerSide),
        rows_(matmul.a.extent, ceil_div(matmul.a.extent, max_side_)),
        columns_(matmul.b.extent, ceil_div(matmul.b.extent, max_side_)),
        parts_(matmul.depth, 1),
        loops_(matmul_loops(working_)) {
    if (working_ == float32) loops_.multiply = blas_multiply<float>;
    if (working_ == float64) loops_.multiply = blas_multiply<double>;
    // A matrix that meets a vector is read once, and best along whole lines.
    bool streams = std::min(rows_.extent, columns_.extent) == 1;
    bool splits_sums = streams && (rows_.extent == 1 ? matmul.b : matmul.a).inner != 1;
    while (!splits_sums && !fills_machine(tiles())) {
      Cuts& longer = rows_.step >= columns_.step ? rows_ : columns_;
      if (longer.step < 2 * kMinSide) break;
      longer = {longer.extent, 2 * longer.count()};
    }
    if (fills_machine(tiles())) return;
    int64_t parts =
        std::min(kEnoughTasks / tiles(), matmul.depth / (splits_sums ? kMinSide : kMinPartDepth));
    parts_ = {matmul.depth, std::max<int64_t>(parts, 1)};
  }

  double cycles() const override {
    double per_term = static_cast<double>(rows_.step * columns_.step) /
                          (is_floating(dtype_) ? kFloatTermsPerCycle : kIntegerTermsPerCycle) +
                      static_cast<double>(rows_.step + columns_.step) / kReadsPerCycle;
    return static_cast<double>(tiles()) *
           (kCyclesPerCall + per_term * static_cast<double>(matmul_.depth));
  }

  std::string describe() const override {
    return fmt::format("{} on {} tiles of {} x {}, with each sum in {} part{}\n",
                       is_floating(dtype_) ? "OpenBLAS" : "integer loops", tiles(), rows_.step,
                       columns_.step, parts_.count(), parts_.count() == 1 ? "" : "s");
  }

  void run(Job& job) const override {
    std::optional<OpenBlasThreads> one_each;
    if (is_floating(dtype_)) one_each.emplace(1);
    job.limit_threads(kMaxOpenBlasCallers);
    int64_t parts = parts_.count();
    std::vector<Worker> workers = job.workers<Worker>(tiles() * parts, *this);
    if (parts == 1) {
      return job.share(tiles(),
                       [&](int64_t index, int worker) { workers[worker].whole_tile(tile(index)); });
    }
    std::byte* partials = job.allocate(tiles() * parts * tile_bytes());
    auto partial = [&](int64_t task) {
      return Patch{partials + task * tile_bytes(), pitch_for(columns_.step)};
    };
    job.share(tiles() * parts, [&](int64_t task, int worker) {
      workers[worker].sum(tile(task / parts), task % parts, partial(task));
    });
    MapLoop add = arithmetic_loop(ir::Op::add, working_);
    std::size_t block = kBlock * itemsize(working_);
    job.share(tiles(), [&](int64_t index, int worker) {
      Patch total = partial(index * parts);
      for (int64_t part = 1; part < parts; ++part) {
        add(total.data, {{total.data, partial(index * parts + part).data}, {block, block}},
            tile_bytes() / static_cast<int64_t>(block));
      }
      workers[worker].finish(tile(index), total);
    });
  }

 private:
  struct Tile {
    int64_t matrix;
    int64_t row;
    int64_t column;
    int64_t rows;
    int64_t columns;
  };

  // One thread's room for the patches that BLAS cannot take where they are.
  class Worker {
   public:
    Worker(Job& job, const TiledProduct& product)
        : product_(product),
          matmul_(product.matmul_),
          buffers_(job.arguments().buffers),
          size_(static_cast<int64_t>(itemsize(product.dtype_))),
          working_size_(static_cast<int64_t>(itemsize(product.working_))),
          suits_blas_(is_floating(product.dtype_) && size_ == working_size_),
          writes_directly_(suits_blas_ && matmul_.b.extent <= INT32_MAX) {
      int64_t depth = std::min(product.parts_.step, product.max_side_);
      int64_t a_count = product.rows_.step * pitch_for(depth);
      int64_t b_count = depth * pitch_for(product.columns_.step);
      if (!lines_of(matmul_.a)) a_room_ = job.allocate(a_count * working_size_);
      if (!lines_of(matmul_.b)) b_room_ = job.allocate(b_count * working_size_);
      if (!writes_directly_) sums_room_ = job.allocate(product.tile_bytes());
      if (matmul_.epilogue.adds_bias) {
        bias_room_ = job.allocate(pitch_for(product.columns_.step) * working_size_);
      }
      if (size_ != working_size_) {
        narrow_room_ = job.allocate(std::max({a_count, b_count, product.tile_area()}) * size_);
      }
    }

    void whole_tile(const Tile& tile) const {
      Patch sums =
          writes_directly_ ? result_of(tile) : Patch{sums_room_, pitch_for(product_.columns_.step)};
      sum(tile, 0, sums);
      finish(tile, sums);
    }

    void sum(const Tile& tile, int64_t part, const Patch& sums) const {
      const Matmul::Factor& a = matmul_.a;
      const Matmul::Factor& b = matmul_.b;
      int64_t first = part * product_.parts_.step;
      int64_t length = product_.parts_.length_at(first);
      Cuts terms(length, ceil_div(length, product_.max_side_));
      for (int64_t done = 0; done < length; done += terms.step) {
        if (done > 0) ThreadPool::checkpoint();
        int64_t depth = terms.length_at(done);
        std::byte* left = element(0, a, tile.matrix, tile.row, first + done);
        std::byte* right = element(1, b, tile.matrix, tile.column, first + done);
        std::optional<Matmul::Lines> a_lines = lines_of(a);
        std::optional<Matmul::Lines> b_lines = lines_of(b);
        Patch a_patch = a_lines ? Patch{left, a_lines->pitch, !a_lines->run_along_inner}
                                : packed(a_room_, left, tile.rows, a.outer, depth, a.inner);
        Patch b_patch = b_lines ? Patch{right, b_lines->pitch, b_lines->run_along_inner}
                                : packed(b_room_, right, depth, b.inner, tile.columns, b.outer);
        product_.loops_.multiply(
            {tile.rows, tile.columns, depth, a_patch, b_patch, sums, done > 0});
      }
    }

    // Applies the epilogue, and brings the sums to their place in the result.
    void finish(const Tile& tile, Patch sums) const {
      if (matmul_.epilogue != Matmul::Epilogue{}) {
        if (bias_room_ != nullptr) {
          packed(bias_room_, input(2) + tile.column * size_, 1, 0, tile.columns, 1);
        }
        for (int64_t row = 0; row < tile.rows; ++row) {
          product_.loops_.epilogue(sums.data + row * sums.pitch * working_size_, bias_room_,
                                   tile.columns, matmul_.epilogue.activation);
        }
      }
      if (size_ != working_size_) {
        convert(narrow_room_, product_.dtype_, sums.data, product_.working_,
                tile.rows * sums.pitch);
        sums.data = narrow_room_;
      }
      Patch result = result_of(tile);
      if (sums.data == result.data) return;
      move_loop(Move::copy, product_.dtype_)(result.data, sums.data, nullptr,
                                             {tile.rows, result.pitch, sums.pitch, 0},
                                             {tile.columns, 1, 1, 0});
    }

   private:
    std::optional<Matmul::Lines> lines_of(const Matmul::Factor& x) const {
      return suits_blas_ ? matmul_.lines_of(x) : std::nullopt;
    }

    std::byte* input(std::size_t i) const {
      return static_cast<std::byte*>(buffers_[product_.inputs_[i]]->block());
    }

    std::byte* element(std::size_t i, const Matmul::Factor& x, int64_t matrix, int64_t outer,
                       int64_t inner) const {
      int64_t place = x.offset + outer * x.outer + inner * x.inner;
      for (std::size_t axis = x.batch.size(); axis-- > 0; matrix /= matmul_.batch[axis]) {
        place += matrix % matmul_.batch[axis] * x.batch[axis];
      }
      return input(i) + place * size_;
    }

    Patch result_of(const Tile& tile) const {
      int64_t place = (tile.matrix * matmul_.a.extent + tile.row) * matmul_.b.extent + tile.column;
      return {static_cast<std::byte*>(buffers_[product_.output_]->block()) + place * size_,
              matmul_.b.extent};
    }

    // A copy in the working dtype.
    Patch packed(std::byte* room, const std::byte* from, int64_t rows, int64_t row_stride,
                 int64_t columns, int64_t column_stride) const {
      int64_t pitch = pitch_for(columns);
      bool widens = size_ != working_size_;
      move_loop(Move::copy, product_.dtype_)(widens ? narrow_room_ : room, from, nullptr,
                                             {rows, pitch, row_stride, 0},
                                             {columns, 1, column_stride, 0});
      if (widens) convert(room, product_.working_, narrow_room_, product_.dtype_, rows * pitch);
      return {room, pitch};
    }

    static void convert(std::byte* to, DType to_dtype, const std::byte* from, DType from_dtype,
                        int64_t count) {
      cast_loop(from_dtype, to_dtype)(to, {{from}, {kBlock * itemsize(from_dtype)}},
                                      count / kBlock);
    }

    const TiledProduct& product_;
    const Matmul& matmul_;
    std::span<const Buffer* const> buffers_;
    int64_t size_;
    int64_t working_size_;
    bool suits_blas_;
    bool writes_directly_;
    std::byte* a_room_ = nullptr;
    std::byte* b_room_ = nullptr;
    std::byte* sums_room_ = nullptr;
    std::byte* bias_room_ = nullptr;
    std::byte* narrow_room_ = nullptr;  // For any of those, in the arrays' own dtype.
  };

  int64_t tiles() const { return element_count(matmul_.batch) * rows_.count() * columns_.count(); }
  int64_t tile_area() const { return rows_.step * pitch_for(columns_.step); }
  int64_t tile_bytes() const { return tile_area() * static_cast<int64_t>(itemsize(working_)); }

  Tile tile(int64_t index) const {
    int64_t column = index % columns_.count() * columns_.step;
    index /= columns_.count();
    int64_t row = index % rows_.count() * rows_.step;
    return {index / rows_.count(), row, column, rows_.length_at(row), columns_.length_at(column)};
  }

  Matmul matmul_;
  SmallVector<int> inputs_;
  int output_;
  DType dtype_;
  DType working_;
  int64_t max_side_;
  Cuts rows_;
  Cuts columns_;
  Cuts parts_;
  MatmulLoops loops_;
};

}  // namespace

std::unique_ptr<Algorithm> matmul_algorithm(const plan::Step& step, const Matmul& matmul) {
  return std::make_unique<TiledProduct>(step, matmul);
}

}  // namespace plait::cpu
