// The header of a .npy file: a signature, a version, a length and a Python dictionary.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "io/file.h"
#include "plait/dtype.h"
#include "plait/shape.h"

namespace plait::io {

/// Far above what any supported array needs, and small enough to read without a second thought.
inline constexpr std::size_t kMaxNpyHeaderBytes = 1 << 20;

struct NpyHeader {
  DType dtype = float32;
  Shape shape;
  bool fortran_order = false;
  bool foreign_byte_order = false;
  std::uint64_t data_bytes = 0;
};

/// Reads up to the first element, and checks that the rest of the file is exactly the elements.
/// Throws TypeError for a dtype that Plait lacks, and ValueError for other faults in the content.
NpyHeader read_npy_header(InputFile& file);

/// All that comes before row-major elements in this machine's byte order. Throws TypeError for a
/// dtype that NumPy lacks.
std::string format_npy_header(DType dtype, const Shape& shape);

}  // namespace plait::io
