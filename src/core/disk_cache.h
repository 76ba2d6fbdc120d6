// Compiled kernels, kept between runs.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "core/hash.h"

namespace plait {

/// Safe to share between processes. A missing, damaged or unwritable cache only costs time.
class DiskCache {
 public:
  /// An empty `folder` turns the cache off.
  explicit DiskCache(std::string folder) : folder_(std::move(folder)) {}

  /// PLAIT_CACHE_DIR, or else "plait" in the user's cache folder.
  static std::string default_folder();

  std::optional<std::string> find(const Digest& key) const;
  void insert(const Digest& key, std::string_view bytes) const;

 private:
  std::string folder_;
};

}  // namespace plait
