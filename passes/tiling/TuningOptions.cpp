#include "passes/tiling/TuningOptions.h"

#include "passes/tiling/Candidates.h"

namespace nnc::fusion {
namespace {

using enum TuningOption::Subject;
using enum TuningOption::Scope;
using enum TuningOption::Way;

constexpr TuningOption kOptions[] = {
    {"layer-rows-up", TileRows, Layers, Up},
    {"layer-rows-down", TileRows, Layers, Down},
    {"patch-rows-up", TileRows, MatmulBlocks, Up},
    {"patch-rows-down", TileRows, MatmulBlocks, Down},
    {"contraction-rows-up", TileRows, SplitKMatmuls, Up},
    {"contraction-rows-down", TileRows, SplitKMatmuls, Down},
    {"map-rows-up", TileRows, Maps, Up},
    {"map-rows-down", TileRows, Maps, Down},
    {"chunk-up", Chunk, Matmuls, Up},
    {"chunk-down", Chunk, Matmuls, Down},
    {"product-threads-up", Threads, Matmuls, Up},
    {"product-threads-down", Threads, Matmuls, Down},
    {"map-threads-down", Threads, Maps, Down},
    {"workgroups-up", Occupancy, Matmuls, Up},
    {"workgroups-down", Occupancy, Matmuls, Down},
    {"resident", Resident, Layers, Up},
    {"not-resident", Resident, Layers, Down},
    {"prefetch", Prefetch, Layers, Up},
    {"no-prefetch", Prefetch, Layers, Down},
    {"defer-all", SplitK, Layers, Up},
    {"defer-least", SplitK, Layers, Down},
};

} // namespace

ArrayRef<TuningOption> TuningOption::all() { return kOptions; }

FailureOr<TuningOption> TuningOption::named(StringRef name, Location loc) {
  if (name.empty())
    return TuningOption();
  for (const TuningOption &option : kOptions)
    if (option.name == name)
      return option;
  return emitError(loc) << "there is no tuning option '" << name << "'";
}

bool TuningOption::reaches(const Group &group) const {
  Scope own = !group.multiplies()              ? Maps
              : group.kind == Group::WholeRows ? Layers
              : group.kind == Group::Blocks    ? MatmulBlocks
                                               : SplitKMatmuls;
  return (scope & own) != 0;
}

int64_t TuningOption::threads(int64_t chosen, bool multiplies) const {
  return subject == Threads && multiplies == (scope != Maps) ? scaled(chosen) : chosen;
}

int64_t TuningOption::occupancy(const Group &tiled) const {
  return subject == Occupancy && reaches(tiled) ? scaled(tiled.tiling.occupancy)
                                                : tiled.tiling.occupancy;
}

std::optional<Tiling> TuningOption::tiling(const Group &tiled, const Device &device) const {
  if (!reaches(tiled))
    return std::nullopt;
  Tiling varied = tiled.tiling;
  auto scale = [&](int64_t &size, int64_t least) {
    size = scaled(size);
    return size >= least ? std::optional(varied) : std::nullopt;
  };
  auto choose = [&](bool &choice, bool possible) {
    bool chosen = std::exchange(choice, way == Up);
    return possible && choice != chosen ? std::optional(varied) : std::nullopt;
  };
  switch (subject) {
  case TileRows:
    return scale(varied.tileRows, tiled.multiplies() ? kLeastMatmulRows : 1);
  case Chunk:
    return scale(varied.chunk, kLeastMatmulRows);
  case Resident:
    return choose(varied.resident, device.scratchpad);
  case Prefetch:
    return choose(varied.prefetch, device.prefetch && tiled.rowsPerMatrix == 0);
  default:
    return std::nullopt;
  }
}

} // namespace nnc::fusion
