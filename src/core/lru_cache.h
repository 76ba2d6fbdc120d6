// A bounded map from digests to things that are costly to make.
#pragma once

#include <cstddef>
#include <iterator>
#include <list>
#include <memory>
#include <unordered_map>

#include "core/hash.h"

namespace plait {

/// Drops the least recently used entries once their weights pass the capacity. One that is held
/// elsewhere counts as in use and stays: dropping it would free nothing, and have it made twice.
template <class T>
class LruCache {
 public:
  using Weigh = std::size_t (*)(const T&);

  explicit LruCache(std::size_t capacity, Weigh weigh = one) : capacity_(capacity), weigh_(weigh) {}

  /// Asking does not count as a use.
  bool contains(const Digest& key) const { return index_.contains(key); }
  bool has_dropped_any() const { return has_dropped_any_; }

  template <class Make>
  std::shared_ptr<T> find_or_make(const Digest& key, const Make& make) {
    if (auto found = index_.find(key); found != index_.end()) {
      entries_.splice(entries_.begin(), entries_, found->second);
      return found->second->value;
    }
    std::shared_ptr<T> made = make();
    Entries fresh = {{key, made, weigh_(*made)}};  // Apart, in case the index finds no memory.
    index_.emplace(key, fresh.begin());
    entries_.splice(entries_.begin(), fresh);
    weight_ += entries_.front().weight;
    shrink_to(capacity_);
    return made;
  }

  /// Drops all that is not held elsewhere. `make` may call it.
  void trim() { shrink_to(0); }

 private:
  struct Entry {
    Digest key;
    std::shared_ptr<T> value;
    std::size_t weight;
  };
  using Entries = std::list<Entry>;

  static std::size_t one(const T& /*value*/) { return 1; }

  void shrink_to(std::size_t most) {
    for (std::size_t unseen = entries_.size(); unseen > 0 && weight_ > most; --unseen) {
      auto oldest = std::prev(entries_.end());
      if (oldest->value.use_count() > 1) {
        entries_.splice(entries_.begin(), entries_, oldest);
        continue;
      }
      weight_ -= oldest->weight;
      index_.erase(oldest->key);
      entries_.pop_back();
      has_dropped_any_ = true;
    }
  }

  std::size_t capacity_;
  Weigh weigh_;
  std::size_t weight_ = 0;
  bool has_dropped_any_ = false;
  Entries entries_;  // Most recently used first.
  std::unordered_map<Digest, typename Entries::iterator, DigestHash> index_;
};

}  // namespace plait
