// The threads that share a large step's tasks.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>

namespace plait::cpu {

/// PLAIT_NUM_THREADS, or else the number of processors that this thread may run on. Throws
/// ValueError if the variable is not a sensible count.
int default_thread_count();

/// Workers start when first needed, run in the default floating-point mode, and sleep between jobs.
/// One thread at a time may use a pool.
class ThreadPool {
 public:
  /// Takes a task's index, and that of its thread, which is below `size()`. It may throw only
  /// by calling `checkpoint`.
  using Task = std::function<void(std::int64_t task, int thread)>;

  /// `size` counts the calling thread.
  explicit ThreadPool(int size);
  ~ThreadPool();

  int size() const { return size_; }

  /// Returns when all `count` tasks are done. The caller takes tasks too and waits only for those
  /// that a worker has begun, so the job ends even if no worker ever wakes.
  void run(std::int64_t count, const Task& task);

  /// A long task calls this every few milliseconds at least. It is `plait::checkpoint` on the
  /// thread that called `run`; once that has thrown, it ends the workers' tasks too.
  static void checkpoint();

 private:
  class Crew;

  void forget_inherited_crew();

  int size_;
  std::unique_ptr<Crew> crew_;
};

}  // namespace plait::cpu
