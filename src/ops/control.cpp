// The public face of the planner and of the counters.
#include "plait/control.h"

#include <vector>

#include "backends/registry.h"
#include "core/counters.h"
#include "core/engine_lock.h"
#include "ops/access.h"
#include "plan/evaluate.h"
#include "plan/sharing.h"

namespace plait {

void detail::eval(std::initializer_list<const Array*> arrays) {
  std::vector<graph::NodeRef> roots;
  roots.reserve(arrays.size());
  for (const Array* x : arrays) roots.push_back(ops::ref_of("eval", *x));
  plan::evaluate(roots);
}

void eval(std::span<const Array> arrays) {
  std::vector<graph::NodeRef> roots;
  roots.reserve(arrays.size());
  for (const Array& x : arrays) roots.push_back(ops::ref_of("eval", x));
  plan::evaluate(roots);
}

void synchronize() {
  {
    EngineLock lock;
    plan::finish_reading_exposed([](const graph::Node&) { return true; });
  }
  backends::synchronize_all();
}

std::string explain(const Array& x) { return plan::explain(ops::ref_of("explain", x)); }

Stats stats() {
  EngineLock lock;
  const Counters& now = counters();
  return {now.launches, now.compiles, now.bytes_in_use, now.peak_bytes, now.bytes_copied};
}

void reset_peak_bytes() {
  EngineLock lock;
  counters().peak_bytes = counters().bytes_in_use;
}

}  // namespace plait
