// Gives each operation the meaning that the table of operations states, where C++ leaves it open.
#include "backends/cuda/spelling.h"

#include <fmt/core.h>

#include <array>

namespace plait::cuda {

const std::string_view kPrelude = R"(typedef signed char i8; typedef unsigned char u8;
typedef short i16; typedef unsigned short u16;
typedef int i32; typedef unsigned u32;
typedef long long i64; typedef unsigned long long u64;
typedef u16 f16; typedef u16 bf16; typedef float f32; typedef double f64;
#define INLINE static __device__ __forceinline__
template <class T, int N> struct alignas(N * sizeof(T)) vec { T e[N]; };
INLINE f32 from_f16(f16 h) { f32 x; asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(h)); return x; }
INLINE f16 to_f16(f32 x) { f16 h; asm("cvt.rn.f16.f32 %0, %1;" : "=h"(h) : "f"(x)); return h; }
INLINE f32 from_bf16(bf16 h) { return __uint_as_float((u32)h << 16); }
#if __CUDA_ARCH__ >= 800
INLINE bf16 to_bf16(f32 x) { bf16 h; asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(h) : "f"(x)); return h; }
INLINE f32 least(f32 a, f32 b) { asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b)); return a; }
INLINE f32 greatest(f32 a, f32 b) { asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b)); return a; }
#else
INLINE bf16 to_bf16(f32 x) {
  u32 b = __float_as_uint(x);
  return x != x ? 0x7fff : (b + 0x7fff + (b >> 16 & 1)) >> 16;
}
#endif
template <class T> INLINE T least(T a, T b) { return a != a || b != b ? a + b : fmin(a, b); }
template <class T> INLINE T greatest(T a, T b) { return a != a || b != b ? a + b : fmax(a, b); }
template <class T> INLINE T exact_log2(T x) { int e; return frexp(x, &e) == 0.5f ? e - 1 : log2(x); }
template <class T> INLINE f32 to_odd(f32 truncated, T x) {
  return __uint_as_float(__float_as_uint(truncated) | ((T)truncated != x));
}
template <class T> INLINE void add_narrow(T* p, T x) {
  u32* word = (u32*)((u64)p & ~3ull);
  u32 shift = ((u64)p & 3) * 8, mask = ((1u << 8 * sizeof(T)) - 1) << shift, seen = *word, old;
  do {
    old = seen;
    seen = atomicCAS(word, old, (old & ~mask) | ((old + ((u32)x << shift)) & mask));
  } while (seen != old);
}
)";

namespace {

using ir::Op;

// Unsigned and at least as wide as int, so that arithmetic in it wraps.
std::string_view wrapping_type(DType dtype) { return itemsize(dtype) == 8 ? "u64" : "u32"; }

std::string float_to_integer(DType from, DType to, const std::string& x) {
  bool wide = itemsize(to) == 8;
  bool is_signed = is_signed_integer(to);
  std::string truncated = fmt::format("__{}2{}{}_rz({})", from == float32 ? "float" : "double",
                                      is_signed ? "" : "u", wide ? "ll" : "int", x);
  // The instruction saturates. Only from float32 to 32 bits does it also turn NaN into 0.
  if (wide || from == float64) truncated = fmt::format("({0} != {0} ? 0 : {1})", x, truncated);
  if (itemsize(to) >= 4) return truncated;
  std::int64_t highest = integer_from_bits(to, highest_bits(to));
  return is_signed ? fmt::format("min(max({}, {}), {})", truncated, -highest - 1, highest)
                   : fmt::format("min({}, {}u)", truncated, highest);
}

// A float32 that rounds to the same half as `x` does: rounding to odd first prevents a double
// rounding.
std::string on_the_way_to_half(DType from, const std::string& x) {
  if (from == float32 || itemsize(from) < 4) return "(f32)" + x;
  std::string_view source = "double";
  if (from != float64) source = is_signed_integer(from) ? "ll" : "ull";
  return fmt::format("to_odd(__{0}2float_rz({1}), {1})", source, x);
}

std::string spell_cast(DType from, DType to, const std::string& x) {
  if (is_half(from)) return spell_cast(float32, to, fmt::format("from_{}({})", type_name(from), x));
  if (is_half(to)) return fmt::format("to_{}({})", type_name(to), on_the_way_to_half(from, x));
  if (to == bool_) return x + " != 0";
  if (is_floating(from) && is_integer(to)) return float_to_integer(from, to, x);
  return fmt::format("({}){}", type_name(to), x);
}

std::string spell_bitcast(DType from, DType to, const std::string& x) {
  if (from == float32) return fmt::format("__float_as_uint({})", x);
  if (from == float64) return fmt::format("__double_as_longlong({})", x);
  if (to == float32) return fmt::format("__uint_as_float({})", x);
  if (to == float64) return fmt::format("__longlong_as_double({})", x);
  return x;
}

// In the patterns below, {0} to {2} are operands, {u} is the wrapping type and {bits} the width.
std::string_view integer_pattern(Op op, bool is_signed) {
  switch (op) {
    case Op::negative: return "0 - ({u}){0}";
    case Op::abs: return is_signed ? "{0} < 0 ? 0 - ({u}){0} : ({u}){0}" : "{0}";
    case Op::add: return "({u}){0} + ({u}){1}";
    case Op::subtract: return "({u}){0} - ({u}){1}";
    case Op::multiply: return "({u}){0} * ({u}){1}";
    case Op::divide:
      return is_signed ? "{1} == 0 ? 0 : {1} == -1 ? 0 - ({u}){0} : ({u})({0} / {1})"
                       : "{1} == 0 ? 0 : {0} / {1}";
    case Op::fmod:
      return is_signed ? "{1} == 0 || {1} == -1 ? 0 : {0} % {1}" : "{1} == 0 ? 0 : {0} % {1}";
    case Op::minimum: return "{0} < {1} ? {0} : {1}";
    case Op::maximum: return "{0} < {1} ? {1} : {0}";
    case Op::bit_and: return "{0} & {1}";
    case Op::bit_or: return "{0} | {1}";
    case Op::bit_xor: return "{0} ^ {1}";
    case Op::shift_left: return "({u}){1} < {bits} ? ({u}){0} << {1} : 0";
    case Op::shift_right:
      return is_signed ? "{0} >> (({u}){1} < {bits} ? {1} : {bits} - 1)"
                       : "{1} < {bits} ? {0} >> {1} : 0";
    case Op::multiply_high: return "__umulhi({0}, {1})";
    case Op::count_leading_zeros: return "__clz({0})";
    default: return "";
  }
}

std::string_view float_pattern(Op op) {
  switch (op) {
    case Op::negative: return "-{0}";
    case Op::abs: return "fabs{f}({0})";
    case Op::add: return "{0} + {1}";
    case Op::subtract: return "{0} - {1}";
    case Op::multiply: return "{0} * {1}";
    case Op::divide: return "{0} / {1}";
    case Op::minimum: return "least({0}, {1})";
    case Op::maximum: return "greatest({0}, {1})";
    case Op::is_nan: return "{0} != {0}";
    case Op::log2: return "exact_log2({0})";  // CUDA's own gives 2.9999999999999996 for 8.0.
    case Op::round: return "rint{f}({0})";
    case Op::fma: return "fma{f}({0}, {1}, {2})";
    default: return ir::info(op).arity == 1 ? "{name}{f}({0})" : "{name}{f}({0}, {1})";
  }
}

std::string_view pattern_of(Op op, DType dtype) {
  switch (op) {
    case Op::copy:
    case Op::opaque: return "{0}";  // NVRTC is told not to contract, and does not reorder.
    case Op::select: return "{0} ? {1} : {2}";
    case Op::equal: return "{0} == {1}";
    case Op::not_equal: return "{0} != {1}";
    case Op::less: return "{0} < {1}";
    case Op::less_equal: return "{0} <= {1}";
    case Op::bit_not: return dtype == bool_ ? "!{0}" : "~{0}";
    default:
      return is_floating(dtype) ? float_pattern(op) : integer_pattern(op, is_signed_integer(dtype));
  }
}

}  // namespace

std::string_view type_name(DType dtype) {
  static constexpr std::array<std::string_view, kDTypeCount> kNames = {
      "bool", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f16", "bf16", "f32", "f64"};
  return kNames.at(static_cast<std::size_t>(dtype));
}

std::string spell_constant(DType dtype, Bits bits) {
  std::string number = bits <= INT32_MAX ? std::to_string(bits) : fmt::format("{:#x}ull", bits);
  return spell_bitcast(unsigned_like(dtype), dtype, number);
}

std::string spell_operation(Op op, DType from, DType to, std::span<const std::string> operands) {
  if (op == Op::cast) return spell_cast(from, to, operands[0]);
  if (op == Op::bitcast) return spell_bitcast(from, to, operands[0]);
  auto operand = [&](std::size_t i) { return i < operands.size() ? operands[i] : ""; };
  return fmt::format(fmt::runtime(pattern_of(op, from)), operand(0), operand(1), operand(2),
                     fmt::arg("u", wrapping_type(from)), fmt::arg("bits", bit_width(from)),
                     fmt::arg("f", from == float32 ? "f" : ""),
                     fmt::arg("name", ir::info(op).name));
}

std::string spell_atomic(ir::AtomicOp op, DType dtype, const std::string& pointer,
                         std::span<const std::string> operands) {
  using ir::AtomicOp;
  if (itemsize(dtype) < 4) return fmt::format("add_narrow({}, {})", pointer, operands[0]);
  static constexpr std::array kNames = {"Add", "Add", "Min",  "Max", "And",
                                        "Or",  "Xor", "Exch", "CAS"};
  // Only the unsigned overloads exist for every operation, and only ordering needs the sign.
  bool as_is = is_floating(dtype) || op == AtomicOp::minimum || op == AtomicOp::maximum;
  std::string_view type = type_name(as_is ? dtype : unsigned_like(dtype));
  std::string expected =
      op == AtomicOp::compare_exchange ? fmt::format("({}){}, ", type, operands[1]) : "";
  return fmt::format("atomic{0}(({1}*)({2}), {3}({1}){4})", kNames.at(static_cast<std::size_t>(op)),
                     type, pointer, expected, operands[0]);
}

}  // namespace plait::cuda
