// A library that is opened at run time, so that one binary runs with or without it.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace plait {

/// Stays loaded for the life of the process.
class SharedLibrary {
 public:
  /// Opens the first of `candidates`, names or paths, that loads. If none does, `reason` gets the
  /// loader's complaint about the first.
  static std::optional<SharedLibrary> open(const std::vector<std::string>& candidates,
                                           std::string& reason);

  /// Points `function` at a symbol. Throws DeviceError if the library lacks it.
  template <class Function>
  void bind(Function*& function, const char* name) const {
    function = reinterpret_cast<Function*>(symbol(name));
  }

  bool has(const char* name) const;
  const std::string& path() const { return path_; }

 private:
  SharedLibrary(void* handle, std::string path) : handle_(handle), path_(std::move(path)) {}
  void* symbol(const char* name) const;

  void* handle_;
  std::string path_;
};

/// Adds a folder that holds GPU libraries, as the Python package does for those that pip brought.
void add_library_folder(const std::string& folder);

/// Those folders, each with a final slash. Back ends search them before any others.
std::vector<std::string> library_folders();

}  // namespace plait
