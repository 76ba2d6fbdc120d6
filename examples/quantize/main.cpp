// Reduces a picture to a few colours by k-means.
#include <plait/plait.h>

#include <unistd.h>

#include <chrono>
#include <cmath>
#include <cstdio>
#include <exception>

#include "options.h"
#include "picture.h"

namespace pl = plait;
using pl::Array, pl::Slice, pl::newaxis;

namespace {

Array squared_length(const Array& colours) { return pl::sum(colours * colours, -1); }

// For each of the pixels [n, 3], the index of the closest colour of the palette [k, 3]. This is one
// kernel: the [n, k, 3] differences are never stored.
Array nearest(const Array& pixels, const Array& palette) {
  return pl::argmin(squared_length(pixels(Slice(), newaxis) - palette), 1);
}

// A first palette, in which each colour is the pixel farthest from the colours before it.
Array spread_out(const Array& pixels, int colours) {
  Array palette = pl::zeros({colours, 3});
  Array gap = pl::full({pixels.shape(0)}, INFINITY);
  for (int i = 0; i < colours; ++i) {
    Array farthest = pl::take(pixels, pl::argmax(gap), 0);
    palette.at(i) = farthest;
    gap = pl::minimum(gap, squared_length(pixels - farthest));
  }
  return palette;
}

// Each step moves every colour to the mean of the pixels that chose it.
Array k_means(const Array& pixels, int colours, int steps) {
  Array palette = spread_out(pixels, colours);
  for (int step = 1; step <= steps; ++step) {
    Array choice = nearest(pixels, palette);
    // Summing offsets rather than pixels keeps the sums small, and leaves an unchosen colour alone.
    Array offset = pixels - pl::take(palette, choice, 0);
    Array pull = pl::scatter_nd(pl::zeros_like(palette), choice, offset, {.op = pl::Combine::add});
    Array count = pl::bincount(choice, {.length = colours});
    palette += pull / pl::maximum(count, 1)(Slice(), newaxis);

    Array error = pl::sqrt(pl::mean(offset * offset));
    pl::eval(palette, error);  // Together, so that they share the work.
    std::printf("step %2d of %d: error %.2f\n", step, steps, error.item<double>());
  }
  return palette;
}

// Lists the colours that are in use, with a swatch if the output is a terminal.
void print_palette(const Array& palette, const Array& choice) {
  const auto levels = palette.to_vector<int>();
  const auto counts = pl::bincount(choice, {.length = palette.shape(0)}).to_vector<long>();
  std::puts("palette:");
  for (std::size_t i = 0; i < counts.size(); ++i) {
    if (counts[i] == 0) continue;
    const int red = levels[3 * i], green = levels[3 * i + 1], blue = levels[3 * i + 2];
    if (isatty(STDOUT_FILENO)) std::printf("  \033[48;2;%d;%d;%dm      \033[0m", red, green, blue);
    std::printf("  #%02x%02x%02x %5.1f%%\n", red, green, blue, 100.0 * counts[i] / choice.size());
  }
}

void quantize(const Options& options) {
  if (options.device) pl::set_default_device(*options.device);
  const pl::Device device = pl::default_device();
  std::printf("device: %s, %s\n", device.name().c_str(), device.description().c_str());

  Array picture = options.input ? read_picture(*options.input) : paint_sunset();
  const Array rgb = picture(pl::ellipsis, Slice(0, 3));  // Any alpha channel stays as it is.
  std::printf("picture: %ld x %ld\n", long{picture.shape(1)}, long{picture.shape(0)});

  pl::eval(picture);
  pl::synchronize();
  const auto start = std::chrono::steady_clock::now();
  Array pixels = pl::reshape(pl::astype(rgb, pl::float32), {-1, 3});
  Array palette = pl::clip(pl::round(k_means(pixels, options.colours, options.steps)), 0, 255);
  Array choice = nearest(pixels, palette);
  picture.at(pl::ellipsis, Slice(0, 3)) = pl::reshape(pl::take(palette, choice, 0), rgb.shape());
  pl::eval(picture, choice);
  pl::synchronize();
  const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;

  print_palette(palette, choice);
  std::printf("time: %.0f ms, with any kernel compilation\n", time.count());
  write_png(options.output, picture);
  std::printf("wrote %s\n", options.output.c_str());
}

}  // namespace

int main(int argc, char** argv) {
  try {
    if (const auto options = parse_options(argc, argv)) quantize(*options);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "quantize: %s\n", error.what());
    return 1;
  }
}
