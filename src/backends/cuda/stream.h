// One GPU's context, and the stream that all of Plait's work on it goes through.
#pragma once

#include "backends/cuda/api.h"

namespace plait::cuda {

struct Stream {
  /// Makes the context current, and then restores the caller's.
  class Scope {
   public:
    explicit Scope(const Stream& stream) : api_(stream.api) {
      // A failure here is reported by the call that needs the context.
      pushed_ = api_.push_context(stream.context) == 0;
    }
    ~Scope() {
      Handle popped = nullptr;
      if (pushed_) api_.pop_context(&popped);
    }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    const DriverApi& api_;
    bool pushed_;
  };

  /// Uses the device's primary context, which the CUDA runtime and other libraries share.
  Stream(const DriverApi& driver, int device) : api(driver), ordinal(device) {
    api.check(api.retain_primary_context(&context, device), "opening the device");
    Scope scope(*this);
    api.check(api.create_stream(&handle, kNonBlockingStream), "creating a stream");
  }

  const DriverApi& api;
  const int ordinal;
  Handle context = nullptr;
  Handle handle = nullptr;
};

}  // namespace plait::cuda
