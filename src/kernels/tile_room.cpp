// The budgets for a tile.
#include "kernels/tile_room.h"

#include <algorithm>
#include <bit>

#include "kernels/tiling.h"

namespace plait::kernels {
namespace {

// A little over powers of two, so that lines of such a length fit with their padding. Workgroups
// that wait for each other gain from large tiles. The others gain more from being many.
constexpr int kLargeTileBytes = 35 << 10;
constexpr int kSmallTileBytes = 18 << 10;
// See `ir::Exchange::pass`.
constexpr int kMaxPassBytes = 4 << 10;
constexpr int kSpareBytes = 256;

// Half of what a thread may run, as some threads read more than their share.
constexpr std::int64_t kReadIterations = kMaxLoopIterations / 2;
constexpr std::int64_t kMaxReadCode = 2048;
constexpr std::int64_t kLargeWork = 1 << 16;

}  // namespace

Slots slots_for(const Lines& lines, int words, const Capabilities& capabilities) {
  // A flag may travel with the tuple.
  int pass_bytes = std::min((words + 1) * kWordBytes * kGroupSize, kMaxPassBytes);
  int free_bytes = capabilities.shared_bytes - 2 * pass_bytes - kSpareBytes;
  auto reads =
      static_cast<int>(std::max<std::int64_t>(kReadIterations / (lines.iterations() + 1), 1));
  auto slots_in = [&](int bytes) {
    return std::min(std::min(bytes, free_bytes) / (words * kWordBytes), reads * kGroupSize);
  };
  int most = slots_in(kLargeTileBytes);
  return {capabilities.forward_progress ? most : slots_in(kSmallTileBytes), most};
}

bool is_large(const Lines& lines) { return lines.count() * lines.length() >= kLargeWork; }

std::int64_t affordable_reads(const Lines& lines) { return kMaxReadCode / (lines.code() + 1); }

int floor_power(std::int64_t n) {
  return static_cast<int>(std::bit_floor(static_cast<std::uint64_t>(std::max<std::int64_t>(n, 1))));
}

}  // namespace plait::kernels
