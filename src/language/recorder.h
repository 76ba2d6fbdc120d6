// Turns a user's symbols, variables and blocks into IR, and says what is wrong with them.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/fail.h"
#include "ir/builder.h"
#include "language/ranges.h"
#include "plait/detail/record.h"

namespace plait::language {

using detail::SourceLine;
using detail::record::Symbol;
using detail::record::Symbols;

/// The recording of a scalar function, or the base of that of a kernel. While it lives it is the
/// current one of its thread.
class Recorder {
 public:
  /// A `sealed` block is an operator that a collective applies.
  enum class Block : std::uint8_t { branch, loop, sealed };

  explicit Recorder(const std::string& name, std::uint32_t group_size = 1);
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  virtual ~Recorder();

  /// Throws KernelError if this thread is recording nothing.
  static Recorder& current();

  ir::Builder builder;
  Ranges ranges{builder.program()};

  const std::string& name() const { return builder.program().name; }
  template <class E = KernelError, class... Args>
  [[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) const {
    fail<E>("{}: {}", name(), fmt::format(format, std::forward<Args>(args)...));
  }

  std::uint64_t serial() const { return serial_; }
  Symbol symbol(ir::Value value) const { return {serial_, value.id(), false}; }
  Symbols symbols(const ir::Values& values) const;
  /// Throws KernelError if the symbol is of another recording, or of a block that has ended.
  ir::Value value(Symbol symbol);
  ir::Values values(std::span<const Symbol> symbols);
  /// Throws KernelError unless this is the recording that `serial` names.
  void check_owns(std::uint64_t serial) const;
  /// Throws KernelError unless the block that recorded instruction `id` is still open.
  void check_visible(ir::Id id) const;

  Symbol variable(ir::Value initial);
  void assign(Symbol variable, ir::Value value);

  /// Each opens a block, which `close` ends.
  void open_if(ir::Value condition, SourceLine line);
  void open(Block kind, SourceLine line);
  void close();
  /// Throws KernelError unless there is a loop for `statement` to jump in.
  void check_in_loop(const char* statement, SourceLine line) const;
  /// Throws KernelError inside a sealed block that began after instruction `since`. How often an
  /// operator runs differs between devices, so it may have no effect.
  void check_may(const char* effect, ir::Id since = 0) const;

  /// Notes what holds until the innermost block ends.
  void learn_less(ir::Value a, ir::Value b);
  /// Whether `0 <= index < extent` is sure to hold here.
  bool proves_within(ir::Value index, ir::Value extent);

  ir::Program finish(const ir::Values& results = {});

 private:
  struct OpenBlock {
    Block kind;
    ir::Id first;
    SourceLine line;
    std::vector<std::pair<ir::Id, ir::Id>> less = {};
  };
  struct EndedBlock {
    ir::Id first;
    ir::Id last;
    SourceLine line;
  };
  struct Slot {
    ir::Variable variable;
    ir::Id declaration;
    ir::Value latest;  // What the variable held at instruction `since`.
    ir::Id since;
  };

  ir::Id next_id() const { return static_cast<ir::Id>(builder.program().code.size()); }
  Slot& slot(Symbol variable);
  ir::Value read(Slot& slot);
  void learn(ir::Id condition);

  std::uint64_t serial_;
  Recorder* outer_;
  std::vector<OpenBlock> open_;
  std::vector<EndedBlock> ended_;  // Inner ones before those around them.
  std::vector<Slot> slots_;
};

}  // namespace plait::language
