// Reads environment variables.
#include "core/environment.h"

#include <cstdlib>

#include "core/fail.h"

namespace plait {

std::optional<std::string> environment_text(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

bool environment_flag(const char* name, bool otherwise) {
  auto text = environment_text(name);
  if (!text) return otherwise;
  if (*text != "0" && *text != "1") fail<ValueError>("{} must be 0 or 1, not '{}'", name, *text);
  return *text == "1";
}

}  // namespace plait
