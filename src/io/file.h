// Files that are read to the byte and written all or nothing. Errors leave naming the function and
// the file to the caller.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace plait::io {

/// Owns an open file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { close(); }

  /// False, with `errno` set, on failure.
  bool open(const std::string& path, int flags);
  bool close();
  int get() const { return number_; }

 private:
  int number_ = -1;
};

/// A regular file, whose size is known before anything is read. Throws FileError.
class InputFile {
 public:
  explicit InputFile(const std::string& path);

  std::uint64_t bytes_left() const { return bytes_left_; }
  /// Reads exactly `bytes`, which is at most `bytes_left()`.
  void read(void* to, std::size_t bytes);

 private:
  Descriptor file_;
  std::uint64_t bytes_left_ = 0;
};

/// A temporary file that takes the place of `path` on `commit`, and is otherwise removed. It keeps
/// the permissions of the file that it replaces, and follows symbolic links. Throws FileError.
class ReplacementFile {
 public:
  explicit ReplacementFile(const std::string& path);
  ~ReplacementFile();

  void write(const void* from, std::size_t bytes);
  void commit();

 private:
  std::string target_;
  std::string temporary_;  // Empty once committed.
  Descriptor file_;
};

}  // namespace plait::io
