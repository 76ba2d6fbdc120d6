// Loads wgpu-native and lists its adapters.
#include "backends/webgpu/wgpu_library.h"

#include <algorithm>
#include <cstdlib>

#include "core/environment.h"
#include "core/fail.h"
#include "core/shared_library.h"

namespace plait::webgpu {
namespace {

constexpr std::uint32_t kNvidia = 0x10de;

constexpr std::string_view kLibraryRemedy =
    "Set PLAIT_WGPU_LIBRARY to the path of wgpu-native 29; `pip install wgpu==0.32.0` brings it as "
    "wgpu/resources/libwgpu_native-release.so.";

std::vector<std::string> candidates() {
  if (auto path = environment_text("PLAIT_WGPU_LIBRARY")) return {*path};
  std::vector<std::string> folders = library_folders();
  const std::string configured = PLAIT_WGPU_DIR;
  if (!configured.empty()) folders.push_back(configured + "/");
  std::vector<std::string> paths;
  for (const std::string& folder : folders) {
    paths.insert(paths.end(), {folder + "libwgpu_native-release.so", folder + "libwgpu_native.so"});
  }
  paths.insert(paths.end(), {"libwgpu_native.so", "libwgpu_native-release.so"});
  return paths;
}

void bind_functions(abi::Functions& functions) {
  std::string reason;
  std::optional<SharedLibrary> library = SharedLibrary::open(candidates(), reason);
  if (!library)
    fail<DeviceError>("wgpu-native could not be loaded ({}). {}", reason, kLibraryRemedy);
  try {
    library->bind(functions.GetVersion, "wgpuGetVersion");
    // A build from source reports 0, and is judged by its symbols alone.
    std::uint32_t major = functions.GetVersion() >> 24;
    if (major != 0 && major != abi::kMajorVersion) {
      fail<DeviceError>("{} is wgpu-native {}", library->path(), major);
    }
#define PLAIT_BIND(name, ...) library->bind(functions.name, "wgpu" #name);
    PLAIT_WGPU_FUNCTIONS(PLAIT_BIND)
#undef PLAIT_BIND
  } catch (const DeviceError& error) {
    fail<DeviceError>("{}. {}", error.what(), kLibraryRemedy);
  }
}

Hardware hardware_of(abi::Enum adapter_type) {
  switch (adapter_type) {
    case abi::kDiscreteGpu: return Hardware::discrete;
    case abi::kIntegratedGpu: return Hardware::integrated;
    case abi::kCpu: return Hardware::software;
    default: return Hardware::unknown;
  }
}

// wgpu-native 29 leaves both sizes at 0, but NVIDIA's GPUs have never had another width.
std::uint32_t subgroup_size_of(const abi::AdapterInfo& info) {
  constexpr std::uint32_t kWarpSize = 32;
  if (info.vendor_id == kNvidia) return kWarpSize;
  return info.min_subgroup_size == info.max_subgroup_size ? info.min_subgroup_size : 0;
}

// wgpu gives the driver's name as the vendor. Mesa has a driver for the same GPUs.
bool has_nvidia_driver(const abi::AdapterInfo& info) {
  return info.vendor_id == kNvidia && to_string(info.vendor) == "NVIDIA";
}

// Mesa's Vulkan layer that puts the display's GPU first prints errors where there is no session to
// ask, as in a container. Only the environment can switch it off.
class WithoutDisplayProbe {
 public:
  WithoutDisplayProbe() {
    if (applies_) setenv(kSwitch, "1", 1);
  }
  ~WithoutDisplayProbe() {
    if (applies_) unsetenv(kSwitch);
  }

 private:
  static constexpr const char* kSwitch = "NODEVICE_SELECT";
  bool applies_ = !environment_text("XDG_RUNTIME_DIR") && !environment_text(kSwitch) &&
                  !environment_text("MESA_VK_DEVICE_SELECT") && !environment_text("DRI_PRIME");
};

abi::Handle create_instance(const abi::Functions& api) {
  // OpenGL lacks too much. Any flag will do to replace the defaults, which add debugging layers.
  abi::InstanceExtras extras{.backends = abi::kPrimaryBackends, .flags = abi::kDiscardHalLabels};
  abi::InstanceDescriptor descriptor{.next = &extras.chain};
  return api.CreateInstance(&descriptor);
}

std::vector<Adapter> list_adapters(const abi::Functions& api, abi::Handle instance) {
  std::vector<abi::Handle> handles(api.InstanceEnumerateAdapters(instance, nullptr, nullptr));
  if (!handles.empty()) api.InstanceEnumerateAdapters(instance, nullptr, handles.data());

  std::vector<Adapter> adapters;
  for (abi::Handle handle : handles) {
    abi::AdapterInfo info;
    api.AdapterGetInfo(handle, &info);
    adapters.push_back({handle, hardware_of(info.adapter_type),
                        fmt::format("{}, {}", to_string(info.device), to_string(info.description)),
                        subgroup_size_of(info), has_nvidia_driver(info)});
    api.AdapterInfoFreeMembers(info);
  }
  std::stable_sort(adapters.begin(), adapters.end(),
                   [](const Adapter& a, const Adapter& b) { return a.hardware < b.hardware; });
  return adapters;
}

}  // namespace

WgpuLibrary open_wgpu() {
  WgpuLibrary library;
  bind_functions(library);
  WithoutDisplayProbe quiet;
  library.instance = create_instance(library);
  if (library.instance != nullptr) library.adapters = list_adapters(library, library.instance);
  if (library.adapters.empty()) {
    if (library.instance != nullptr) library.InstanceRelease(library.instance);
    fail<DeviceError>(
        "wgpu-native found no adapter. Install the Vulkan loader and your GPU's Vulkan driver; on "
        "Debian and Ubuntu, `apt install libvulkan1 mesa-vulkan-drivers` also brings a software "
        "adapter.");
  }
  return library;
}

const WgpuLibrary& wgpu() {
  static const auto* const kLibrary = new WgpuLibrary(open_wgpu());
  return *kLibrary;
}

int adapter_count() { return static_cast<int>(wgpu().adapters.size()); }

Hardware adapter_hardware(int ordinal) {
  return wgpu().adapters.at(static_cast<std::size_t>(ordinal)).hardware;
}

}  // namespace plait::webgpu
