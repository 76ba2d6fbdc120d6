// Limits the instruction sets that the loops are compiled for. Include it before Highway.
#pragma once

// Each target is another copy of every loop. The compiler still vectorises the portable one.
#define HWY_DISABLED_TARGETS (~(HWY_AVX2 | HWY_AVX3 | HWY_NEON | HWY_EMU128 | HWY_SCALAR))

// Tells the vectoriser that no iteration reads what an earlier one wrote.
#if defined(__clang__)
#define PLAIT_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define PLAIT_INDEPENDENT _Pragma("GCC ivdep")
#endif
