// Ways to depart from the schedule that the estimates choose. `nnc --tune` compiles a model once
// with each, so that a device can time them.
#pragma once

#include "dialects/Device.h"
#include "passes/fusion/Plan.h"

namespace nnc::fusion {

struct Knob {
  /// What it changes.
  enum Subject : uint8_t { Nothing, TileRows, Chunk, Threads, PerUnit, Resident, Prefetch, Defer };
  /// The regions that it changes, as bits.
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

  static ArrayRef<Knob> all();
  /// The one that the module's `nnc.knob` names, or else one that changes nothing.
  static Knob of(Operation *op);
  void attachTo(ModuleOp module) const;

  // Each of these takes what the estimates chose.
  int64_t threads(int64_t chosen, bool multiplies) const;
  int64_t perUnit(const Region &sized) const;
  /// Whether a weight's gradient gets a region of its own.
  bool defers(bool chosen) const { return subject == Defer ? way == Up : chosen; }
  /// Other sizes, which may not fit; none if this knob leaves the region's tiles alone.
  std::optional<Sizes> tiles(const Region &sized, const Device &device) const;

private:
  bool reaches(const Region &region) const;
  int64_t scaled(int64_t size) const { return way == Up ? size * 2 : ceilDiv(size, 2); }
};

} // namespace nnc::fusion
