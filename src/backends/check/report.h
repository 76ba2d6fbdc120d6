// The wording of the faults that the `check` device finds.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "backends/check/launch.h"
#include "backends/check/memory.h"
#include "backends/check/races.h"

namespace plait::check {

inline bool is_access(const ir::Instruction& instruction) {
  using ir::Kind;
  Kind kind = instruction.kind;
  return kind == Kind::load || kind == Kind::store || kind == Kind::atomic;
}

/// One thread's run of one instruction.
struct Event {
  const ir::Instruction* instruction;
  std::uint32_t group;
  std::uint32_t thread;
  std::uint64_t phase;     // How many barriers that order its storage the group has passed.
  std::uint64_t barriers;  // How many of any kind.
};

/// An access that races with an earlier one, of which only the effects are known.
struct Race {
  Event later;
  std::size_t offset;  // A byte of the storage that both touch.
  Effects effects;
};

/// Throws each fault of a launch as a KernelError that says where it is and what to change.
class Reporter {
 public:
  explicit Reporter(const Launch& launch) : launch_(launch) {}

  [[noreturn]] void out_of_bounds(const Event& access, std::int64_t index,
                                  std::uint64_t length) const;
  [[noreturn]] void misaligned(const Event& access, std::int64_t index) const;
  [[noreturn]] void out_of_range(const Event& claim, std::int64_t index, std::int64_t extent) const;
  [[noreturn]] void unwritten(const Event& access, std::size_t element,
                              const Block::Writer& first_writer) const;
  [[noreturn]] void race(const Event& earlier, const Race& race) const;
  /// `arrived` threads, `arrival` among them, have got to a meeting that thread `absent` has not.
  [[noreturn]] void divergent(const Event& arrival, std::uint32_t absent,
                              std::size_t arrived) const;
  [[noreturn]] void alias(std::size_t written, std::size_t other) const;

  /// How later reports name this launch as the writer of a storage.
  Block::Writer as_writer(std::size_t storage) const;

 private:
  [[noreturn]] void raise(std::string_view fault, const std::string& account,
                          std::string_view remedy) const;
  std::string thread_name(std::uint32_t thread) const;
  std::string actor(const Event& event) const;
  std::string storage_name(std::size_t storage) const;
  std::string account(const Event& access, std::int64_t element) const;

  const Launch& launch_;
};

[[noreturn]] void report_unwritten_download(const Block::Writer& first_writer, std::size_t offset);

}  // namespace plait::check
