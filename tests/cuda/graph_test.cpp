// CUDA graphs, on a driver that only notes what each launch would have been given.
#include "backends/cuda/graph.h"

#include <gmock/gmock.h>

#include <deque>

namespace plait::cuda {
namespace {

using testing::ElementsAre;

// Each launch has one argument. A graph, and its executable, are the list of those.
struct Fake {
  using Words = std::deque<Bits>;

  std::deque<Words> graphs;
  std::vector<Bits> launched;
  int updates = 0;
  int destroyed = 0;
  bool is_full = false;
};
Fake* fake = nullptr;

Bits word_of(void** arguments) { return *static_cast<Bits*>(arguments[0]); }

DriverApi fake_api() {
  DriverApi api;
  auto succeed = [](auto... /*arguments*/) { return 0; };
  api.retain_primary_context = succeed;
  api.push_context = succeed;
  api.pop_context = succeed;
  api.create_stream = succeed;
  api.destroy_graph = api.destroy_executable = [](Handle) { return ++fake->destroyed, 0; };
  api.create_graph = [](Handle* graph, unsigned) {
    return *graph = &fake->graphs.emplace_back(), 0;
  };
  api.add_kernel_node = [](Handle* node, Handle graph, const Handle* before, std::size_t count,
                           const KernelNode* parameters) {
    auto& words = *static_cast<Fake::Words*>(graph);
    EXPECT_EQ(count == 0 ? nullptr : *before, words.empty() ? nullptr : &words.back());
    *node = &words.emplace_back(word_of(parameters->arguments));
    return 0;
  };
  api.instantiate_graph = [](Handle* made, Handle graph, unsigned long long) {
    return *made = graph, 0;
  };
  api.set_kernel_node = [](Handle, Handle node, const KernelNode* parameters) {
    *static_cast<Bits*>(node) = word_of(parameters->arguments);
    return ++fake->updates, 0;
  };
  api.launch_graph = [](Handle graph, Handle) {
    if (fake->is_full) return kOutOfMemory;
    const auto& words = *static_cast<Fake::Words*>(graph);
    fake->launched.assign(words.begin(), words.end());
    return 0;
  };
  api.launch = [](Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                  Handle, void** arguments, void**) {
    if (fake->is_full) return kOutOfMemory;
    fake->launched.push_back(word_of(arguments));
    return 0;
  };
  return api;
}

class CudaGraph : public testing::Test {
 protected:
  CudaGraph() { fake = &fake_; }

  void launch(Graph& graph, const std::vector<Bits>& words) {
    fake_.launched.clear();
    graph.clear();
    for (const Bits& word : words) graph.add(nullptr, 1, 1, {&word, 1});
    graph.launch();
    EXPECT_EQ(fake_.launched, words);
  }

  Fake fake_;
  DriverApi api_ = fake_api();
  Stream stream_{api_, 0};
};

TEST_F(CudaGraph, UpdatesOnlyTheNodesThatChange) {
  Graph graph(stream_);
  for (Bits word : {7, 7, 8, 7}) launch(graph, {1, 2, word, 4});
  EXPECT_THAT(fake_.graphs, ElementsAre(ElementsAre(1, 2, 7, 4)));
  EXPECT_EQ(fake_.updates, 2);
}

TEST_F(CudaGraph, KeepsAFewInstancesForArgumentsThatAlternate) {
  {
    Graph graph(stream_);
    for (Bits word = 0; word < 6; ++word) launch(graph, std::vector(10, word % 2));
    EXPECT_EQ(fake_.updates, 0);
    for (Bits word = 2; word < 9; ++word) launch(graph, std::vector(10, word));
  }
  EXPECT_EQ(fake_.graphs.size(), 3U);
  EXPECT_EQ(fake_.destroyed, 6);
}

TEST_F(CudaGraph, MakesRoomIfALaunchFindsNone) {
  for (std::size_t count : {2, 5}) {
    Graph graph(stream_, [] { fake->is_full = false; });
    fake_.is_full = true;
    launch(graph, std::vector<Bits>(count, 7));
  }
}

TEST_F(CudaGraph, LaunchesAFewKernelsDirectly) {
  Graph graph(stream_);
  launch(graph, {1, 2});
  EXPECT_TRUE(fake_.graphs.empty());
}

}  // namespace
}  // namespace plait::cuda
