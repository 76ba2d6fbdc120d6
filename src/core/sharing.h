// What sharing a device's memory with other code needs of the device.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>

namespace plait {

/// Streams are handles of the device's API. Errors are thrown in the name of `function`.
class Sharing {
 public:
  virtual ~Sharing() = default;

  /// The number that the device's API knows it by, or none for the host.
  virtual std::optional<int> ordinal() const = 0;
  /// Throws ValueError if it can tell that the bytes are not this device's memory.
  virtual void check_range(const char* function, const void* first, std::size_t bytes) = 0;

  /// The stream that Plait's work goes through.
  virtual void* own_stream() const = 0;
  /// Makes Plait's later work follow what `stream` holds now.
  virtual void wait_for(const char* function, void* stream) = 0;
  /// Makes Plait's later work follow what every stream of the process holds now.
  virtual void wait_for_all_streams() = 0;
  /// Makes the later work of `stream` follow what Plait has queued.
  virtual void make_wait(const char* function, void* stream) = 0;

  /// Calls `deleter`, which frees `bytes`, outside the engine lock once the queued work is done.
  virtual void release(std::function<void()> deleter, std::size_t bytes) noexcept = 0;
};

}  // namespace plait
