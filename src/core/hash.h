// Digests that stand for a graph, a kernel or a source text in a cache.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace plait {

/// 128 bits, so that a collision is far less likely than a hardware fault.
struct Digest {
  std::uint64_t low = 0;
  std::uint64_t high = 0;

  std::string hex() const;
  friend bool operator==(const Digest&, const Digest&) = default;
};

struct DigestHash {
  std::size_t operator()(const Digest& digest) const { return digest.low; }
};

Digest digest_of(std::string_view bytes);

/// Collects the words that describe a structure. Lists carry their length, so that two
/// structures never give the same words.
class KeyWriter {
 public:
  template <class... Words>
  void add(Words... words) {
    (words_.push_back(static_cast<std::uint64_t>(words)), ...);
  }
  template <class List>
  void add_list(const List& list) {
    add(list.size());
    for (auto word : list) add(word);
  }
  void clear() { words_.clear(); }
  Digest digest() const {
    return digest_of({reinterpret_cast<const char*>(words_.data()), words_.size() * 8});
  }

 private:
  std::vector<std::uint64_t> words_;
};

}  // namespace plait
