// Lays out a step's loops: tiles of rows, and within each the passes along the line.
#include "backends/cpu/lower.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <limits>
#include <map>

#include "backends/cpu/values.h"

namespace plait::cpu {
namespace {

// Long tiles spread the cost of starting an instruction; short ones keep many registers in cache.
constexpr std::int64_t kMostLanes = 4096;
constexpr std::int64_t kFewestLanes = 128;

// The loops that are written for a commutative reducer, if there are any.
FoldLoops direct_loops(const ir::Reducer& reducer, bool in_order) {
  const std::vector<DType>& dtypes = reducer.dtypes;
  if (is_one_operation(*reducer.merge)) return fold_loops(reducer.merge->code[2].op, dtypes[0]);
  if (dtypes.size() == 2 && in_order && (dtypes[1] == int32 || dtypes[1] == int64)) {
    for (ir::Op op : {ir::Op::minimum, ir::Op::maximum}) {
      if (&reducer == ir::arg_reducer(op, dtypes[0], dtypes[1]).get())
        return extreme_loops(op, dtypes[0], dtypes[1]);
    }
  }
  bool is_moments = dtypes.size() == 3 && is_floating(dtypes[0]) &&
                    &reducer == ir::moments_reducer(dtypes[0]).get();
  return is_moments ? moments_loops(dtypes[0]) : FoldLoops{};
}

// Whether it is a load that has to move its elements, and from another buffer than `target`.
bool copies_from_elsewhere(const Instruction& instruction, int target, const Code& code) {
  if (instruction.opcode != Opcode::load) return false;
  const Access& access = code.accesses[instruction.access];
  return !access.dense && access.buffer != target;
}

// Lets an instruction whose result is only stored write straight to the buffer.
void store_in_place(Code& code) {
  std::vector<int> mentions(code.registers.size());
  for (const Block& block : code.blocks) {
    for (const Instruction& instruction : block) {
      for (int reg : {instruction.out, instruction.in[0], instruction.in[1], instruction.in[2]}) {
        if (reg != kNone) ++mentions[reg];
      }
    }
  }
  for (const Fold& fold : code.folds) {
    for (int reg : fold.operands) ++mentions[reg];
  }
  for (Block& block : code.blocks) {
    for (std::size_t i = block.size(); i-- > 1;) {
      const Instruction& store = block[i];
      if (store.opcode != Opcode::store || store.dims == 0 || !code.accesses[store.access].dense)
        continue;
      Instruction* maker = &block[i - 1];
      while (maker->opcode == Opcode::check && maker != block.data()) --maker;
      if (maker->out != store.in[0] || mentions[maker->out] != 2) continue;
      if (maker->opcode == Opcode::apply) {
        maker->access = store.access;
        maker->exact = true;
      } else if (copies_from_elsewhere(*maker, code.accesses[store.access].buffer, code)) {
        maker->item = store.access;
      } else {
        continue;
      }
      block.erase(block.begin() + static_cast<std::ptrdiff_t>(i));
    }
  }
}

class Lowering {
 public:
  Lowering(const plan::Step& step, const Tiling& tiling)
      : step_(step), emitter_(tiling), values_(step, emitter_), code_(emitter_.code()) {
    for (std::size_t dim = 0; dim < tiling.size(); ++dim) {
      bool in_line = plan::contains(plan::set_of(step.line), tiling[dim].axis);
      (in_line ? line_dims_ : row_dims_) |= Dims{1} << dim;
    }
  }

  Code run() {
    code_.rows = open_nest(step_.rows, Emitter::kRoot);
    int row_block = code_.innermost(code_.rows);
    for (const std::vector<int>& reductions : stages()) {
      along_line([&](int block) {
        for (int index : reductions) {
          plan::AxisSet tiny = values_.free_axes(step_.reductions[index]) & step_.tiny;
          for_each_coordinate(tiny, [&] { add_fold(index, row_block, block); });
        }
      });
    }
    auto over_line = [&](const plan::Store& store) { return (store.over & ~step_.tiny) != 0; };
    if (std::any_of(step_.stores.begin(), step_.stores.end(), over_line)) {
      along_line([&](int block) {
        for (const plan::Store& store : step_.stores) {
          if (over_line(store)) add_store(store, line_dims_ | row_dims_, block);
        }
      });
    }
    for (const plan::Store& store : step_.stores) {
      if (!over_line(store)) add_store(store, row_dims_, row_block);
    }
    if (std::any_of(step_.stores.begin(), step_.stores.end(), may_collide)) order_trips();
    store_in_place(code_);
    allocate_registers(code_);
    return std::move(code_);
  }

  Code yield(const SmallVector<int>& values) {
    plan::AxisList axes = step_.rows;
    for (int axis : step_.line) axes.push_back(axis);
    code_.rows = open_nest(axes, Emitter::kRoot);
    for (int value : values)
      code_.outputs.push_back(emitter_.expand(values_.value(value), line_dims_ | row_dims_).reg);
    for (int reg : code_.outputs) {
      emitter_.append(code_.innermost(code_.rows),
                      {.opcode = Opcode::yield, .in = {reg, kNone, kNone}});
    }
    allocate_registers(code_);
    return std::move(code_);
  }

 private:
  // The wide reductions, grouped so that each needs only those of earlier groups.
  std::vector<std::vector<int>> stages() const {
    std::vector<std::vector<int>> groups;
    std::vector<std::size_t> needed(step_.values.size());  // The groups before each value.
    std::vector<bool> placed(step_.reductions.size());
    for (std::size_t i = 0; i < step_.values.size(); ++i) {
      const plan::Value& value = step_.values[i];
      for (int source : step_.sources(value)) needed[i] = std::max(needed[i], needed[source]);
      if (value.kind != plan::Value::Kind::reduce || step_.reductions[value.slot].serial) continue;
      groups.resize(std::max(groups.size(), ++needed[i]));
      if (!placed[value.slot]) groups[needed[i] - 1].push_back(value.slot);
      placed[value.slot] = true;
    }
    return groups;
  }

  // Updates cannot meet if they differ along an axis that the target has too, such as a batch's.
  void order_trips() {
    const plan::Address& address = step_.stores[0].address;
    code_.ordered_trips = code_.rows.trips;
    if (!separates_coordinates(step_, address)) return;
    // The tile covers the last axes, so the loops are those of the first.
    for (std::size_t i = 0; i < code_.rows.loops.size() && address.strides[step_.rows[i]] != 0; ++i)
      code_.ordered_trips /= code_.loops[code_.rows.loops[i]].trips();
  }

  Nest open_nest(const plan::AxisList& axes, int head) {
    Nest nest{.head = head};
    for (int axis : axes) {
      Binding binding;
      for (std::size_t dim = 0; dim < code_.tiling.size(); ++dim) {
        if (code_.tiling[dim].axis == axis) binding.dim = static_cast<int>(dim);
      }
      if (binding.dim == kNone || code_.tiling[binding.dim].count < step_.extents[axis]) {
        binding.loop = emitter_.open_loop(code_.innermost(nest), step_.extents[axis], binding.dim);
        nest.loops.push_back(binding.loop);
        nest.trips *= code_.loops[binding.loop].trips();
      }
      values_.bind(axis, binding);
    }
    return nest;
  }

  void along_line(const std::function<void(int block)>& emit) {
    int row_block = code_.innermost(code_.rows);
    code_.passes.push_back({open_nest(step_.line, emitter_.open_block(row_block)), {}});
    emit(code_.innermost(code_.passes.back().nest));
    emitter_.append(row_block,
                    {.opcode = Opcode::pass, .item = static_cast<int>(code_.passes.size()) - 1});
  }

  void for_each_coordinate(plan::AxisSet axes, const std::function<void()>& emit) {
    if (axes == 0) return emit();
    int axis = std::countr_zero(axes);
    for (std::int64_t i = 0; i < step_.extents[axis]; ++i) {
      values_.bind(axis, {.coordinate = i});
      for_each_coordinate(axes & (axes - 1), emit);
    }
  }

  void add_store(const plan::Store& store, Dims dims, int block) {
    for_each_coordinate(store.over & step_.tiny, [&] { values_.store(store, dims, block); });
  }

  Tuple declare(const ir::Reducer& reducer, Dims dims) {
    Tuple tuple;
    for (DType dtype : reducer.dtypes)
      tuple.push_back(emitter_.declare(dtype, dims, Emitter::kRoot).reg);
    return tuple;
  }

  Combiner combiner(const ir::Reducer& reducer, const ir::Program& function) {
    Combiner& made = combiners_[&function];
    if (made.block != kNone) return made;
    made = {emitter_.open_block(Emitter::kRoot), declare(reducer, kCombinerDims),
            declare(reducer, kCombinerDims)};
    auto with = [&](LanesList list, const Tuple& tuple) {
      for (int reg : tuple)
        list.push_back({reg, code_.registers[reg].dtype, kCombinerDims, made.block});
      return list;
    };
    LanesList left = with({}, made.left);
    emitter_.assign(left, emitter_.call(function, with(left, made.right)), made.block);
    // The lanes beyond a short tile hold other tiles' totals.
    for (Instruction& instruction : code_.blocks[made.block]) {
      instruction.exact = std::count(made.left.begin(), made.left.end(), instruction.out) != 0;
    }
    return made;
  }

  void add_fold(int index, int row_block, int block) {
    const plan::Reduction& reduction = step_.reductions[index];
    const ir::Reducer& reducer = *reduction.reducer;
    Fold fold{.line_dims = line_dims_, .line_lanes = line_dims_ == 0 ? 1 : code_.lanes(line_dims_)};
    LanesList operands;
    for (int operand : reduction.operands) {
      operands.push_back(values_.value(operand));
      fold.row_dims |= operands.back().dims & row_dims_;
    }
    Dims dims = fold.line_dims | fold.row_dims;
    LanesList results;
    for (std::size_t i = 0; i < operands.size(); ++i) {
      DType dtype = reducer.dtypes[i];
      fold.operands.push_back(emitter_.expand(operands[i], dims).reg);
      results.push_back(emitter_.declare(dtype, fold.row_dims, row_block));
      fold.results.push_back(results.back().reg);
      fold.accumulators.push_back(
          {reducer.identity[i], itemsize(dtype), fill_loop(dtype), move_loop(Move::copy, dtype)});
    }
    fold.any_order = combiner(reducer, reducer.merge ? *reducer.merge : reducer.combine);
    fold.in_order = step_.line_reordered ? fold.any_order : combiner(reducer, reducer.combine);
    choose_method(fold, reducer);

    Dims level_dims = fold.method == Fold::Method::lanewise ? dims : fold.row_dims;
    Pass& pass = code_.passes.back();
    std::int64_t trips = pass.nest.trips;
    do {
      fold.levels.push_back(declare(reducer, level_dims));
      trips = ceil_div(trips, kFoldRadix);
    } while (trips > 1);

    pass.folds.push_back(static_cast<int>(code_.folds.size()));
    code_.folds.push_back(fold);
    emitter_.append(block, {.opcode = Opcode::accumulate, .dims = dims, .item = pass.folds.back()});
    values_.provide(index, results);
  }

  void choose_method(Fold& fold, const ir::Reducer& reducer) {
    if (fold.line_dims == 0) return;
    if (!reducer.merge) {
      fold.method = Fold::Method::ordered;
      for (Tuple& tuple : fold.spare) tuple = declare(reducer, fold.line_dims | fold.row_dims);
    } else if (fold.row_dims == 0) {
      // Tiles interleave if the line's last axis is a loop around them.
      bool in_order = !step_.line_reordered &&
                      code_.tiling[std::bit_width(line_dims_) - 1].axis == step_.line.back();
      fold.loops = direct_loops(reducer, in_order);
      if (fold.loops.absorb != nullptr) fold.method = Fold::Method::direct;
    }
  }

  const plan::Step& step_;
  Emitter emitter_;
  ValueEmitter values_;
  Code& code_;
  Dims row_dims_ = 0;
  Dims line_dims_ = 0;
  std::map<const ir::Program*, Combiner> combiners_;
};

}  // namespace

bool is_one_operation(const ir::Program& function) {
  const auto& code = function.code;
  return code.size() == 3 && function.parameters.size() == 2 && function.results[0] == 2 &&
         code[0].kind == ir::Kind::parameter && code[1].kind == ir::Kind::parameter &&
         code[2].kind == ir::Kind::compute && code[2].operands.size() == 2 &&
         code[2].operands[0] != code[2].operands[1];
}

Code lower_values(const plan::Step& step, const Tiling& tiling, const SmallVector<int>& values) {
  return Lowering(step, tiling).yield(values);
}

Code lower(const plan::Step& step, const Tiling& tiling) { return Lowering(step, tiling).run(); }

Code lower(const plan::Step& step) {
  Code best;
  double least = std::numeric_limits<double>::infinity();
  std::vector<Tiling> tried;
  for (std::int64_t lanes = kMostLanes; lanes >= kFewestLanes; lanes /= 2) {
    for (const Tiling& tiling : candidate_tilings(step, lanes)) {
      if (std::find(tried.begin(), tried.end(), tiling) != tried.end()) continue;
      tried.push_back(tiling);
      Code code = lower(step, tiling);
      if (double cycles = estimate_cycles(code); cycles < least) {
        least = cycles;
        best = std::move(code);
      }
    }
    if (best.scratch_bytes <= kCachedBytes) break;
  }
  return best;
}

}  // namespace plait::cpu
