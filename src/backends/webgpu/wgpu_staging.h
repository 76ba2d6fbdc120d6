// Keeps wgpu from running out of memory in a write.
//
// wgpu stages each write in a new buffer, and gives the device up if it finds no memory for that.
// A buffer that it is asked for fails without harm, so one of the same kind tries the room first.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory>
#include <utility>

#include "backends/webgpu/device.h"

namespace plait::webgpu {

class StagingRoom {
 public:
  /// Makes an `upload` buffer, or gives null.
  using Create = std::function<std::unique_ptr<GpuBuffer>(std::size_t bytes)>;

  explicit StagingRoom(Create create) : create_(std::move(create)) {}

  /// Whether a write of this size would find room now.
  bool fits(std::size_t bytes) {
    for (std::size_t size : {std::max(cost_of(bytes), kTrialBytes), cost_of(bytes)}) {
      if (known_bytes_ < cost_of(bytes) && create_(size) != nullptr) known_bytes_ = size;
    }
    return known_bytes_ >= cost_of(bytes);
  }
  void note_write(std::size_t bytes) { known_bytes_ -= std::min(known_bytes_, cost_of(bytes)); }
  void note_new_buffer() { known_bytes_ = 0; }

  /// The reserve is for the writes of launches, which cannot be refused once they are recorded.
  /// Nothing else may take memory unless it is held.
  bool hold_reserve() {
    if (reserve_) return true;
    note_new_buffer();
    reserve_ = create_(kReserveBytes);
    return reserve_ != nullptr;
  }
  void release_reserve() { reserve_.reset(); }

 private:
  // One trial then serves hundreds of small writes.
  static constexpr std::size_t kTrialBytes = std::size_t{256} << 10;
  static constexpr std::size_t kReserveBytes = 2 * kUniformBytes;
  static constexpr std::size_t kMostPadding = 256;

  static std::size_t cost_of(std::size_t bytes) { return bytes + kMostPadding; }

  Create create_;
  std::unique_ptr<GpuBuffer> reserve_;
  std::size_t known_bytes_ = 0;  // What is left of the room that the last trial found.
};

}  // namespace plait::webgpu
