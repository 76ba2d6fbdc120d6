// A file in the JSON trace format that Perfetto and Chromium read.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace plait::trace {

/// A piece of work. Its name may be any text.
struct Event {
  const char* category = "";
  std::string name;
  std::int64_t bytes = 0;  // Read plus written; 0 if that does not apply.
};

/// Writes in batches, and is a whole JSON document after each.
class File {
 public:
  /// Throws FileError.
  explicit File(std::string path);
  ~File();
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  /// Adds a row to the viewer, and returns its number.
  int add_track(std::string_view name);
  /// Times are in nanoseconds.
  void add(int track, const Event& event, std::int64_t begin, std::int64_t end);
  /// A failure ends the trace with a warning, so that it costs the program none of its work.
  void flush() noexcept;

 private:
  bool write_batch();

  std::string path_;
  int process_;
  int descriptor_;
  int tracks_ = 0;
  std::int64_t end_ = 0;  // Of the events in the file, where its closing bracket starts.
  std::string batch_;
};

}  // namespace plait::trace
