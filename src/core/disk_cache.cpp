// One file for each entry: a checksum, then the bytes.
#include "core/disk_cache.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "core/environment.h"

namespace plait {
namespace {

// It covers the key too, so that a file under the wrong name is no hit.
std::string checksum(const Digest& key, std::string_view bytes) {
  return digest_of(key.hex() + digest_of(bytes).hex()).hex();
}

}  // namespace

std::string DiskCache::default_folder() {
  if (auto folder = environment_text("PLAIT_CACHE_DIR")) return *folder;
  if (auto caches = environment_text("XDG_CACHE_HOME")) return *caches + "/plait";
  if (auto home = environment_text("HOME")) return *home + "/.cache/plait";
  return "";
}

std::optional<std::string> DiskCache::find(const Digest& key) const {
  if (folder_.empty()) return std::nullopt;
  std::string name = key.hex();
  std::ifstream file(folder_ + '/' + name, std::ios::binary);
  std::string expected(name.size(), '\0');
  if (!file.read(expected.data(), static_cast<std::streamsize>(expected.size()))) {
    return std::nullopt;
  }
  std::ostringstream rest;
  rest << file.rdbuf();
  std::string bytes = rest.str();
  if (checksum(key, bytes) != expected) return std::nullopt;
  return bytes;
}

void DiskCache::insert(const Digest& key, std::string_view bytes) const {
  if (folder_.empty()) return;
  std::error_code ignored;
  if (std::filesystem::create_directories(folder_, ignored)) chmod(folder_.c_str(), S_IRWXU);
  // Written under another name first, so that a reader sees all of an entry or none.
  std::string path = folder_ + '/' + key.hex();
  std::string draft = path + ".XXXXXX";
  int file = mkstemp(draft.data());
  if (file < 0) return;
  std::string entry = checksum(key, bytes).append(bytes);
  bool whole = write(file, entry.data(), entry.size()) == static_cast<ssize_t>(entry.size());
  if (close(file) != 0 || !whole || std::rename(draft.c_str(), path.c_str()) != 0) {
    unlink(draft.c_str());
  }
}

}  // namespace plait
