// Ranks the pages of a graph by PageRank, and lists the best.
//
//     pagerank [EDGES.npy [RANKS.npy]]
//
// Each row of the integer array EDGES is a link (from, to). Without it, a graph is made up.
#include <plait/plait.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <stdexcept>

namespace pl = plait;
using pl::Array, pl::Slice;

namespace {

constexpr double kDamping = 0.85;
constexpr double kTolerance = 1e-5;
constexpr int kMaxSteps = 200;
constexpr std::int64_t kListed = 10;

// As on the web, a few pages get most of the links.
Array made_up_edges(int pages, int links) {
  Array link = pl::arange(links);
  Array share = (link * 7919 % links) / links;
  Array to = pl::astype(pl::pow(share, 8) * (pages - 1), pl::int64);
  return pl::stack({link % pages, to}, 1);
}

Array page_rank(const Array& edges) {
  if (edges.ndim() != 2 || edges.shape(1) != 2) {
    throw std::invalid_argument("the edges must have shape (links, 2)");
  }
  const std::int64_t pages = pl::max(edges).item<std::int64_t>() + 1;
  const Array links_out = pl::bincount(edges(Slice(), 0), {.length = pages});

  // Sorted once by where they lead, the links into each page are a segment.
  const auto [to, from] = pl::sort_by_key(edges(Slice(), 1), edges(Slice(), 0));
  const Array offsets = pl::searchsorted(to, pl::arange(pages + 1));
  pl::eval(links_out, from, offsets);

  Array rank = pl::full({pages}, 1.0 / static_cast<double>(pages));
  for (int step = 1; step <= kMaxSteps; ++step) {
    Array share = pl::divide_or_zero(rank, links_out);
    // The gather is fused into the sum, so nothing is stored for each link.
    Array received = pl::segment_reduce(share(from), {.offsets = offsets});
    Array stranded = pl::sum(pl::where(links_out == 0, rank, 0));
    Array next = kDamping * received + (1 - kDamping + kDamping * stranded) / pages;

    Array change = pl::linalg::vector_norm(next - rank, pl::all_axes, {.ord = 1});
    rank = next;
    pl::eval(rank, change);  // Together, so that they share the work.
    if (change.item<double>() < kTolerance) {
      std::printf("%ld pages and %ld links settled in %d steps\n", long{pages},
                  long{edges.shape(0)}, step);
      return rank;
    }
  }
  throw std::runtime_error("the ranks did not settle");
}

void list_best(const Array& rank) {
  const pl::TopKResult best = pl::top_k(rank, std::min(kListed, rank.size()));
  const auto pages = best.indices.to_vector<long>();
  const auto ranks = best.values.to_vector<double>();
  for (std::size_t i = 0; i < pages.size(); ++i)
    std::printf("page %ld: %.6f\n", pages[i], ranks[i]);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    Array rank = page_rank(argc > 1 ? pl::load(argv[1]) : made_up_edges(100'000, 2'000'003));
    list_best(rank);
    if (argc > 2) pl::save(argv[2], rank);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "pagerank: %s\n", error.what());
    return 1;
  }
}
