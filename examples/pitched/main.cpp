// Plait inside a CUDA application: sharpens the frames of a pitched image on the application's own
// stream, with no copy and no wait on the host. It exits with 77 if there is no GPU.
#include <cuda_runtime_api.h>
#include <plait/interop.h>
#include <plait/plait.h>

#include <algorithm>
#include <cstdint>
#include <iostream>
#include <memory>
#include <stdexcept>

namespace {

namespace pl = plait;
using pl::Array, pl::Slice;

constexpr int kWidth = 1001;
constexpr int kHeight = 600;
constexpr int kFrames = 4;
constexpr int kSkipped = 77;
constexpr std::uint8_t kUntouched = 0xAB;

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

// Grey bytes on the GPU, whose rows are `pitch` bytes apart.
struct Image {
  Image() {
    void* memory = nullptr;
    check(cudaMallocPitch(&memory, &pitch, kWidth, kHeight));
    pixels = {static_cast<std::uint8_t*>(memory), cudaFree};
  }
  std::size_t bytes() const { return pitch * kHeight; }

  std::shared_ptr<std::uint8_t> pixels;
  std::size_t pitch = 0;
};

// Writes the sharpened inner pixels of `in` to those of `out`, as one kernel in `stream`'s order.
void sharpen(const Image& in, const Image& out, cudaStream_t stream) {
  Array image =
      pl::astype(pl::borrow(in.pixels.get(), {kHeight, kWidth},
                            {.strides = {in.pitch, 1}, .device = "cuda", .stream = stream}),
                 pl::int32);
  auto at = [&](int dy, int dx) {
    return image(Slice(1 + dy, kHeight - 1 + dy), Slice(1 + dx, kWidth - 1 + dx));
  };
  Array sharp = 5 * at(0, 0) - at(-1, 0) - at(1, 0) - at(0, -1) - at(0, 1);
  pl::copy_to(pl::astype(pl::clip(sharp, 0, 255), pl::uint8), out.pixels.get() + out.pitch + 1,
              {.strides = {out.pitch, 1}, .device = "cuda", .stream = stream});
}

// Copies to and from pinned memory leave the host free too.
std::shared_ptr<std::uint8_t[]> pinned(std::size_t bytes) {
  void* memory = nullptr;
  check(cudaMallocHost(&memory, bytes));
  return {static_cast<std::uint8_t*>(memory), cudaFreeHost};
}

int pixel(int frame, int y, int x) { return (x * x / 7 + y * 3 + frame * 50) % 256; }

// For any byte of the output, with its border and padding.
int expected(int frame, int y, int x) {
  if (y < 1 || y >= kHeight - 1 || x < 1 || x >= kWidth - 1) return kUntouched;
  auto at = [&](int dy, int dx) { return pixel(frame, y + dy, x + dx); };
  return std::clamp(5 * at(0, 0) - at(-1, 0) - at(1, 0) - at(0, -1) - at(0, 1), 0, 255);
}

int run() {
  Image in;
  Image out;
  auto frames = pinned(std::size_t{kFrames} * kHeight * kWidth);
  auto results = pinned(kFrames * out.bytes());
  std::uint8_t* next = frames.get();
  for (int row = 0; row < kFrames * kHeight; ++row) {
    for (int x = 0; x < kWidth; ++x) *next++ = pixel(row / kHeight, row % kHeight, x);
  }

  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  check(cudaMemsetAsync(out.pixels.get(), kUntouched, out.bytes(), stream));
  // Every frame reuses both images, so any lapse in the ordering mixes frames up.
  for (std::size_t frame = 0; frame < kFrames; ++frame) {
    check(cudaMemcpy2DAsync(in.pixels.get(), in.pitch, frames.get() + frame * kHeight * kWidth,
                            kWidth, kWidth, kHeight, cudaMemcpyHostToDevice, stream));
    sharpen(in, out, stream);
    check(cudaMemcpyAsync(results.get() + frame * out.bytes(), out.pixels.get(), out.bytes(),
                          cudaMemcpyDeviceToHost, stream));
  }
  check(cudaStreamSynchronize(stream));
  check(cudaStreamDestroy(stream));

  int wrong = 0;
  next = results.get();
  for (int row = 0; row < kFrames * kHeight; ++row) {
    for (int x = 0; x < static_cast<int>(out.pitch); ++x) {
      if (*next++ != expected(row / kHeight, row % kHeight, x)) ++wrong;
    }
  }
  std::cout << kFrames << " frames of " << kWidth << " x " << kHeight << " with a pitch of "
            << out.pitch << ": " << pl::stats().launches << " kernels, " << pl::stats().peak_bytes
            << " bytes of Plait's own memory, " << wrong << " wrong bytes\n";
  return wrong == 0 ? 0 : 1;
}

}  // namespace

int main() {
  int gpus = 0;
  if (cudaError_t status = cudaGetDeviceCount(&gpus); status != cudaSuccess) {
    std::cout << "pitched needs an NVIDIA GPU: " << cudaGetErrorString(status) << '\n';
    return kSkipped;
  }
  try {
    return run();
  } catch (const std::exception& error) {
    std::cerr << "pitched: " << error.what() << '\n';
    return 1;
  }
}
