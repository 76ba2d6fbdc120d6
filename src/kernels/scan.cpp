// Scans each tile in shared memory, and joins to it what came before as it is stored.
#include "core/fail.h"
#include "kernels/box_scan.h"
#include "kernels/evaluator.h"
#include "kernels/look_back.h"
#include "kernels/primitives.h"
#include "kernels/scan_runs.h"
#include "kernels/scan_tiles.h"
#include "kernels/serial_scan.h"

namespace plait::kernels {
namespace {

ScanTile own_tile(KernelWriter& writer, const graph::Scan& scan, const Lines& lines,
                  const ScanTiles& shape, const LookBack& look_back) {
  ir::Value tile = look_back.tile(writer);
  return {writer, lines, shape, look_back.bundle(writer),
          scan.reverse ? writer.uniform(shape.tiles - 1) - tile : tile};
}

// Whether order does not matter, and each thread keeps to its columns as it loads.
bool can_merge(const ir::Reducer& reducer, const ScanTiles& shape) {
  return reducer.merge && (shape.columns == 1 || shape.load.is_across) &&
         shape.slots >= kGroupSize * shape.load.vector;
}

// Then a tile's totals need only the threads' own to go through shared memory.
ir::Values merged_totals(TeamScan& teams, const ScanTile& tile, const Lines& lines,
                         const ScanTiles& shape) {
  const ir::Program& merge = *lines.call().primitive->reducer()->merge;
  ir::Builder& builder = teams.writer().builder;
  ir::Values identity = teams.identity();
  int width = shape.load.is_across ? shape.load.vector : 1;
  std::vector<Accumulators> totals;
  totals.reserve(width);
  for (int i = 0; i < width; ++i) totals.emplace_back(identity);
  ir::Value end = teams.writer().uniform(lines.length());
  tile.sweep(shape.load, [&](const std::vector<ScanTile::Piece>& pieces) {
    std::vector<ir::Values> tuples = tile.read(shape.load, pieces);
    for (std::size_t i = 0; i < tuples.size(); ++i) {
      const ScanTile::Piece& piece = pieces[i / shape.load.vector];
      std::size_t along = shape.load.is_across ? 0 : i % shape.load.vector;
      ir::Value is_real = piece.is_held & (piece.place + along < end);
      const Accumulators& total = totals[i % width];
      total.set(combine(merge, total.get(), ir::select_each(is_real, tuples[i], identity)));
    }
  });
  if (shape.columns == 1) return teams.total(totals[0].get());

  // They form a matrix with the tile's columns, of which a member takes a few rows.
  ir::Exchange matrix(builder, kGroupSize * width);
  for (int i = 0; i < width; ++i) matrix.put(builder.local_id() * width + i, totals[i].get());
  builder.barrier();
  ir::Value cells = kGroupSize * width / teams.count() * teams.count();
  Accumulators mine(identity);
  builder.for_(
      teams.member() * teams.count() + teams.team(), cells, teams.size() * teams.count(),
      [&](ir::Value cell) { mine.set(combine(merge, mine.get(), matrix.get(cell, identity))); });
  return teams.total(mine.get());
}

// A workgroup's part in a scan. Each thread folds one run of rows in one column.
class TileScan {
 public:
  TileScan(TeamScan& teams, const graph::Scan& scan, const Lines& lines, const ScanTiles& shape,
           const LookBack& look_back)
      : writer_(teams.writer()),
        builder_(writer_.builder),
        teams_(teams),
        scan_(scan),
        lines_(lines),
        shape_(shape),
        tile_(own_tile(writer_, scan, lines, shape, look_back)),
        slots_(builder_, static_cast<std::uint32_t>(shape.slots)),
        runs_(teams, shape.columns, tile_.rows()) {}

  // Fills the slots, and scans the totals of the runs. The column's total goes to its team.
  ir::Workgroup::Prefix load() {
    tile_.sweep(shape_.load, [&](const std::vector<ScanTile::Piece>& pieces) {
      std::vector<ir::Values> tuples = tile_.read(shape_.load, pieces);
      auto put = [&](bool checks) {
        auto tuple = tuples.begin();
        for (const ScanTile::Piece& piece : pieces) {
          builder_.if_(checks ? piece.is_held : builder_.integer(bool_, 1), [&] {
            for (ir::Value slot : piece.slots) slots_.put(slot, *tuple++);
          });
        }
      };
      if (pieces.size() == 1) return put(true);
      // Were a load used in only one branch, a compiler could move it there, and wait for each.
      ir::Value are_held = builder_.integer(bool_, 1);
      for (const ScanTile::Piece& piece : pieces) are_held = are_held & piece.is_held;
      builder_.if_(
          are_held, [&] { put(false); }, [&] { put(true); });
    });
    builder_.barrier();
    ir::Values total = fold_run(teams_.identity(), false);
    if (shape_.is_stacked()) {
      // Whether a line starts within the run.
      total.push_back(runs_.first() + rows_to_next_line() < runs_.end());
    }
    total = runs_.to_team(total);
    if (!shape_.is_stacked()) return teams_.prefix(total);
    return teams_.prefix({total.begin(), total.end() - 1}, total.back());
  }

  // Replaces each element with its result, as if the line started with this tile.
  void scan_runs(const ir::Values& before) { fold_run(runs_.from_team(before), true); }

  // `earlier` is the fold of the tiles before this one, or nothing.
  void store(const ir::Values& earlier) {
    if (!earlier.empty()) {
      builder_.if_(teams_.is_last(), [&] { slots_.put(spare_slot(teams_.team()), earlier); });
    }
    builder_.barrier();
    ir::Value count = writer_.uniform(lines_.count());
    tile_.sweep(shape_.store, [&](const std::vector<ScanTile::Piece>& pieces) {
      for (const ScanTile::Piece& piece : pieces) {
        builder_.if_(piece.is_held & (piece.line < count),
                     [&] { store_piece(piece, !earlier.empty()); });
      }
    });
  }

 private:
  ir::Value spare_slot(ir::Value column) const { return shape_.slots - 1 - column; }

  ir::Value rows_to_next_line() const {
    return (tile_.places() - runs_.first() % tile_.places()) % tile_.places();
  }

  ir::Values fold_run(const ir::Values& start, bool keeps_results) {
    Accumulators running(start);
    ir::Variable next_line(shape_.is_stacked() ? runs_.first() + rows_to_next_line()
                                               : runs_.first());
    auto fold_rows = [&](ir::Value first, int count) {
      ir::Values slots;
      std::vector<ir::Values> elements;
      for (int k = 0; k < count; ++k) {
        ir::Value i = first + k;
        slots.push_back(tile_.slot(scan_.reverse ? tile_.rows() - 1 - i : i, runs_.column()));
        elements.push_back(slots_.get(slots.back(), start));
      }
      for (int k = 0; k < count; ++k) {
        ir::Values before = running.get();
        if (shape_.is_stacked()) {
          ir::Value starts_line = first + k == next_line.get();
          before = ir::select_each(starts_line, teams_.identity(), before);
          next_line.set(select(starts_line, first + k + tile_.places(), next_line.get()));
        }
        running.set(teams_.combine(before, elements[k]));
        if (keeps_results) slots_.put(slots[k], scan_.exclusive ? before : running.get());
      }
    };
    in_stretches(runs_.first(), runs_.end(), shape_.unroll, fold_rows);
    return running.get();
  }

  void store_piece(const ScanTile::Piece& piece, bool has_earlier) {
    ir::Values like = teams_.identity();
    std::vector<ir::Values> results(like.size());
    for (std::size_t i = 0; i < piece.slots.size(); ++i) {
      ir::Values tuple = slots_.get(piece.slots[i], like);
      // Joined last, so that a result rounds only once at the size of the whole line's sum.
      if (has_earlier)
        tuple = teams_.combine(slots_.get(spare_slot(piece.columns[i]), like), tuple);
      for (std::size_t r = 0; r < tuple.size(); ++r) results[r].push_back(tuple[r]);
    }
    for (std::size_t r = 0; r < results.size(); ++r) {
      lines_.write(writer_, r, lines_.position(writer_, r, piece.line, piece.place), results[r]);
    }
  }

  KernelWriter& writer_;
  ir::Builder& builder_;
  TeamScan& teams_;
  const graph::Scan& scan_;
  const Lines& lines_;
  const ScanTiles& shape_;
  ScanTile tile_;
  ir::Exchange slots_;
  ScanRuns runs_;
};

}  // namespace

Recipe recipe_for(const graph::Scan& scan, const Lines& lines, const Capabilities& capabilities) {
  if (auto recipe = box_scan_recipe(scan, lines, capabilities)) return std::move(*recipe);
  if (suits_serial_scan(lines, capabilities)) return serial_scan_recipe(scan, lines, capabilities);
  ScanTiles shape(lines, capabilities);
  LookBack look_back(lines.step(), *scan.reducer, {shape.tiles, shape.bundles, shape.columns},
                     capabilities);
  Recipe recipe{fmt::format("scan in {}, {}", shape.describe(), look_back.describe()), {}, {}};
  look_back.prepare(recipe, [&](TeamScan& teams) {
    if (can_merge(*scan.reducer, shape)) {
      return merged_totals(teams, own_tile(teams.writer(), scan, lines, shape, look_back), lines,
                           shape);
    }
    return TileScan(teams, scan, lines, shape, look_back).load().total;
  });

  KernelWriter writer("scan", lines.step(), capabilities);
  TeamScan teams(writer, *scan.reducer, shape.columns);
  TileScan tile(teams, scan, lines, shape, look_back);
  ir::Workgroup::Prefix runs = tile.load();
  look_back.post(teams, runs.total);
  tile.scan_runs(runs.before);  // Meanwhile the posts of other tiles arrive.
  tile.store(look_back.is_needed() ? look_back.before(teams) : ir::Values());
  recipe.launches.push_back(writer.finish(look_back.groups()));
  return recipe;
}

}  // namespace plait::kernels
