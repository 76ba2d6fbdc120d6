// Finds OpenBLAS at run time.
#include "backends/cpu/routines/openblas.h"

#include <algorithm>
#include <string>
#include <vector>

#include "core/fail.h"
#include "core/shared_library.h"

namespace plait::cpu {
namespace {

SharedLibrary open_openblas() {
  std::vector<std::string> candidates;
  for (const std::string& folder : library_folders()) {
    candidates.push_back(folder + "libscipy_openblas.so");
  }
  candidates.emplace_back("libopenblas.so.0");
  std::string reason;
  auto library = SharedLibrary::open(candidates, reason);
  if (!library) {
    SharedLibrary::open({candidates.back()}, reason);
    fail<DeviceError>(
        "OpenBLAS was not found ({}). On Debian or Ubuntu, install libopenblas0; for Python, the "
        "package scipy-openblas32.",
        reason);
  }
  return *library;
}

void set_threads(int count) {
  static auto* const kSet = openblas_function<void(int)>("openblas_set_num_threads");
  kSet(count);
}

int threads() {
  static auto* const kGet = openblas_function<int()>("openblas_get_num_threads");
  return kGet();
}

}  // namespace

void* openblas_symbol(const char* name) {
  static const SharedLibrary kLibrary = open_openblas();
  // The wheel's library has a prefix on every name.
  static const std::string kPrefix = kLibrary.has("scipy_cblas_sgemm") ? "scipy_" : "";
  void (*function)() = nullptr;
  kLibrary.bind(function, (kPrefix + name).c_str());
  return reinterpret_cast<void*>(function);
}

// Setting even the same count restarts the threads that a fork has stopped. Left to do that itself,
// the LU factorisation of OpenBLAS 0.3.30 deadlocks, in the parent too.
OpenBlasThreads::OpenBlasThreads(int most) : before_(threads()) {
  set_threads(std::min(most, before_));
}

OpenBlasThreads::~OpenBlasThreads() {
  if (threads() != before_) set_threads(before_);
}

}  // namespace plait::cpu
