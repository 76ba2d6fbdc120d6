// Builds a chain of kernel nodes, and rewrites those whose arguments have changed.
#include "backends/cuda/graph.h"

#include <algorithm>

#include "core/waits.h"
#include "plait/errors.h"

namespace plait::cuda {
namespace {

// Launching a graph costs about as much as launching a kernel or two.
constexpr std::size_t kMinLaunches = 3;
// In `x = f(x)` the pool hands out a few blocks by turns. An instance for each turn spares updates.
constexpr std::size_t kMaxInstances = 3;
constexpr std::size_t kFewUpdates = 4;

constexpr char kBuilding[] = "building a graph";

}  // namespace

bool Graph::is_supported(const DriverApi& api) {
  return api.create_graph != nullptr && api.destroy_graph != nullptr &&
         api.add_kernel_node != nullptr && api.instantiate_graph != nullptr &&
         api.destroy_executable != nullptr && api.set_kernel_node != nullptr &&
         api.launch_graph != nullptr;
}

// The driver frees an executable that is still running once it has finished.
Graph::~Graph() {
  Stream::Scope scope(stream_);
  for (Instance& instance : instances_) destroy(instance);
}

void Graph::destroy(Instance& instance) const noexcept {
  if (instance.executable != nullptr) api_.destroy_executable(instance.executable);
  if (instance.graph != nullptr) api_.destroy_graph(instance.graph);
}

void Graph::clear() {
  launches_.clear();
  words_.clear();
}

void Graph::add(Handle function, unsigned groups, unsigned group_size,
                std::span<const Bits> words) {
  launches_.push_back({function, groups, group_size, words_.size(), words_.size() + words.size()});
  words_.insert(words_.end(), words.begin(), words.end());
}

void Graph::launch() {
  Stream::Scope scope(stream_);
  auto with_room = [&](const auto& start) {
    int status = start();
    if (status != kOutOfMemory) return status;
    make_room_();
    return start();
  };
  if (launches_.size() >= kMinLaunches) {
    Instance& instance = nearest_instance();
    update(instance);
    auto start = [&] { return api_.launch_graph(instance.executable, stream_.handle); };
    return api_.check(with_room(start), "launching a graph");
  }
  for (const Launch& launch : launches_) {
    auto start = [&] {
      return api_.launch(launch.function, launch.groups, 1, 1, launch.group_size, 1, 1, 0,
                         stream_.handle, node_of(launch).arguments, nullptr);
    };
    api_.check(with_room(start), "launching a kernel");
  }
}

// The driver copies the arguments, so one list of pointers serves every node.
KernelNode Graph::node_of(const Launch& launch) {
  pointers_.clear();
  for (std::size_t i = launch.first_word; i < launch.end_word; ++i) pointers_.push_back(&words_[i]);
  return {.function = launch.function,
          .groups = {launch.groups, 1, 1},
          .group_size = {launch.group_size, 1, 1},
          .arguments = pointers_.data()};
}

bool Graph::differs(const Instance& instance, const Launch& launch) const {
  return !std::equal(words_.data() + launch.first_word, words_.data() + launch.end_word,
                     instance.words.data() + launch.first_word);
}

Graph::Instance& Graph::nearest_instance() {
  Instance* nearest = nullptr;
  std::size_t fewest = SIZE_MAX;
  for (Instance& instance : instances_) {
    auto updates = static_cast<std::size_t>(
        std::count_if(launches_.begin(), launches_.end(),
                      [&](const Launch& it) { return differs(instance, it); }));
    if (updates >= fewest) continue;
    fewest = updates;
    nearest = &instance;
  }
  bool will_do =
      nearest != nullptr && (fewest <= kFewUpdates || instances_.size() == kMaxInstances);
  if (will_do) return *nearest;
  try {
    return make_instance();
  } catch (const MemoryError&) {
    make_room_();
    return make_instance();
  }
}

Graph::Instance& Graph::make_instance() {
  LongWork work;
  Instance& instance = instances_.emplace_back();
  try {
    instance.words = words_;
    api_.check(api_.create_graph(&instance.graph, 0), kBuilding);
    for (const Launch& launch : launches_) {
      KernelNode parameters = node_of(launch);
      const Handle* before = instance.nodes.empty() ? nullptr : &instance.nodes.back();
      Handle node = nullptr;
      api_.check(api_.add_kernel_node(&node, instance.graph, before, before != nullptr ? 1 : 0,
                                      &parameters),
                 kBuilding);
      instance.nodes.push_back(node);
    }
    api_.check(api_.instantiate_graph(&instance.executable, instance.graph, 0), kBuilding);
  } catch (...) {
    destroy(instance);
    instances_.pop_back();
    throw;
  }
  return instance;
}

// An update does not reach launches that are queued already.
void Graph::update(Instance& instance) {
  for (std::size_t i = 0; i < launches_.size(); ++i) {
    const Launch& launch = launches_[i];
    if (!differs(instance, launch)) continue;
    KernelNode parameters = node_of(launch);
    api_.check(api_.set_kernel_node(instance.executable, instance.nodes[i], &parameters),
               "updating a graph");
    std::copy(words_.data() + launch.first_word, words_.data() + launch.end_word,
              instance.words.data() + launch.first_word);
  }
}

}  // namespace plait::cuda
