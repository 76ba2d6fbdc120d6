// Finds the driver and NVRTC at run time.
#include "backends/cuda/api.h"

#include <string>
#include <vector>

#include "core/environment.h"
#include "core/fail.h"
#include "core/shared_library.h"

namespace plait::cuda {
namespace {

constexpr int kOldestNvrtc = 12;
constexpr int kNewestNvrtc = 13;

// What the user can do about a status of the driver.
const char* remedy_for(int status) {
  switch (status) {
    case 3:  // NOT_INITIALIZED
      return "CUDA does not work in a process that was forked after it had started; start workers "
             "afresh. Otherwise, check `nvidia-smi`.";
    case 34:  // STUB_LIBRARY
      return "Take the toolkit's folder of stubs off the library path.";
    case 46:  // DEVICE_UNAVAILABLE
      return "Another process may have the GPU to itself; check `nvidia-smi`.";
    case kNoDevice: return "Check `nvidia-smi` and CUDA_VISIBLE_DEVICES.";
    case 200:  // INVALID_IMAGE
    case 209:  // NO_BINARY_FOR_GPU
    case 222:  // UNSUPPORTED_PTX_VERSION
      return "Update the driver, or set PLAIT_NVRTC_LIBRARY to an NVRTC of its version.";
    case 702:  // LAUNCH_TIMEOUT
      return "A kernel ran longer than a GPU with a display allows. Restart the program, and split "
             "the work.";
    case 803:  // SYSTEM_DRIVER_MISMATCH
    case 804:  // COMPAT_NOT_SUPPORTED_ON_DEVICE
      return "libcuda and the kernel module differ in version. Reboot, or reinstall the driver.";
    case 900:  // STREAM_CAPTURE_UNSUPPORTED
    case 901:  // STREAM_CAPTURE_INVALIDATED
    case 906:  // STREAM_CAPTURE_IMPLICIT
      return "Other code is capturing a CUDA graph. Call Plait before or after that.";
    default: break;
  }
  // From ILLEGAL_ADDRESS to LAUNCH_FAILED, nearly all leave the context unusable.
  if (status >= 700 && status <= 719) {
    return "If a kernel faulted, or other code reset the device, its arrays are lost until the "
           "program restarts. PLAIT_DEVICE=check finds faults in kernels.";
  }
  return "Check `nvidia-smi` and the driver's installation, and restart the program.";
}

#define PLAIT_BIND(member, symbol, parameters) library->bind(api.member, #symbol);
#define PLAIT_BIND_IF_THERE(member, symbol, parameters) \
  if (library->has(#symbol)) library->bind(api.member, #symbol);

DriverApi open_driver_api() {
  std::string reason;
  auto library = SharedLibrary::open({"libcuda.so.1"}, reason);
  if (!library) {
    fail<DeviceError>(
        "cuda is unavailable: the NVIDIA driver was not found ({}). It needs an NVIDIA GPU and its "
        "driver; in a container, pass the GPU through.",
        reason);
  }
  DriverApi api;
  PLAIT_CUDA_FUNCTIONS(PLAIT_BIND)
  PLAIT_OPTIONAL_CUDA_FUNCTIONS(PLAIT_BIND_IF_THERE)
  if (int status = api.init(0); status != 0) {
    const char* text = nullptr;
    api.error_string(status, &text);
    fail<DeviceError>("cuda is unavailable: {}. {}", text != nullptr ? text : "the driver failed",
                      remedy_for(status));
  }
  return api;
}

NvrtcApi open_nvrtc_api(int newest) {
  if (newest < kOldestNvrtc) {
    fail<DeviceError>("cuda is unavailable: the NVIDIA driver is for CUDA {}. Install one for {}+.",
                      newest, kOldestNvrtc);
  }
  newest = std::min(newest, kNewestNvrtc);
  std::vector<std::string> candidates;
  if (auto chosen = environment_text("PLAIT_NVRTC_LIBRARY")) {
    candidates = {*chosen};
  } else {
    for (int major = newest; major >= kOldestNvrtc; --major) {
      for (const std::string& folder : toolkit_folders()) {
        candidates.push_back(fmt::format("{}libnvrtc.so.{}", folder, major));
      }
    }
  }
  std::string reason;
  auto library = SharedLibrary::open(candidates, reason);
  if (!library) {
    fail<DeviceError>(
        "cuda is unavailable: NVRTC was not found ({}). Install the CUDA {} toolkit, or set "
        "PLAIT_NVRTC_LIBRARY to a libnvrtc.so. For Python, install the extra plait[cuda].",
        reason, newest);
  }
  NvrtcApi api;
  PLAIT_NVRTC_FUNCTIONS(PLAIT_BIND)
  return api;
}

#undef PLAIT_BIND
#undef PLAIT_BIND_IF_THERE

}  // namespace

void DriverApi::check(int status, const char* doing) const {
  if (status == 0) return;
  const char* text = nullptr;
  error_string(status, &text);
  if (text == nullptr) text = "unknown error";
  if (status == kOutOfMemory) fail<MemoryError>("cuda ran out of memory while {}", doing);
  fail<DeviceError>("cuda failed while {}: {} (error {}). {}", doing, text, status,
                    remedy_for(status));
}

std::vector<std::string> toolkit_folders() {
  std::vector<std::string> folders = library_folders();
  folders.insert(folders.end(), {"", PLAIT_CUDA_DIR "/lib/", "/usr/local/cuda/lib64/"});
  return folders;
}

const DriverApi& driver_api() {
  static const DriverApi kApi = open_driver_api();
  return kApi;
}

const NvrtcApi& nvrtc_api(int newest) {
  static const NvrtcApi kApi = open_nvrtc_api(newest);
  return kApi;
}

}  // namespace plait::cuda
