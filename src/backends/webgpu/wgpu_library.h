// Finds wgpu-native, and the adapters that it offers.
#pragma once

#include <string>
#include <vector>

#include "backends/webgpu/device.h"
#include "backends/webgpu/wgpu_abi.h"

namespace plait::webgpu {

struct Adapter {
  abi::Handle handle;
  Hardware hardware;
  std::string description;
  std::uint32_t subgroup_size;  // 0 if it varies or is unknown.
  bool has_nvidia_driver;
};

struct WgpuLibrary : abi::Functions {
  abi::Handle instance = nullptr;  // Kept for as long as its adapters.
  std::vector<Adapter> adapters;   // Best first, and never empty.
};

/// Opens the library anew. Throws DeviceError with the cause and a remedy.
WgpuLibrary open_wgpu();

/// The same, once for the life of the process.
const WgpuLibrary& wgpu();

inline std::string to_string(abi::StringView text) {
  return text.data != nullptr ? std::string(text.data, text.length) : std::string();
}

}  // namespace plait::webgpu
