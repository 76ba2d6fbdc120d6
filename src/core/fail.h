// Throws an error with a formatted message, in which dtypes and shapes may appear.
#pragma once

#include <fmt/core.h>

#include <string_view>
#include <utility>

#include "plait/dtype.h"
#include "plait/errors.h"
#include "plait/shape.h"

namespace plait {

template <class T>
struct SpelledByToString : fmt::formatter<fmt::string_view> {
  auto format(const T& value, fmt::format_context& context) const {
    return fmt::format_to(context.out(), "{}", to_string(value));
  }
};

template <class E, class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw E(fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace plait

template <>
struct fmt::formatter<plait::DType> : plait::SpelledByToString<plait::DType> {};
template <>
struct fmt::formatter<plait::Shape> : plait::SpelledByToString<plait::Shape> {};
