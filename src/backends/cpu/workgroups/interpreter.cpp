// Joins the translation of a kernel to the batches that run it.
#include "backends/cpu/workgroups/interpreter.h"

#include "backends/cpu/float_mode.h"
#include "backends/cpu/workgroups/batch.h"

namespace plait::cpu {

struct Interpreter::Code {
  workgroups::Routine routine;
};

Interpreter::Interpreter(const ir::Program& kernel, bool monitored)
    : code_(std::make_unique<Code>(Code{workgroups::translate(kernel, monitored)})) {}

Interpreter::~Interpreter() = default;

std::size_t Interpreter::workspace_bytes() const {
  return workgroups::Batch::workspace_bytes(code_->routine);
}

std::uint32_t Interpreter::batch_size() const {
  return static_cast<std::uint32_t>(code_->routine.extents[0]);
}

void Interpreter::run(const Arguments& arguments, std::uint32_t first, std::uint32_t last,
                      std::byte* workspace, Monitor* monitor) const {
  DefaultFloatMode mode;
  workgroups::Batch(code_->routine, arguments, workspace, monitor).run(first, last);
}

std::string Interpreter::listing() const { return to_string(code_->routine); }

}  // namespace plait::cpu
