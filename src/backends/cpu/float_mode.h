// Keeps an application's floating-point mode out of the results.
#pragma once

#include <cfenv>
#include <cstdint>

namespace plait::cpu {

/// While it lives, this thread rounds to nearest, keeps subnormals and traps on nothing. Writing
/// the mode is slow, so a thread that is already in it pays only for one read.
class DefaultFloatMode {
 public:
  DefaultFloatMode() {
    if (differs()) write(kDefault);
  }
  ~DefaultFloatMode() {
    if (differs()) write(before_);
  }
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;

 private:
#if defined(__x86_64__)
  using Mode = std::uint32_t;  // MXCSR.
  static constexpr Mode kDefault = 0x1f80;
  static constexpr Mode kStatusFlags = 0x3f;

  static Mode read() {
    Mode mode = 0;
    asm volatile("stmxcsr %0" : "=m"(mode));
    return mode;
  }
  static void write(Mode mode) { asm volatile("ldmxcsr %0" : : "m"(mode) : "memory"); }
  bool differs() const { return (before_ & ~kStatusFlags) != kDefault; }
#elif defined(__aarch64__)
  using Mode = std::uint64_t;  // FPCR.
  static constexpr Mode kDefault = 0;

  static Mode read() {
    Mode mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void write(Mode mode) { asm volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
  bool differs() const { return before_ != kDefault; }
#else
  // The standard's environments cannot be compared, so they are always written.
  using Mode = std::fenv_t;
  static inline const std::fenv_t* const kDefault = FE_DFL_ENV;

  static Mode read() {
    Mode mode;
    std::fegetenv(&mode);
    return mode;
  }
  static void write(const Mode* mode) { std::fesetenv(mode); }
  static void write(const Mode& mode) { write(&mode); }
  static bool differs() { return true; }
#endif

  const Mode before_ = read();
};

}  // namespace plait::cpu
