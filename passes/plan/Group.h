// Fusion groups and launches, as passes work on them. dialects/plan describes each field.
#pragma once

#include "dialects/nn/Loops.h"
#include "dialects/plan/Ops.h"
#include "passes/analysis/Rows.h"

#include "llvm/ADT/SetVector.h"

namespace nnc::fusion {

using plan::Reason;

struct Tiling {
  int64_t threads = 1;
  int64_t tileRows = 1;
  int64_t tileCols = 1;
  int64_t tileLhsCols = 1;
  int64_t chunk = 64;
  int64_t splits = 1;
  int64_t occupancy = 1;
  int64_t stages = 0;
  bool resident = false;
  bool prefetch = false;
  bool adjacent = false;
  int64_t skipAbove = 32;
  int64_t skipChunk = 32;
  int64_t lateCopyRows = 0;
};

struct Strips {
  int64_t width = 1, columns = 1;
};

/// A group's tiles form a grid. A *work item* is one of `tiling.splits` shares of a column of it.
struct Group {
  using Kind = plan::GroupKind;
  using enum plan::GroupKind;

  Kind kind;
  /// The number of its launch. Numbers only give the order: some may be unused.
  int launch;
  Rows rows;
  int64_t width = 0;
  /// The place in the model of the op that started it.
  Location loc;
  std::optional<Reason> reason;

  /// In the order in which they run. A map or view is a root only in order to be stored.
  SmallVector<Operation *> roots;
  /// The sums of which it also stores the largest magnitude.
  DenseSet<Operation *> checked;
  /// The values of shape [] that it uses.
  SetVector<Value> scalars;
  int64_t rowsPerMatrix = 0;
  bool maySpill = false;
  Tiling tiling;
  /// Null unless it takes one step of that at a time.
  nn::LoopOp loop;
  bool repeated = false;

  // `Plan::traceInputs` finds these.
  /// The groups whose partial sums it adds up, but for sums of shape [].
  SetVector<const Group *> sources;
  /// Its matmuls of all kinds, with those that it recomputes.
  SetVector<Operation *> matmuls;

  bool accumulates() const { return llvm::any_of(roots, isAccumulation); }
  bool multiplies() const { return !matmuls.empty(); }
  /// Whether a workgroup keeps a part of a table on chip, and so wants a whole multiprocessor.
  bool holdsTable() const { return kind == Slices || kind == Bands; }
  /// Whether it makes its writes where a bin of `sum` ends, so that the sum stays on chip.
  bool updatesFrom(Operation *sum) const {
    return kind == Slices && roots.front() == sum && roots.size() > 1;
  }
  /// What the columns of a tile must divide, to stay within a part of each matmul; 0 without parts.
  int64_t partWidth() const;
  /// Whether all workgroups take one column of tiles after another, so that the part of a table to
  /// which they add stays in the cache.
  bool sweeps() const {
    return kind == Blocks && llvm::any_of(roots, llvm::IsaPred<nn::ScatterOp>);
  }
  /// Of its loop, as tuned; 1 without one.
  int64_t steps() const;
  /// The rows that it can work on at once, which are those of one step.
  int64_t rowsAt(int64_t batch) const { return std::max<int64_t>(rows.at(batch) / steps(), 1); }
  /// The tiles one below the other.
  int64_t rowTiles(int64_t batch) const;
  /// The tiles side by side.
  int64_t columnTiles() const;
  int64_t items(int64_t batch) const;
  /// At any batch, if it accumulates.
  int64_t mostItems() const { return tiling.splits * columnTiles(); }
};

/// See passes/tiling/Estimate.h.
struct Estimate {
  double nanoseconds = 0;
  SmallVector<float> terms;
};

struct Launch {
  SmallVector<Group *> groups;
  /// Whether its groups have their tilings.
  bool isTiled = false;

  // `scheduleLaunch` sets these.
  /// Null until then.
  thread::GridAttr grid;
  /// The values of shape [] that are computed before any group.
  SmallVector<Value> scalars;
  /// Positions in `groups`.
  SmallVector<int32_t> order;
  bool oneItemEach = false;
  std::optional<int64_t> sharedBudget;
  std::optional<Estimate> estimate;

  int number() const { return groups.front()->launch; }
};

inline bool isWeightGradient(Operation *op) {
  return isa<nn::ContractOp>(op) && isAccumulation(op);
}

/// Whether `op` is the gradient of a convolution's weight, with taps on both sides.
inline bool sharesTaps(Operation *op) {
  return isWeightGradient(op) &&
         llvm::all_of(op->getOperands(), [](Value x) { return takesWindows(x.getDefiningOp()); });
}

/// The symbol of the global that `op` reads or writes.
inline StringRef globalOf(Operation *op) {
  return op->getAttrOfType<FlatSymbolRefAttr>("global").getValue();
}

} // namespace nnc::fusion
