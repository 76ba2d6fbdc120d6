// A WebGPU device's memory, and the order of all work on it.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "backends/webgpu/device.h"
#include "core/memory.h"

namespace plait::webgpu {

/// Makes transfers and dispatches take effect in the order of the calls, in few submissions.
class Queue final : public Memory {
 public:
  Queue(const std::string& name, Device& device);
  ~Queue() override;

  void upload(const void* from, const Buffer& to, std::size_t bytes) override;
  void download(const Buffer& from, std::size_t offset, void* to, std::size_t bytes) override;
  void copy(const Buffer& from, const Buffer& to, std::size_t bytes) override;
  void synchronize() override;

  /// Runs `groups` workgroups, with `uniforms` at binding 0 and `buffers` after it.
  void dispatch(const Pipeline& pipeline, std::uint32_t groups,
                std::span<const std::uint32_t> uniforms, std::span<const Buffer* const> buffers);
  /// Drops what is kept for a pipeline that is about to be destroyed.
  void forget(const Pipeline& pipeline) noexcept;

  /// If set, it ends each download and `synchronize`, with no command left unsubmitted. It may
  /// throw.
  std::function<void()> check_results;

  /// Calls `record`, and keeps the few commands that it records from being split by a submission.
  void in_one_submission(const std::function<void()>& record);
  Submission submit_without_waiting();
  /// Other threads may have used the queue by the time that it returns.
  void wait(Submission submission);
  /// Whether a wait has seen it finish.
  bool has_finished(Submission submission) const {
    return in_flight_.empty() || in_flight_.front().submission > submission;
  }

 private:
  struct Block {
    std::unique_ptr<GpuBuffer> buffer;
    std::uint64_t last_batch = 0;  // The latest with a command that uses it.
  };

  /// The commands since the last submission.
  struct Batch {
    std::uint64_t number = 1;
    int commands = 0;
    std::uint64_t groups = 0;
    std::size_t held_bytes = 0;  // Outside the pool, and not free until the batch has run.
  };

  struct InFlight {
    Submission submission;
    std::size_t held_bytes;
  };

  /// A buffer that the host can map, and the latest submission that uses it.
  struct Stage {
    std::unique_ptr<GpuBuffer> buffer;
    Submission submission = 0;
  };
  /// Two, so that the host copies one chunk while the device copies another.
  using Stages = std::array<Stage, 2>;

  void* allocate_block(std::size_t bytes) override;
  void free_block(void* block, std::size_t bytes) noexcept override;

  /// The buffer, for a command of the open batch.
  GpuBuffer& use(const Buffer& buffer) const;
  std::unique_ptr<GpuBuffer> create_own_buffer(Usage usage, std::size_t bytes);
  Stages create_stages(Usage usage);
  void download(Stages& stages, const Buffer& from, std::size_t offset, void* to,
                std::size_t bytes);
  const BindGroup& bind_group(const Pipeline& pipeline, std::size_t uniform_bytes,
                              std::span<const Buffer* const> buffers);
  void drop_bind_groups() noexcept;
  void write(const std::byte* from, const Buffer& to, std::size_t bytes);
  /// Where these words are in the uniform buffer, with `room` words from there to bind.
  std::size_t place_uniforms(std::span<const std::uint32_t> words, std::size_t room);
  void write_uniforms();
  void copy_by_kernel(const Buffer& from, const Buffer& to, std::size_t bytes);
  void submit_if_due();
  /// Also waits while the host is too far ahead.
  void submit();
  void wait_for_turn();
  void run_check();

  std::string name_;
  Device& device_;
  Batch batch_;
  int batch_limit_ = 1;
  bool keeps_batch_open_ = false;
  std::deque<InFlight> in_flight_;
  std::size_t in_flight_bytes_ = 0;

  std::unique_ptr<GpuBuffer> uniform_buffer_;
  // A write delays a submission by 9 us on an H100, so a loop reuses the words that are there.
  std::vector<std::uint32_t> uniforms_;
  std::size_t written_uniforms_ = 0;  // The rest are those of the open batch.
  static constexpr int kUniformHashBits = 12;
  std::array<std::size_t, 1 << kUniformHashBits> uniform_places_ = {};  // Guesses, by hash.
  std::unique_ptr<Pipeline> copier_;  // Compiled for the first large copy.
  Stages upload_stages_;
  // Those that no download is using. A second may start while the first waits.
  std::list<Stages> download_stages_;

  // The pool hands out the same blocks again and again, and a kept group halves a launch's cost.
  std::map<const Pipeline*, std::map<std::vector<GpuBuffer*>, std::unique_ptr<BindGroup>>>
      bind_groups_;
  std::size_t bind_group_count_ = 0;
  std::vector<GpuBuffer*> bound_;  // Scratch space for a key of `bind_groups_`.
};

}  // namespace plait::webgpu
