// Rewrites a kernel for a target that has only words and an untrustworthy float optimiser.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "ir/program.h"

namespace plait::ir {

/// What a target has beyond bool, int32, uint32, float32 and 32-bit integer atomics.
struct Target {
  bool has_64_bit_types = false;   // int64, uint64, their atomics, and float64.
  bool has_float_atomics = false;  // float32 `add`, on buffers.
  bool has_subgroups = false;      // Of `kSubgroupSize` lanes, with shuffle and ballot.
  /// Whether `fma` rounds once, and its compiler neither takes one apart, nor joins two, nor
  /// assumes anything of the bits of a result.
  bool has_exact_fma = false;
  /// Whether it converts float16 to and from float32 exactly, subnormals and overflow included.
  bool converts_float16 = false;
  bool nests_jumps = false;  // Whether it fails on long runs of early exits, as lavapipe does.
  int shared_bytes = 0;      // For one workgroup.
};

/// Each array counts as a multiple of this many bytes.
inline constexpr int kArrayAlignment = 16;

/// The name of a shared array that lowering may add. A load from it has a barrier on either side,
/// and so gives every thread the same value.
inline constexpr std::string_view kUniformArray = "uniform";

/// A kernel with the same effects and the same places in `storage`, in which:
/// - every dtype is one that the target has, and floats appear only in and around arithmetic.
///   If it `converts_float16`, such casts remain, each beside a uint16 that comes from or becomes
///   a uint32 at once;
/// - parameters are the uint32 words that `parameter_words` gives;
/// - all accesses to one storage have one dtype and a uint32 index, all its stores and wide loads
///   have one width, and a storage with atomics has no wide access;
/// - only unsigned integers are divided, and never by 0; shift counts are below the width; floats
///   are converted to integers only where they fit; and bools meet only logic and `select`;
/// - a jump ends its block, shuffles move uint32, and barriers are in provably uniform control
/// flow;
/// - `opaque` takes only integers. It must be emitted as an OR with a run-time zero, since two XORs
///   would cancel.
///
/// Throws TypeError for a dtype or an atomic that cannot be built from what the target has.
Program lower(const Program& kernel, const Target& target);

/// Appends to `words` the arguments of a lowered kernel, given those of the original.
void parameter_words(std::span<const DType> dtypes, std::span<const Bits> arguments,
                     std::vector<std::uint32_t>& words);

}  // namespace plait::ir
