// A bounded map from digests to things that are costly to make.
#pragma once

#include <cstddef>
#include <list>
#include <memory>
#include <unordered_map>
#include <utility>

#include "core/hash.h"

namespace plait {

/// Drops the least recently used entry when full. Whoever still holds that entry keeps it alive.
template <class T>
class LruCache {
 public:
  explicit LruCache(std::size_t capacity) : capacity_(capacity) {}

  template <class Make>
  std::shared_ptr<T> find_or_make(const Digest& key, const Make& make) {
    if (auto found = index_.find(key); found != index_.end()) {
      entries_.splice(entries_.begin(), entries_, found->second);
      return found->second->second;
    }
    std::shared_ptr<T> made = make();
    entries_.emplace_front(key, made);
    index_.emplace(key, entries_.begin());
    if (entries_.size() > capacity_) {
      index_.erase(entries_.back().first);
      entries_.pop_back();
    }
    return made;
  }

 private:
  using Entries = std::list<std::pair<Digest, std::shared_ptr<T>>>;

  std::size_t capacity_;
  Entries entries_;  // Most recently used first.
  std::unordered_map<Digest, typename Entries::iterator, DigestHash> index_;
};

}  // namespace plait
