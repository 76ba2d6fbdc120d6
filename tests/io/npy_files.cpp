// Builds .npy files without the code under test.
#include "io/npy_files.h"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <stdexcept>

namespace plait::test {

std::string npy_bytes(const std::string& dictionary, const std::string& data, int version) {
  std::string bytes = "\x93NUMPY";
  bytes += {static_cast<char>(version), '\0'};
  for (int i = 0; i < (version == 1 ? 2 : 4); ++i) {
    bytes += static_cast<char>(dictionary.size() >> 8 * i);
  }
  return bytes + dictionary + data;
}

std::string npy_dictionary(const std::string& descr, const std::string& shape, bool fortran_order) {
  return "{'descr': '" + descr + "', 'fortran_order': " + (fortran_order ? "True" : "False") +
         ", 'shape': " + shape + ", }";
}

TemporaryFolder::TemporaryFolder()
    : root_(std::filesystem::temp_directory_path() / "plait-XXXXXX") {
  if (::mkdtemp(root_.data()) == nullptr) throw std::runtime_error("cannot create " + root_);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(root_, ignored);
}

std::string TemporaryFolder::write(const std::string& name, const std::string& bytes) const {
  std::ofstream(path(name), std::ios::binary) << bytes;
  return path(name);
}

std::string TemporaryFolder::read(const std::string& name) const {
  std::ifstream file(path(name), std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

std::vector<std::string> TemporaryFolder::names() const {
  std::vector<std::string> found;
  for (const auto& entry : std::filesystem::directory_iterator(root_)) {
    found.push_back(entry.path().filename());
  }
  return found;
}

}  // namespace plait::test
