// Shares a GPU's memory with other CUDA code, ordered by events.
#pragma once

#include <deque>

#include "backends/cuda/stream.h"
#include "core/sharing.h"

namespace plait::cuda {

class StreamSharing final : public Sharing {
 public:
  explicit StreamSharing(const Stream& stream);
  ~StreamSharing() override;
  StreamSharing(const StreamSharing&) = delete;
  StreamSharing& operator=(const StreamSharing&) = delete;

  std::optional<int> ordinal() const override { return stream_.ordinal; }
  void check_range(const char* function, const void* first, std::size_t bytes) override;
  void* own_stream() const override { return stream_.handle; }
  void wait_for(const char* function, void* stream) override;
  void wait_for_all_streams() override;
  void make_wait(const char* function, void* stream) override;
  void release(std::function<void()> deleter, std::size_t bytes) noexcept override;

  /// Releases the memory that the GPU has finished with by now.
  void collect() noexcept;

 private:
  // Borrowed memory that no array needs, but queued work may.
  struct Returning {
    Handle done;
    std::function<void()> deleter;
    std::size_t bytes;
  };

  /// Makes the later work of `second` follow what `first` holds now. `callers` is one of the two.
  void order(const char* function, Handle first, Handle second, Handle callers);
  /// An event behind the queued work, or null if there is none left.
  Handle mark_queued_work() const noexcept;
  void release_oldest() noexcept;

  const Stream& stream_;
  const DriverApi& api_;
  Handle event_ = nullptr;  // A wait keeps what the event stood for, so one serves every wait.
  std::deque<Returning> returning_;
  std::size_t returning_bytes_ = 0;
};

/// Throws ValueError if only a GPU can read `address`. It can tell once a CUDA device is open.
void check_not_on_gpu(const char* function, const void* address);

}  // namespace plait::cuda
