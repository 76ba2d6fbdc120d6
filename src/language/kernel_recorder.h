// The recording of a kernel: its parameters, its arrays, and how it reports a bad index.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "ir/collectives.h"
#include "language/form.h"
#include "language/recorder.h"

namespace plait::language {

struct Recording {
  ir::Program program;
  std::vector<Source> sources;  // One for each parameter.
  /// If there is one, the last buffer is the fault table, and this parameter is the slot in it.
  std::optional<std::size_t> fault_parameter;
  std::vector<std::string> errors;  // As in `FaultSite`.
};

class KernelRecorder final : public Recorder {
 public:
  /// What a parameter stands for, with an argument and an axis, so that it is passed only once.
  enum class Number : std::uint8_t {
    groups,
    threads,
    magic,
    shift,
    scalar,
    extent,
    size,
    stride,
    offset,
    fault_slot
  };

  struct Array {
    ir::StorageId storage;
    DType dtype;
    std::optional<std::size_t> argument;  // Otherwise it is shared or local, and has `shape`.
    Shape shape = {};
  };

  /// Runs the variant's body. Throws if that breaks a rule or a limit.
  static Recording record(const std::string& name, const Form& form);
  /// Throws KernelError, which names `feature`, unless a kernel is being recorded.
  static KernelRecorder& current(const char* feature);

  const Form& form;
  const plan::KernelLimits limits;

  ir::Value pass(Number number, std::size_t argument, std::size_t axis, DType dtype, Source source);
  /// The number of workgroups along an axis, as uint32.
  ir::Value groups(std::size_t axis);
  /// Throws ValueError, which names `call`, unless `dtype` holds every count up to `bound`.
  void check_holds(const char* call, DType dtype, std::int64_t bound) const;
  /// The position of an axis that may count from the last. Throws ValueError if there is none.
  std::size_t checked_axis(const char* call, int axis, std::size_t rank) const;

  detail::record::Storage argument_array(std::size_t position) const;
  detail::record::Storage declare(ir::Space space, DType dtype, const Shape& shape,
                                  SourceLine line);
  const Array& array(detail::record::Storage storage) const;
  /// What errors call it.
  const std::string& title(const Array& array) const {
    return builder.program().storage[static_cast<std::size_t>(array.storage)].name;
  }
  /// Throws TypeError if the device has no atomics on `dtype`.
  void check_atomics(DType dtype) const;

  /// Makes the launch fail where `in_range` is false.
  void require(ir::Value in_range, const Array& array, SourceLine line);
  void end_thread();

  /// Readies a barrier or collective at `line`. Throws unless workgroups are whole multiples of
  /// `threads`.
  void gather_threads(const char* call, int threads, SourceLine line);
  ir::Workgroup& workgroup() { return workgroup_; }

 private:
  KernelRecorder(const std::string& name, const Form& launch_form);

  void declare_arguments();
  void report_faults();
  void check_limits(const ir::Program& program) const;

  ir::Workgroup workgroup_;
  std::map<std::tuple<Number, std::size_t, std::size_t, DType>, std::uint32_t> parameters_;
  std::vector<Array> arrays_;
  Symbol fault_;  // A variable: 0, or 1 plus the place of an error in `recording_.errors`.
  std::optional<ir::StorageId> fault_table_;
  Recording recording_;
};

/// Ends the threads that lie beyond `Geometry::threads`.
void end_surplus_threads(KernelRecorder& recorder);

}  // namespace plait::language
