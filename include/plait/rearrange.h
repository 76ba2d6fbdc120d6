// Repeats, shifts, pads and splits arrays. None of these stores anything: each result is a view, or
// is read in place by the work that uses it.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "plait/array.h"

namespace plait {

/// The slices of `x` along `axis`, as views without that axis.
std::vector<Array> unstack(const Array& x, detail::Int axis = 0);

/// A view of every window of `window_shape`, which has an extent for each of `axes`. Those axes
/// then count the places of the window, and new last axes run within it. An axis may repeat.
Array sliding_window_view(const Array& x, const Shape& window_shape, const Axes& axes = all_axes);

/// `x` laid end to end, `repetitions[i]` times along each axis. The two are matched from the last
/// axis, and the shorter is filled with ones.
Array tile(const Array& x, const Shape& repetitions);

/// Each slice along `axis`, `repeats` times over. Without an axis, `x` is flattened first. An array
/// gives a count for each slice or one for all, and then the call waits for their sum.
Array repeat(const Array& x, const Operand& repeats, std::optional<detail::Int> axis = {});

/// Moves the elements up each of `axes` by its shift, or by the only one. Those that pass the end
/// come in at the start.
Array roll(const Array& x, const Shape& shifts, const Axes& axes);
/// The same in row-major order, as if `x` were flat.
Array roll(const Array& x, const Shape& shifts);

/// What `pad` puts beyond each end of `a b c`.
enum class PadMode : std::uint8_t {
  /// `0 0 | a b c | 0 0`, or another constant.
  constant,
  /// `a a | a b c | c c`
  edge,
  /// `c b | a b c | b a`
  reflect,
  /// `b a | a b c | c b`
  symmetric,
  /// `b c | a b c | a b`
  wrap,
};

/// The options of `pad`.
struct PadOptions {
  /// Where the new elements come from.
  PadMode mode = PadMode::constant;
  /// The new elements of `PadMode::constant`, converted as `full` would.
  Scalar constant_values = 0;
};

/// How many elements to add at each end of an axis.
struct PadWidth {
  /// Before the first element.
  detail::Int before;
  /// After the last.
  detail::Int after;
};

/// `x` with more elements at the ends of its axes: `pad(x, {{0, 0}, {1, 2}})`. There is a width for
/// each axis, or one for all. It may exceed the extent, but only a constant can pad an empty axis.
Array pad(const Array& x, const std::vector<PadWidth>& widths, const PadOptions& options = {});
/// The same with `width` at both ends of every axis.
Array pad(const Array& x, detail::Int width, const PadOptions& options = {});

/// The order of the first two axes of a grid.
enum class GridIndexing : std::uint8_t {
  /// Cartesian: the first vector runs along axis 1, and the second along axis 0.
  xy,
  /// As in a matrix: vector `i` runs along axis `i`.
  ij,
};

/// The options of `meshgrid`.
struct MeshgridOptions {
  /// Which axes the first two vectors take.
  GridIndexing indexing = GridIndexing::xy;
};

/// Each of `vectors`, flattened and then repeated over a grid that has an axis for each.
std::vector<Array> meshgrid(const std::vector<Array>& vectors, const MeshgridOptions& options = {});

/// The matrices in the last two axes of `x`, with zeros above diagonal `k`. The main diagonal is 0,
/// and positive ones are above it.
Array tril(const Array& x, detail::Int k = 0);
/// The same with zeros below diagonal `k`.
Array triu(const Array& x, detail::Int k = 0);

}  // namespace plait
