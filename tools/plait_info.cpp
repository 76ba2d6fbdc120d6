// plait-info: lists the devices, and says what each missing back end needs.
#include <plait/device.h>
#include <plait/errors.h>

#include <iomanip>
#include <iostream>
#include <string>
#include <string_view>

namespace {

constexpr std::string_view kUsage =
    "usage: plait-info\n"
    "Lists Plait's devices, and for each missing back end the reason and a remedy.\n"
    "The exit status is 1 if PLAIT_DEVICE names a device that cannot be used.\n";

void print(const plait::DeviceStatus& status) {
  std::cout << "  " << std::left << std::setw(10) << status.name;
  if (!status.available) {
    const std::string subject = status.name + " is ";  // The first column has said it already.
    std::cout << status.reason.substr(status.reason.starts_with(subject) ? subject.size() : 0)
              << '\n';
    return;
  }
  const bool has_float64 = plait::Device(status.name).supports(plait::float64);
  std::cout << status.description << (has_float64 ? "" : "; no float64") << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  if (argc > 1) {
    const std::string_view argument = argv[1];
    const bool wants_help = argument == "--help" || argument == "-h";
    (wants_help ? std::cout : std::cerr) << kUsage;
    return wants_help ? 0 : 2;
  }
  try {
    std::cout << "Plait " PLAIT_VERSION "\n\nDevices:\n";
    for (const plait::DeviceStatus& status : plait::list_devices()) print(status);
    const plait::Device chosen = plait::default_device();
    std::cout << "\nDefault: " << chosen << " (set PLAIT_DEVICE to choose another)\n";
    return 0;
  } catch (const plait::Error& error) {
    std::cerr << "\nplait-info: " << error.what() << '\n';
    return 1;
  }
}
