#include "passes/tiling/TuningOptions.h"

#include "passes/tiling/Candidates.h"

namespace nnc::fusion {
namespace {

constexpr StringLiteral kAttribute = "plan.tuning_option";

constexpr TuningOption kOptions[] = {
    {"layer-rows-up", TuningOption::TileRows, TuningOption::Layers, TuningOption::Up},
    {"layer-rows-down", TuningOption::TileRows, TuningOption::Layers, TuningOption::Down},
    {"patch-rows-up", TuningOption::TileRows, TuningOption::PatchedProducts, TuningOption::Up},
    {"patch-rows-down", TuningOption::TileRows, TuningOption::PatchedProducts, TuningOption::Down},
    {"contraction-rows-up", TuningOption::TileRows, TuningOption::Contractions, TuningOption::Up},
    {"contraction-rows-down", TuningOption::TileRows, TuningOption::Contractions, TuningOption::Down},
    {"map-rows-up", TuningOption::TileRows, TuningOption::Maps, TuningOption::Up},
    {"map-rows-down", TuningOption::TileRows, TuningOption::Maps, TuningOption::Down},
    {"chunk-up", TuningOption::Chunk, TuningOption::Products, TuningOption::Up},
    {"chunk-down", TuningOption::Chunk, TuningOption::Products, TuningOption::Down},
    {"matmul-threads-up", TuningOption::Threads, TuningOption::Products, TuningOption::Up},
    {"matmul-threads-down", TuningOption::Threads, TuningOption::Products, TuningOption::Down},
    {"map-threads-down", TuningOption::Threads, TuningOption::Maps, TuningOption::Down},
    {"workgroups-up", TuningOption::Occupancy, TuningOption::Products, TuningOption::Up},
    {"workgroups-down", TuningOption::Occupancy, TuningOption::Products, TuningOption::Down},
    {"resident", TuningOption::Resident, TuningOption::Layers, TuningOption::Up},
    {"not-resident", TuningOption::Resident, TuningOption::Layers, TuningOption::Down},
    {"prefetch", TuningOption::Prefetch, TuningOption::Layers, TuningOption::Up},
    {"no-prefetch", TuningOption::Prefetch, TuningOption::Layers, TuningOption::Down},
    {"defer-all", TuningOption::Defer, TuningOption::Layers, TuningOption::Up},
    {"defer-least", TuningOption::Defer, TuningOption::Layers, TuningOption::Down},
};

} // namespace

ArrayRef<TuningOption> TuningOption::all() { return kOptions; }

TuningOption TuningOption::of(Operation *op) {
  auto name = op->getParentOfType<ModuleOp>()->getAttrOfType<StringAttr>(kAttribute);
  for (const TuningOption &option : kOptions)
    if (name && option.name == name.getValue())
      return option;
  return {};
}

void TuningOption::attachTo(ModuleOp module) const {
  if (subject != Nothing)
    module->setAttr(kAttribute, StringAttr::get(module.getContext(), name));
}

bool TuningOption::reaches(const Group &group) const {
  Scope own = !group.multiplies()               ? Maps
              : group.kind == Group::WholeRows ? Layers
              : group.kind == Group::Blocks   ? PatchedProducts
                                                 : Contractions;
  return (scope & own) != 0;
}

int64_t TuningOption::threads(int64_t chosen, bool multiplies) const {
  return subject == Threads && multiplies == (scope != Maps) ? scaled(chosen) : chosen;
}

int64_t TuningOption::occupancy(const Group &sized) const {
  return subject == Occupancy && reaches(sized) ? scaled(sized.tiling.occupancy) : sized.tiling.occupancy;
}

std::optional<Tiling> TuningOption::tiles(const Group &sized, const Device &device) const {
  if (!reaches(sized))
    return std::nullopt;
  Tiling tiling = sized.tiling;
  auto scale = [&](int64_t &size, int64_t least) {
    size = scaled(size);
    return size >= least ? std::optional(tiling) : std::nullopt;
  };
  auto choose = [&](bool &choice, bool possible) {
    bool chosen = std::exchange(choice, way == Up);
    return possible && choice != chosen ? std::optional(tiling) : std::nullopt;
  };
  switch (subject) {
  case TileRows:
    return scale(tiling.tileRows, sized.multiplies() ? kLeastMatmulRows : 1);
  case Chunk:
    return scale(tiling.chunk, kLeastMatmulRows);
  case Resident:
    return choose(tiling.resident, device.scratchpad);
  case Prefetch:
    return choose(tiling.prefetch, device.prefetch && sized.rowsPerMatrix == 0);
  default:
    return std::nullopt;
  }
}

} // namespace nnc::fusion
