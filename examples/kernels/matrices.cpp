// Launches on two axes, and tiles in shared memory.
#include <plait/kernel.h>

#include "kernels.h"

namespace examples {

using namespace plait::kernel;

namespace {

// Enough tiles to cover a matrix.
plait::Shape tiles_of(const Array& x, int side) {
  return {(x.shape(0) + side - 1) / side, (x.shape(1) + side - 1) / side};
}

Array room_for_product(const Array& a, const Array& b) {
  if (a.shape(1) != b.shape(0)) throw plait::ValueError("matmul: the inner extents differ");
  return plait::empty({a.shape(0), b.shape(1)}, {.device = a.device()});
}

}  // namespace

// A tile goes through shared memory, so that both the reads and the writes run along rows.
Array transpose(const Array& x) {
  constexpr int kTile = 32;
  constexpr int kRows = 8;
  static const Kernel kTranspose("transpose", [](In<float> in, Out<float> out) {
    Shared<float> tile({kTile, kTile + 1});  // The spare column spreads a column over all banks.
    Int top = group_id(0) * kTile;
    Int left = group_id(1) * kTile;
    Int across = local_id(1);
    for (int k = 0; k < kTile; k += kRows) {
      Int down = local_id(0) + k;
      tile(down, across) = in.get_or(0, top + down, left + across);
    }
    barrier();
    for (int k = 0; k < kTile; k += kRows) {
      Int down = local_id(0) + k;
      if_((left + down < out.shape(0)) & (top + across < out.shape(1)),
          [&] { out(left + down, top + across) = tile(across, down); });
    }
  });
  Array result = plait::empty({x.shape(1), x.shape(0)}, {.device = x.device()});
  kTranspose({.groups = tiles_of(x, kTile), .group_size = {kRows, kTile}}, x, result);
  return result;
}

Array naive_matmul(const Array& a, const Array& b) {
  static const Kernel kMatmul("naive_matmul", [](In<float> left, In<float> right, Out<float> out) {
    Int i = global_id(0);
    Int j = global_id(1);
    Var<float> total = 0;
    for_(0, left.shape(1), [&](Int k) { total += left(i, k) * right(k, j); });
    out(i, j) = total;
  });
  Array result = room_for_product(a, b);
  kMatmul({.threads = result.shape()}, a, b, result);
  return result;
}

// A workgroup reads each element of its rows and columns from global memory once, not 16 times.
Array tiled_matmul(const Array& a, const Array& b) {
  constexpr int kTile = 16;
  static const Kernel kMatmul("tiled_matmul", [](In<float> left, In<float> right, Out<float> out) {
    Shared<float> rows({kTile, kTile});
    Shared<float> columns({kTile, kTile});
    Int i = global_id(0);
    Int j = global_id(1);
    Int down = local_id(0);
    Int across = local_id(1);
    Var<float> total = 0;
    for_(0, left.shape(1), kTile, [&](Int start) {
      rows(down, across) = left.get_or(0, i, start + across);
      columns(down, across) = right.get_or(0, start + down, j);
      barrier();
      for (int k = 0; k < kTile; ++k) total += rows(down, k) * columns(k, across);
      barrier();
    });
    if_((i < out.shape(0)) & (j < out.shape(1)), [&] { out(i, j) = total; });
  });
  Array result = room_for_product(a, b);
  kMatmul({.groups = tiles_of(result, kTile), .group_size = {kTile, kTile}}, a, b, result);
  return result;
}

}  // namespace examples
