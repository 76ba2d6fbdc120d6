// Reads and writes arrays in NumPy's .npy format.
#pragma once

#include <optional>
#include <string>

#include "plait/array.h"

namespace plait {

/// The options of `load`.
struct LoadOptions {
  /// The default device if left out.
  std::optional<Device> device = {};
};

/// The array in a .npy file of any version, byte order or layout, with the file's dtype. Throws
/// FileError if the file cannot be read, TypeError if Plait or the device lacks its dtype, and
/// ValueError if it is malformed, truncated or longer than its header says.
Array load(const std::string& path, const LoadOptions& options = {});

/// Waits for `x` and writes it to `path`, which must end in ".npy". The file is replaced in one
/// step, so a failed save leaves the old one whole. Throws FileError if it cannot be written, and
/// TypeError for bfloat16, which the format lacks.
void save(const std::string& path, const Array& x);

}  // namespace plait
