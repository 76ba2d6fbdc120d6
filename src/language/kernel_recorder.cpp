// What surrounds the body of a kernel, and the limits that it must keep.
#include "language/kernel_recorder.h"

#include <algorithm>

#include "ops/check.h"

namespace plait::language {
namespace {

using detail::Role;
using detail::record::Storage;
using ir::Space;
using ir::Value;

// For each thread, on every device. A GPU reserves this for all the threads that it can hold.
constexpr std::int64_t kMaxLocalBytes = 8 << 10;

// Far beyond any limit, but small enough for sums and products of lengths not to overflow.
constexpr std::int64_t kMaxLength = 1 << 28;

std::int64_t bytes_in(Space space, const ir::Program& program) {
  std::int64_t bytes = 0;
  for (const ir::Storage& storage : program.storage) {
    if (storage.space == space)
      bytes += storage.length * static_cast<std::int64_t>(itemsize(storage.dtype));
  }
  return bytes;
}

}  // namespace

KernelRecorder::KernelRecorder(const std::string& name, const Form& launch_form)
    : Recorder(name, static_cast<std::uint32_t>(element_count(launch_form.group_size))),
      form(launch_form),
      limits(form.device->kernel_limits()),
      workgroup_(builder, limits.has_fast_shuffles),
      fault_(variable(builder.integer(int32, 0))) {}

Recording KernelRecorder::record(const std::string& name, const Form& form) {
  KernelRecorder recorder(name, form);
  SmallVector<std::uint32_t, 3> group_shape;
  for (std::size_t axis = 0; axis < form.group_size.size(); ++axis) {
    group_shape.push_back(static_cast<std::uint32_t>(form.group_size[axis]));
    recorder.groups(axis);  // `Program::group_shape` wants these to be the first parameters.
  }
  recorder.builder.set_group_shape(group_shape);
  recorder.declare_arguments();
  end_surplus_threads(recorder);
  form.variant->body();
  if (!recorder.recording_.errors.empty()) recorder.report_faults();
  recorder.check_limits(recorder.builder.program());
  recorder.recording_.program = recorder.finish();
  return std::move(recorder.recording_);
}

KernelRecorder& KernelRecorder::current(const char* feature) {
  Recorder& recorder = Recorder::current();
  auto* kernel = dynamic_cast<KernelRecorder*>(&recorder);
  if (kernel == nullptr) {
    recorder.refuse("only a Kernel can use {}; a function has its parameters, Var and Vec",
                    feature);
  }
  return *kernel;
}

Value KernelRecorder::pass(Number number, std::size_t argument, std::size_t axis, DType dtype,
                           Source source) {
  auto [entry, is_new] = parameters_.try_emplace({number, argument, axis, dtype});
  if (is_new) {
    entry->second = builder.declare_parameter(dtype);
    recording_.sources.push_back(std::move(source));
  }
  return builder.parameter(entry->second);
}

Value KernelRecorder::groups(std::size_t axis) {
  return pass(Number::groups, 0, axis, uint32,
              [axis](const Numbers& numbers) { return numbers.geometry.groups[axis]; });
}

void KernelRecorder::check_holds(const char* call, DType dtype, std::int64_t bound) const {
  if (dtype == int32 && bound > INT32_MAX) {
    refuse<ValueError>("{0}() may be 2^31 or more in this launch; use {0}<std::int64_t>()", call);
  }
}

std::size_t KernelRecorder::checked_axis(const char* call, int axis, std::size_t rank) const {
  return ops::checked_axis(fmt::format("{}: {}", name(), call).c_str(), axis, rank);
}

void KernelRecorder::declare_arguments() {
  const std::vector<detail::Parameter>& parameters = form.variant->parameters;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    Role role = parameters[i].role;
    if (role == Role::scalar || role == Role::function) continue;
    if (role == Role::atomic) check_atomics(parameters[i].dtype);
    ir::StorageId storage =
        builder.declare({.space = role == Role::input ? Space::input : Space::output,
                         .name = fmt::format("argument {}", i + 1)});
    arrays_.push_back({storage, parameters[i].dtype, i});
  }
}

Storage KernelRecorder::argument_array(std::size_t position) const {
  auto found = std::find_if(arrays_.begin(), arrays_.end(),
                            [&](const Array& array) { return array.argument == position; });
  return {serial(), static_cast<std::uint32_t>(found - arrays_.begin())};
}

Storage KernelRecorder::declare(Space space, DType dtype, const Shape& shape, SourceLine line) {
  std::string called = fmt::format(
      "the {} array of {}", space == Space::shared ? "shared" : "local", ir::to_string(line));
  ops::check_shape(fmt::format("{}: {}", name(), called).c_str(), shape);
  std::int64_t length = element_count(shape);
  if (length == 0 || length > kMaxLength) {
    refuse<ValueError>("{} has shape {}, which is {}", called, shape,
                       length == 0 ? "empty" : "beyond the limit of any device");
  }
  ir::StorageId storage =
      builder.declare({space, dtype, static_cast<std::uint32_t>(length), called});
  arrays_.push_back({storage, dtype, std::nullopt, shape});
  return {serial(), static_cast<std::uint32_t>(arrays_.size() - 1)};
}

const KernelRecorder::Array& KernelRecorder::array(Storage storage) const {
  check_owns(storage.recording);
  return arrays_[storage.id];
}

void KernelRecorder::check_atomics(DType dtype) const {
  if (itemsize(dtype) == 8 && !limits.has_64_bit_atomics) {
    refuse<TypeError>("{} has no 64-bit atomics, so none on {}; use a 32-bit dtype",
                      form.device->info().name, dtype);
  }
}

void KernelRecorder::require(Value in_range, const Array& array, SourceLine line) {
  std::string error = fmt::format(
      "{}: an index into {} was out of range at {}; the check device names the thread and the "
      "index",
      name(), title(array), ir::to_string(line));
  std::vector<std::string>& errors = recording_.errors;
  if (errors.empty() || errors.back() != error) errors.push_back(error);
  assign(fault_, select(in_range, value(fault_), errors.size()));
}

// One write as the thread ends keeps branches away from the accesses.
void KernelRecorder::report_faults() {
  Value fault = value(fault_);
  if (limits.checks || builder.known(fault) == Bits{0}) return;
  if (!fault_table_) {
    fault_table_ = builder.declare({Space::output});
    recording_.fault_parameter = recording_.sources.size();
  }
  Value slot = pass(Number::fault_slot, 0, 0, uint32, [](const Numbers&) { return 0; });
  builder.if_(fault != 0, [&] { builder.store(*fault_table_, slot, fault); });
}

void KernelRecorder::end_thread() {
  report_faults();
  builder.emit({.kind = ir::Kind::return_});
}

void KernelRecorder::gather_threads(const char* call, int threads, SourceLine line) {
  std::string place = fmt::format("{} at {}", call, ir::to_string(line));
  check_may("waits for other threads");
  if (std::find(form.is_ragged.begin(), form.is_ragged.end(), true) != form.is_ragged.end()) {
    refuse<ValueError>(
        "{} needs whole workgroups, but threads is no multiple of group_size {}; give groups, and "
        "guard the accesses",
        place, form.group_size);
  }
  if (element_count(form.group_size) % threads != 0) {
    refuse<ValueError>("{} needs workgroups of a multiple of {} threads, not {}", place, threads,
                       form.group_size);
  }
  builder.attribute_to(line);
}

void KernelRecorder::check_limits(const ir::Program& program) const {
  const std::string& device = form.device->info().name;
  if (std::int64_t bytes = bytes_in(Space::shared, program); bytes > limits.shared_bytes) {
    refuse<ValueError>("it needs {} bytes of shared memory, and {} has {} for a workgroup", bytes,
                       device, limits.shared_bytes);
  }
  if (std::int64_t bytes = bytes_in(Space::local, program); bytes > kMaxLocalBytes) {
    refuse<ValueError>("its local arrays take {} bytes, and the limit is {}", bytes,
                       kMaxLocalBytes);
  }
  auto buffers = std::count_if(program.storage.begin(), program.storage.end(),
                               [](const ir::Storage& storage) { return is_global(storage.space); });
  if (buffers > limits.max_buffers) {
    refuse<ValueError>("it needs {} buffers{}, and {} allows a kernel {}", buffers,
                       fault_table_ ? ", one of them for its index checks" : "", device,
                       limits.max_buffers);
  }
}

}  // namespace plait::language
