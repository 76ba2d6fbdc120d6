// Gives each operation the meaning that the table of operations states, where C++ leaves it open.
#include "backends/cuda/spelling.h"

#include <fmt/core.h>

#include <array>

#include "ir/lower/atomic_forms.h"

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
template <class W, class T> INLINE W* word_of(T* p) { return (W*)((char*)p - (u64)p % sizeof(W)); }
template <class W, class T> INLINE u32 bit_of(T* p) { return (u64)p % sizeof(W) * 8; }
template <class W, class T, class F> INLINE T update(T* p, F next) {
  W* word = sizeof(T) < sizeof(W) ? word_of<W>(p) : (W*)p;
  u32 bit = sizeof(T) < sizeof(W) ? bit_of<W>(p) : 0;
  for (W seen = *(volatile W*)word;;) {
    T old = seen >> bit;
    W wanted = seen ^ (W)(T)(old ^ next(old)) << bit;
    W found = wanted == seen ? seen : atomicCAS(word, seen, wanted);
    if (found == seen) return old;
    seen = found;
  }
}
template <class T, class F> INLINE T update_own(T* p, F next) { T old = *p; *p = next(old); return old; }
#define ADD_NATIVE(t) asm volatile("atom.add.noftz." #t " %0, [%1], %2;" : "=h"(x) : "l"(p), "h"(x) : "memory")
#define ADD_BY_RETRY(t) x = update<u32>(p, [=](u16 old) { return to_##t(from_##t(old) + from_##t(x)); })
#if __CUDA_ARCH__ >= 700
INLINE f16 add_f16(f16* p, f16 x) { ADD_NATIVE(f16); return x; }
#else
INLINE f16 add_f16(f16* p, f16 x) { ADD_BY_RETRY(f16); return x; }
#endif
#if __CUDA_ARCH__ >= 900
INLINE bf16 add_bf16(bf16* p, bf16 x) { ADD_NATIVE(bf16); return x; }
#else
INLINE bf16 add_bf16(bf16* p, bf16 x) { ADD_BY_RETRY(bf16); return x; }
#endif
)";

namespace {

using ir::AtomicOp;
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
    case Op::population_count: return "__popc({0})";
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

std::string bits_of(DType dtype, const std::string& x) {
  DType bits = unsigned_like(dtype);
  return fmt::format("({})({})", type_name(bits), spell_bitcast(dtype, bits, x));
}

// The bits that an element holds after an atomic operation, given its bits `old`.
std::string next_bits(AtomicOp op, DType dtype, std::span<const std::string> operands) {
  std::string value = bits_of(dtype, operands[0]);
  if (op == AtomicOp::compare_exchange) {
    return fmt::format("old == {} ? {} : old", bits_of(dtype, operands[1]), value);
  }
  std::optional<Op> like = ir::like_op(op);
  if (!like) return value;
  std::array<std::string, 2> both = {
      fmt::format("({})({})", type_name(dtype), spell_bitcast(unsigned_like(dtype), dtype, "old")),
      operands[0]};
  if (!is_half(dtype)) return bits_of(dtype, spell_operation(*like, dtype, dtype, both));
  for (std::string& x : both) x = spell_cast(dtype, float32, x);
  return spell_cast(float32, dtype, '(' + spell_operation(*like, float32, float32, both) + ')');
}

std::string_view function_name(AtomicOp op) {
  static constexpr std::array kNames = {"atomicAdd", "atomicAdd",  "atomicMin",
                                        "atomicMax", "atomicAnd",  "atomicOr",
                                        "atomicXor", "atomicExch", "atomicCAS"};
  return kNames.at(static_cast<std::size_t>(op));
}

// Logic on a narrow element is logic on the word around it.
std::string logic_on_word(AtomicOp op, DType dtype, const std::string& pointer,
                          const std::string& x) {
  std::string flip = op == AtomicOp::bit_and ? "~" : "";
  return fmt::format(
      "({0})({1}(word_of<u32>({2}), {3}((u32)({0}){3}{4} << bit_of<u32>({2}))) >> "
      "bit_of<u32>({2}))",
      type_name(unsigned_like(dtype)), function_name(op), pointer, flip, bits_of(dtype, x));
}

// One instruction that gives the old value, where there is one.
std::optional<std::string> native_atomic(AtomicOp op, DType dtype, const std::string& pointer,
                                         std::span<const std::string> operands) {
  bool adds = ir::like_op(op) == Op::add;
  bool orders = op == AtomicOp::minimum || op == AtomicOp::maximum;
  if (adds && is_half(dtype)) {
    return fmt::format("add_{}({}, {})", type_name(dtype), pointer, operands[0]);
  }
  if (itemsize(dtype) < 4) {
    if (adds || orders || !ir::like_op(op)) return std::nullopt;
    return logic_on_word(op, dtype, pointer, operands[0]);
  }
  if (orders && is_floating(dtype)) return std::nullopt;
  if (orders || (adds && is_floating(dtype))) {
    return fmt::format("{}({}, {})", function_name(op), pointer, operands[0]);
  }
  // Only the unsigned overloads exist for every operation.
  DType bits = unsigned_like(dtype);
  std::string expected = op == AtomicOp::compare_exchange ? bits_of(dtype, operands[1]) + ", " : "";
  return spell_bitcast(bits, dtype,
                       fmt::format("{}(({}*)({}), {}{})", function_name(op), type_name(bits),
                                   pointer, expected, bits_of(dtype, operands[0])));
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

std::string spell_atomic(AtomicOp op, DType dtype, ir::Space space, const std::string& pointer,
                         std::span<const std::string> operands) {
  // A volatile access is a relaxed atomic one, which stays in its loop and goes past the L1 cache.
  std::string element = fmt::format("*(volatile {}*)({})", type_name(dtype), pointer);
  if (op == AtomicOp::load) return element;
  if (op == AtomicOp::store) return fmt::format("{} = {}", element, operands[0]);
  op = ir::plain_form(op, dtype);
  std::string function = "update_own";
  if (space != ir::Space::local) {
    if (auto native = native_atomic(op, dtype, pointer, operands)) return *native;
    function = fmt::format("update<{}>", wrapping_type(dtype));
  }
  DType bits = unsigned_like(dtype);
  return spell_bitcast(
      bits, dtype,
      fmt::format("{0}(({1}*)({2}), [=]({1} old) -> {1} {{ return {3}; }})", function,
                  type_name(bits), pointer, next_bits(op, dtype, operands)));
}

}  // namespace plait::cuda
