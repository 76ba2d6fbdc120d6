// Builds .npy files byte by byte, in a folder that lasts for one test.
#pragma once

#include <string>
#include <vector>

namespace plait::test {

/// A file of this major version, with the dictionary and the elements exactly as given.
std::string npy_bytes(const std::string& dictionary, const std::string& data, int version = 1);

/// The dictionary as NumPy writes it.
std::string npy_dictionary(const std::string& descr, const std::string& shape,
                           bool fortran_order = false);

template <class T>
std::string bytes_of(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  std::string path(const std::string& name) const { return root_ + "/" + name; }
  /// Returns the file's path.
  std::string write(const std::string& name, const std::string& bytes) const;
  std::string read(const std::string& name) const;
  /// In no particular order, hidden ones included.
  std::vector<std::string> names() const;

 private:
  std::string root_;
};

}  // namespace plait::test
