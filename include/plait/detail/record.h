// The untyped calls behind the kernel language, which add to this thread's recording. Not public
// API.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "plait/array.h"
#include "plait/detail/source_line.h"

namespace plait::ir {
struct Program;
}  // namespace plait::ir

namespace plait::detail::record {

// A value, or a variable that is read wherever a value is needed.
struct Symbol {
  std::uint64_t recording;
  std::uint32_t id;
  bool is_variable;
};
using Symbols = std::vector<Symbol>;

Symbol constant(DType dtype, const Scalar& number);
// `op` names a row of the table of operations.
Symbol apply(const char* op, DType result, std::initializer_list<Symbol> operands);
// What an element-wise function of arrays does to each element.
Symbol apply(Array (*function)(const Array&), Symbol x);
Symbol apply(Array (*function)(const Operand&, const Operand&), Symbol a, Symbol b);
Symbol shift_count(Symbol count, DType dtype);
Symbol variable(Symbol initial);
Symbol read(Symbol variable);
void assign(Symbol variable, Symbol value);
std::size_t checked_lane(std::int64_t lane, std::size_t count);

void open_if(Symbol condition, SourceLine line);
void open_loop(SourceLine line);
Symbol open_for(Symbol first, Symbol last, Symbol step, SourceLine line);
void close();
void break_(SourceLine line);
void continue_(SourceLine line);
void return_();

using FunctionPtr = std::shared_ptr<const ir::Program>;
FunctionPtr function(const char* name, const std::vector<DType>& parameters,
                     const std::function<Symbols(const Symbol*)>& body);
Symbols call(const FunctionPtr& function, std::initializer_list<Symbol> arguments);

// Without an axis, these count through all of them in row-major order.
using Axis = std::optional<int>;
Symbol local_id(Axis axis);
Symbol group_id(Axis axis);
Symbol global_id(Axis axis, DType dtype);
int group_size(Axis axis);
Symbol group_count(Axis axis);
Symbol global_size(Axis axis, DType dtype);

struct Storage {
  std::uint64_t recording;
  std::uint32_t id;
  bool is_checked = true;
};

// An index, and the line that used it.
struct Coordinate {
  Symbol index;
  SourceLine line;
};

// An element whose indices have been dealt with.
struct Place {
  Storage storage;
  Symbol address;
  SourceLine line;
};

Storage array_argument(std::size_t position);
Symbol scalar_argument(std::size_t position);
FunctionPtr function_argument(std::size_t position);
Storage shared_array(DType dtype, const Shape& shape, SourceLine line);
Storage local_array(DType dtype, const Shape& shape, SourceLine line);
int ndim(Storage storage);
Symbol extent(Storage storage, Axis axis, DType dtype);

Place locate(Storage storage, std::initializer_list<Coordinate> coordinates);
Place locate_flat(Storage storage, Coordinate position);
Symbol load(const Place& place);
Symbol load_or(Storage storage, Symbol fallback, std::initializer_list<Coordinate> coordinates,
               Symbol (*read)(const Place&));
void store(const Place& place, Symbol value);
Symbols load_vector(Storage storage, Coordinate position, std::size_t width);
void store_vector(Storage storage, Coordinate position, const Symbols& values);

enum class Atomic : std::uint8_t { add, minimum, maximum, bit_and, bit_or, bit_xor, exchange };
Symbol atomic(Atomic op, const Place& place, Symbol value);
Symbol atomic_load(const Place& place);
void atomic_store(const Place& place, Symbol value);
Symbol compare_exchange(const Place& place, Symbol expected, Symbol desired);

using Combine = std::function<Symbols(const Symbol* earlier, const Symbol* later)>;
enum class Collective : std::uint8_t { subgroup_reduce, subgroup_scan, group_reduce, group_scan };
void barrier(SourceLine line);
Symbol ballot(Symbol condition, SourceLine line);
Symbols shuffle(const Symbols& mine, Symbol lane, SourceLine line);
Symbols broadcast(const Symbols& mine, Symbol thread, SourceLine line);
// A scan with an `identity` is exclusive.
Symbols collect(Collective kind, const Symbols& mine, const Symbols& identity,
                const Combine& combine, SourceLine line);

}  // namespace plait::detail::record
