// Settings from environment variables.
#pragma once

#include <optional>
#include <string>

namespace plait {

/// The variable's value, unless it is unset or empty.
std::optional<std::string> environment_text(const char* name);

/// A variable that must be 0 or 1. Throws ValueError for anything else.
bool environment_flag(const char* name, bool otherwise);

}  // namespace plait
