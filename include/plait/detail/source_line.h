// A place in C++ source, for reports about kernels. Not public API.
#pragma once

namespace plait::detail {

/// `std::source_location`, which clang 14 lacks with libstdc++.
struct SourceLine {
  /// As a default argument, the place of the call.
  static constexpr SourceLine here(const char* file = __builtin_FILE(),
                                   int number = __builtin_LINE()) {
    return {file, number};
  }

  const char* file = "";  // A string literal.
  int number = 0;         // 0 if unknown.

  friend bool operator==(const SourceLine&, const SourceLine&) = default;
};

}  // namespace plait::detail
