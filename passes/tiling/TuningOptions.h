// Ways to depart from the schedule that the estimates choose. `nnc --tune` compiles a model once
// with each, so that a device can time them.
#pragma once

#include "dialects/Device.h"
#include "passes/plan/Plan.h"

namespace nnc::fusion {

struct TuningOption {
  /// What it changes.
  enum Subject : uint8_t { Nothing, TileRows, Chunk, Threads, Occupancy, Resident, Prefetch, Defer };
  /// The groups that it changes, as bits.
  enum Scope : uint8_t {
    Layers = 1,
    PatchedProducts = 2,
    Contractions = 4,
    Products = Layers | PatchedProducts | Contractions,
    Maps = 8,
  };
  /// For a size: twice or half. For a choice: yes or no.
  enum Way : uint8_t { Up, Down };

  StringRef name;
  Subject subject = Nothing;
  Scope scope = Products;
  Way way = Up;

  static ArrayRef<TuningOption> all();
  /// The one that the module's `nnc.option` names, or else one that changes nothing.
  static TuningOption of(Operation *op);
  void attachTo(ModuleOp module) const;

  // Each of these takes what the estimates chose.
  int64_t threads(int64_t chosen, bool multiplies) const;
  int64_t occupancy(const Group &sized) const;
  /// Whether a weight's gradient gets a group of its own.
  bool defers(bool chosen) const { return subject == Defer ? way == Up : chosen; }
  /// Other tiling, which may not fit; none if this option leaves the group's tiles alone.
  std::optional<Tiling> tiles(const Group &sized, const Device &device) const;

private:
  bool reaches(const Group &group) const;
  int64_t scaled(int64_t size) const { return way == Up ? size * 2 : ceilDiv(size, 2); }
};

} // namespace nnc::fusion
