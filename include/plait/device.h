// The devices that arrays live on.
#pragma once

#include <concepts>
#include <cstddef>
#include <iosfwd>
#include <string>
#include <string_view>
#include <vector>

#include "plait/dtype.h"

namespace plait {

namespace detail {
struct Access;
class Backend;

template <class T>
concept Text = std::convertible_to<const T&, std::string_view> && !std::same_as<T, std::nullptr_t>;
}  // namespace detail

/// A handle on an open device. Copies are free, and stay valid until the process ends.
class Device {
 public:
  /// Opens "cpu", "cuda", "cuda:1", "webgpu", "webgpu:1" and so on; "cuda:0" is "cuda". Throws
  /// ValueError for any other form of name, and DeviceError, with the reason, if it is missing.
  template <detail::Text Name>
  Device(const Name& name) : backend_(open(name)) {}

  /// The name that opens it.
  const std::string& name() const;
  /// The hardware and its driver, for people to read.
  const std::string& description() const;
  /// Whether it can hold arrays of `dtype`. Only float64 and complex128 are ever missing.
  bool supports(DType dtype) const;

  /// Whether both are the same device.
  friend bool operator==(const Device&, const Device&) = default;

 private:
  friend struct detail::Access;
  explicit Device(detail::Backend* backend) : backend_(backend) {}
  static detail::Backend* open(std::string_view name);

  detail::Backend* backend_;
};

/// Writes the device's name.
std::ostream& operator<<(std::ostream& out, const Device& device);

/// Where new arrays go. Until `set_default_device` is called, that is the device that PLAIT_DEVICE
/// names, else CUDA, else a hardware WebGPU adapter, else the CPU.
Device default_device();

/// Sends new arrays to `device`, on every thread. Existing arrays stay where they are.
void set_default_device(Device device);

/// A device that was found, or a back end that has none.
struct DeviceStatus {
  /// The name of the device or back end.
  std::string name;
  /// Whether `Device(name)` succeeds.
  bool available = false;
  /// If available, the hardware and its driver.
  std::string description;
  /// If not, the cause and a remedy.
  std::string reason;
};

/// Tries every device of every back end. A missing one is listed, not thrown.
std::vector<DeviceStatus> list_devices();

}  // namespace plait
