#include "passes/fusion/Knobs.h"

#include "passes/fusion/Candidates.h"

namespace nnc::fusion {
namespace {

constexpr StringLiteral kAttribute = "nnc.knob";

constexpr Knob kKnobs[] = {
    {"layer-rows-up", Knob::TileRows, Knob::Layers, Knob::Up},
    {"layer-rows-down", Knob::TileRows, Knob::Layers, Knob::Down},
    {"patch-rows-up", Knob::TileRows, Knob::PatchedProducts, Knob::Up},
    {"patch-rows-down", Knob::TileRows, Knob::PatchedProducts, Knob::Down},
    {"contraction-rows-up", Knob::TileRows, Knob::Contractions, Knob::Up},
    {"contraction-rows-down", Knob::TileRows, Knob::Contractions, Knob::Down},
    {"map-rows-up", Knob::TileRows, Knob::Maps, Knob::Up},
    {"map-rows-down", Knob::TileRows, Knob::Maps, Knob::Down},
    {"chunk-up", Knob::Chunk, Knob::Products, Knob::Up},
    {"chunk-down", Knob::Chunk, Knob::Products, Knob::Down},
    {"product-threads-up", Knob::Threads, Knob::Products, Knob::Up},
    {"product-threads-down", Knob::Threads, Knob::Products, Knob::Down},
    {"map-threads-down", Knob::Threads, Knob::Maps, Knob::Down},
    {"workgroups-up", Knob::PerUnit, Knob::Products, Knob::Up},
    {"workgroups-down", Knob::PerUnit, Knob::Products, Knob::Down},
    {"resident", Knob::Resident, Knob::Layers, Knob::Up},
    {"not-resident", Knob::Resident, Knob::Layers, Knob::Down},
    {"prefetch", Knob::Prefetch, Knob::Layers, Knob::Up},
    {"no-prefetch", Knob::Prefetch, Knob::Layers, Knob::Down},
    {"defer-all", Knob::Defer, Knob::Layers, Knob::Up},
    {"defer-least", Knob::Defer, Knob::Layers, Knob::Down},
};

} // namespace

ArrayRef<Knob> Knob::all() { return kKnobs; }

Knob Knob::of(Operation *op) {
  auto name = op->getParentOfType<ModuleOp>()->getAttrOfType<StringAttr>(kAttribute);
  for (const Knob &knob : kKnobs)
    if (name && knob.name == name.getValue())
      return knob;
  return {};
}

void Knob::attachTo(ModuleOp module) const {
  if (subject != Nothing)
    module->setAttr(kAttribute, StringAttr::get(module.getContext(), name));
}

bool Knob::reaches(const Region &region) const {
  Scope own = !region.multiplies()               ? Maps
              : region.kind == Region::WholeRows ? Layers
              : region.kind == Region::Patches   ? PatchedProducts
                                                 : Contractions;
  return (scope & own) != 0;
}

int64_t Knob::threads(int64_t chosen, bool multiplies) const {
  return subject == Threads && multiplies == (scope != Maps) ? scaled(chosen) : chosen;
}

int64_t Knob::perUnit(const Region &sized) const {
  return subject == PerUnit && reaches(sized) ? scaled(sized.sizes.perUnit) : sized.sizes.perUnit;
}

std::optional<Sizes> Knob::tiles(const Region &sized, const Device &device) const {
  if (!reaches(sized))
    return std::nullopt;
  Sizes sizes = sized.sizes;
  auto scale = [&](int64_t &size, int64_t least) {
    size = scaled(size);
    return size >= least ? std::optional(sizes) : std::nullopt;
  };
  auto choose = [&](bool &choice, bool possible) {
    bool chosen = std::exchange(choice, way == Up);
    return possible && choice != chosen ? std::optional(sizes) : std::nullopt;
  };
  switch (subject) {
  case TileRows:
    return scale(sizes.tileRows, sized.multiplies() ? kLeastProductRows : 1);
  case Chunk:
    return scale(sizes.chunk, kLeastProductRows);
  case Resident:
    return choose(sizes.resident, !device.isCpu());
  case Prefetch:
    return choose(sizes.prefetch, device.prefetch && sized.groupRows == 0);
  default:
    return std::nullopt;
  }
}

} // namespace nnc::fusion
