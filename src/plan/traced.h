// Steps and kernels that show themselves in the trace.
#pragma once

#include <memory>
#include <string>

#include "plan/executor.h"

namespace plait::plan {

/// The kind of a step and its main operations, such as "reduce: subtract, exp, add".
std::string trace_name(const Step& step);

/// These return `prepared` itself if tracing is off.
std::unique_ptr<PreparedStep> traced(std::unique_ptr<PreparedStep> prepared, const Step& step,
                                     Backend& device);
std::unique_ptr<PreparedKernel> traced(std::unique_ptr<PreparedKernel> prepared,
                                       const ir::Program& kernel, Backend& device);

}  // namespace plait::plan
