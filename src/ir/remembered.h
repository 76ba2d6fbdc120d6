// Records each of the library's scalar functions and reducers only once.
#pragma once

#include <map>
#include <memory>
#include <tuple>

#include "core/engine_lock.h"

namespace plait::ir {

/// What the lambda `make` gave the first time for this key. Each lambda in the source has a table
/// of its own, so the key needs only what the lambda captures.
template <class Make, class... Key>
auto remembered(const std::tuple<Key...>& key, const Make& make) {
  using Made = std::shared_ptr<const decltype(make())>;
  static auto* const kMade = new std::map<std::tuple<Key...>, Made>;  // Outlives other statics.
  EngineLock lock;
  Made& made = (*kMade)[key];
  if (!made) made = std::make_shared<typename Made::element_type>(make());
  return made;
}

}  // namespace plait::ir
