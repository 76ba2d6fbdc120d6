// Times three example kernels beside the same algorithms in CUDA C++, and compares their results.
#include <cuda_runtime.h>
#include <plait/plait.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <memory>
#include <random>
#include <stdexcept>
#include <vector>

#include "kernels.h"

namespace {

using plait::Array;

__global__ void histogram(const std::uint8_t* __restrict__ in, int size,
                          unsigned* __restrict__ bins) {
  __shared__ unsigned counts[256];
  counts[threadIdx.x] = 0;
  __syncthreads();
  int id = blockIdx.x * 256 + threadIdx.x;
  int threads = gridDim.x * 256;
  int vectors = size / 16;
  for (int i = id; i < vectors; i += threads) {
    uint4 vector = reinterpret_cast<const uint4*>(in)[i];
    unsigned words[] = {vector.x, vector.y, vector.z, vector.w};
    for (int k = 0; k < 16; ++k) atomicAdd(&counts[words[k / 4] >> (k % 4 * 8) & 255], 1);
  }
  for (int i = vectors * 16 + id; i < size; i += threads) atomicAdd(&counts[in[i]], 1);
  __syncthreads();
  atomicAdd(&bins[threadIdx.x], counts[threadIdx.x]);
}

__global__ void transpose(const float* __restrict__ in, float* __restrict__ out, int rows,
                          int columns) {
  __shared__ float tile[32][33];
  int top = blockIdx.y * 32;
  int left = blockIdx.x * 32;
  int across = threadIdx.x;
  for (int k = 0; k < 32; k += 8) {
    int down = threadIdx.y + k;
    bool inside = top + down < rows && left + across < columns;
    tile[down][across] = inside ? in[(top + down) * columns + left + across] : 0;
  }
  __syncthreads();
  for (int k = 0; k < 32; k += 8) {
    int down = threadIdx.y + k;
    if (left + down < columns && top + across < rows) {
      out[(left + down) * rows + top + across] = tile[across][down];
    }
  }
}

__global__ void tiled_matmul(const float* __restrict__ left, const float* __restrict__ right,
                             float* __restrict__ out, int height, int inner, int width) {
  __shared__ float rows[16][16];
  __shared__ float columns[16][16];
  int down = threadIdx.y;
  int across = threadIdx.x;
  int i = blockIdx.y * 16 + down;
  int j = blockIdx.x * 16 + across;
  float total = 0;
  for (int start = 0; start < inner; start += 16) {
    rows[down][across] =
        i < height && start + across < inner ? left[i * inner + start + across] : 0;
    columns[down][across] =
        start + down < inner && j < width ? right[(start + down) * width + j] : 0;
    __syncthreads();
    for (int k = 0; k < 16; ++k) total += rows[down][k] * columns[k][across];
    __syncthreads();
  }
  if (i < height && j < width) out[i * width + j] = total;
}

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

template <class T>
using DevicePointer = std::unique_ptr<T, decltype(&cudaFree)>;

template <class T>
DevicePointer<T> allocate(std::size_t count) {
  T* pointer = nullptr;
  check(cudaMalloc(&pointer, count * sizeof(T)));
  return {pointer, cudaFree};
}

// The same random elements, for each side.
template <class T>
struct Input {
  explicit Input(const plait::Shape& shape) {
    std::vector<T> host(shape[0] * (shape.size() > 1 ? shape[1] : 1));
    std::minstd_rand random(host.size());
    for (T& value : host) value = static_cast<T>(random() >> 8 & 255);
    array = plait::reshape(plait::array(host), shape);
    pointer = allocate<T>(host.size());
    check(cudaMemcpy(pointer.get(), host.data(), host.size() * sizeof(T), cudaMemcpyHostToDevice));
  }

  Array array;
  DevicePointer<T> pointer{nullptr, cudaFree};
};

// The median of five batches by wall clock, after one to warm up.
double microseconds(const std::function<void()>& call) {
  constexpr int kCalls = 20;
  std::array<double, 6> batches{};
  for (double& batch : batches) {
    auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < kCalls; ++i) call();
    check(cudaDeviceSynchronize());
    batch =
        std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
  }
  std::sort(batches.begin() + 1, batches.end());
  return batches[3] / kCalls;
}

template <class T>
void race(const char* name, std::int64_t size, const std::function<Array()>& ours,
          const std::function<void(T*)>& theirs) {
  std::vector<T> expected = ours().to_vector<T>();
  std::vector<T> found(expected.size());
  DevicePointer<T> out = allocate<T>(found.size());
  theirs(out.get());
  check(cudaMemcpy(found.data(), out.get(), found.size() * sizeof(T), cudaMemcpyDeviceToHost));
  if (found != expected) throw std::runtime_error(std::string(name) + ": the results differ");
  double plait_time = microseconds([&] { ours(); });
  double cuda_time = microseconds([&] { theirs(out.get()); });
  std::printf("| %s | %ld | %.0f | %.0f | %.2f |\n", name, size, plait_time, cuda_time,
              plait_time / cuda_time);
}

dim3 tiles(int height, int width, int side) {
  return dim3((width + side - 1) / side, (height + side - 1) / side);
}

void race_all(int odd) {
  int size = (1 << 29) + odd;
  Input<std::uint8_t> bytes(size);
  race<unsigned>(
      "histogram", size, [&] { return examples::histogram(bytes.array); },
      [&](unsigned* bins) {
        check(cudaMemsetAsync(bins, 0, 256 * sizeof(unsigned)));
        histogram<<<1024, 256>>>(bytes.pointer.get(), size, bins);
      });

  int side = 8192 + odd;
  Input<float> x({side, side});
  race<float>(
      "transpose", side, [&] { return examples::transpose(x.array); },
      [&](float* out) {
        transpose<<<tiles(side, side, 32), dim3(32, 8)>>>(x.pointer.get(), out, side, side);
      });

  int n = 2048 + odd;
  Input<float> a({n, n + 16});
  Input<float> b({n + 16, n + 32});
  race<float>(
      "tiled matmul", n, [&] { return examples::tiled_matmul(a.array, b.array); },
      [&](float* out) {
        tiled_matmul<<<tiles(n, n + 32, 16), dim3(16, 16)>>>(a.pointer.get(), b.pointer.get(), out,
                                                             n, n + 16, n + 32);
      });
}

double copy_bandwidth() {
  constexpr std::size_t kBytes = 1 << 30;
  DevicePointer<char> from = allocate<char>(kBytes);
  DevicePointer<char> to = allocate<char>(kBytes);
  return 2e-3 * kBytes / microseconds([&] {
           check(cudaMemcpyAsync(to.get(), from.get(), kBytes, cudaMemcpyDeviceToDevice));
         });
}

}  // namespace

int main() try {
  plait::set_default_device("cuda");
  std::printf("%s; a copy moves %.0f GB/s.\n\n", plait::default_device().description().c_str(),
              copy_bandwidth());
  std::printf("| Kernel | Size | Plait (us) | CUDA C++ (us) | Ratio |\n|---|--:|--:|--:|--:|\n");
  race_all(0);
  race_all(-3);
} catch (const std::exception& error) {
  std::fprintf(stderr, "plait-against-cuda: %s\n", error.what());
  return 1;
}
