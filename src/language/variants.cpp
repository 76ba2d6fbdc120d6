// Which variant of a kernel a launch runs, or why none fits.
#include "language/variants.h"

#include <algorithm>
#include <vector>

#include "ir/program.h"
#include "ops/access.h"

namespace plait::language {
namespace {

using detail::Access;
using detail::Argument;
using detail::Parameter;
using detail::Variant;

bool fits(const Parameter& parameter, const Argument& argument) {
  if (argument.scalar != nullptr) return takes_scalar(parameter.dtype, *argument.scalar);
  if (argument.function == nullptr) return array_of(argument)->dtype() == parameter.dtype;
  const ir::Program& function = **argument.function;
  return function.result_dtype(0) == parameter.dtype && function.parameters == parameter.operands;
}

std::string signature(DType result, const std::vector<DType>& operands) {
  std::string list;
  for (DType dtype : operands) list += fmt::format("{}{}", list.empty() ? "" : ", ", dtype);
  return fmt::format("a function {}({})", result, list);
}

std::string describe(const Argument& argument) {
  if (argument.scalar != nullptr) return kind_of(*argument.scalar);
  if (argument.function == nullptr)
    return fmt::format("an array of {}", array_of(argument)->dtype());
  return signature((*argument.function)->result_dtype(0), (*argument.function)->parameters);
}

std::size_t leading_fits(const Variant& variant, std::span<const Argument> arguments) {
  std::size_t count = 0;
  while (count < arguments.size() && fits(variant.parameters[count], arguments[count])) ++count;
  return count;
}

}  // namespace

bool takes_scalar(DType dtype, const Scalar& scalar) {
  DType given = Access::dtype(scalar);
  return is_floating(dtype) || given == bool_ || (is_integer(dtype) && is_integer(given));
}

const char* kind_of(const Scalar& scalar) {
  DType given = Access::dtype(scalar);
  return given == bool_ ? "a bool" : (is_integer(given) ? "an integer" : "a real number");
}

const Array* array_of(const Argument& argument) {
  return argument.target != nullptr ? detail::Language::handle(*argument.target).array
                                    : argument.array;
}

const Variant& choose_variant(const std::string& kernel, std::span<const Variant> variants,
                              std::span<const Argument> arguments) {
  std::size_t furthest = 0;
  for (const Variant& variant : variants) {
    furthest = std::max(furthest, leading_fits(variant, arguments));
    if (furthest == arguments.size()) return variant;
  }
  std::vector<std::string> wanted;
  std::string list;
  for (const Variant& variant : variants) {
    if (leading_fits(variant, arguments) < furthest) continue;
    const Parameter& parameter = variant.parameters[furthest];
    std::string text = parameter.role == detail::Role::function
                           ? signature(parameter.dtype, parameter.operands)
                           : std::string(to_string(parameter.dtype));
    if (std::find(wanted.begin(), wanted.end(), text) != wanted.end()) continue;
    list += (wanted.empty() ? "" : " or ") + text;
    wanted.push_back(text);
  }
  fail<TypeError>("{}: argument {} is {}, where the kernel takes {}", kernel, furthest + 1,
                  describe(arguments[furthest]), list);
}

}  // namespace plait::language
