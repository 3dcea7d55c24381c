// Groups an entry's ops into groups, and groups into launches.
//
// Maps, views and gathers need no place of their own: whoever wants an element computes it from its
// index. The other ops are *roots*. A root joins the group that holds its operand in registers if
// it keeps that group's rows apart, and otherwise starts in the first launch that can read all its
// operands from memory. So a forward pass, its loss and its backward pass end up in one group
// whatever they are made of, and an op that fuses with nothing is a group of one.
#pragma once

#include "dialects/nn/Globals.h"
#include "passes/partition/Recomputation.h"
#include "passes/analysis/Rows.h"

#include "llvm/ADT/SetVector.h"

#include <deque>

namespace nnc::fusion {

/// The symbol of the global that `op` reads or writes.
inline StringRef globalOf(Operation *op) {
  return op->getAttrOfType<FlatSymbolRefAttr>("global").getValue();
}

/// Visits `roots` and, where `enter` returns true, their operands, each once.
void walkOperands(ValueRange roots, function_ref<bool(Value)> enter);

/// The tiling that Sizing.h chooses for a group.
struct Tiling {
  int64_t threads = 1;
  int64_t tileRows = 1;
  /// The columns of a tile, in a group that cuts its rows.
  int64_t tileCols = 1;
  /// In a `SplitK` group, the columns of the left operand in a tile.
  int64_t tileLhsCols = 1;
  /// The elements of a row that are read at a time, where a row is too long to hold.
  int64_t chunk = 64;
  /// The most workgroups that may share a column of tiles; each makes a part of every sum.
  int64_t splits = 1;
  /// The workgroups that a multiprocessor runs at once.
  int64_t occupancy = 1;
  /// Whether weights are copied to shared memory, once for all of a workgroup's tiles.
  bool resident = false;
  /// If not 0, other weights pass through shared memory too, and a loop over an operand's chunks
  /// has room for this many of them.
  int64_t stages = 0;
  /// Whether a tile asks for the next one's inputs, and tiles run in rounds; see RowTable.h.
  bool prefetch = false;
};

struct Group {
  enum Kind : uint8_t {
    /// A tile holds whole rows, so values of any width, matmuls and row reductions can follow
    /// each other.
    WholeRows,
    /// All values are `width` wide, and are cut into tiles both ways. With one row, this runs
    /// over a flat tensor.
    Blocks,
    /// One contraction over rows, whose result is too large to keep beside other work.
    SplitK,
    /// One scatter of floats. Its `width` counts the slices of the table; see Slicing.h.
    Slices,
    /// One stored map of gathers, whose columns of tiles each read a band of the table; see
    /// Bands.h.
    Bands,
  };

  Kind kind;
  /// The launch that it runs in.
  int launch;
  Rows rows;
  int64_t width = 0;

  /// In the order in which they run. A map or view is here only to be stored.
  SmallVector<Operation *> roots;
  /// Its accumulations that an `nn.all_finite` judges.
  DenseSet<Operation *> checked;
  /// The groups whose partial sums it adds up, but for those of shape [].
  SetVector<const Group *> sources;
  /// The values of shape [] that it uses.
  SetVector<Value> scalars;
  /// Its matmuls and contractions, with those that it recomputes.
  SetVector<Operation *> matmuls;
  /// If not 0, its rows come in groups of this many, and a tile stays within one.
  int64_t rowsPerMatrix = 0;
  /// Of a contraction: its part of the work of all contractions in its launch.
  double share = 1;
  Tiling tiling;

  bool accumulates() const { return llvm::any_of(roots, isAccumulation); }
  /// Whether each of its workgroups wants all the memory of a multiprocessor.
  bool fillsUnits() const { return kind == Slices || kind == Bands; }
  bool multiplies() const { return !matmuls.empty(); }
  /// The tiles one below the other.
  int64_t rowTiles(int64_t batch) const;
  /// The tiles side by side.
  int64_t columnTiles() const;
  /// The most workgroups that can share its work.
  int64_t items(int64_t batch) const;
};

/// A stored value whose rows of `width` are read or written `columns` at a time, by different
/// workgroups. In each block of 16 rows, those columns lie together.
struct Strips {
  int64_t width = 1, columns = 1;
};

/// Where fusion must stop short, for lack of room or of parallel work.
struct Cuts {
  /// The widest value in a `WholeRows` group.
  int64_t maxWidth = 256;
  /// The widest recomputed value that is held and not streamed.
  int64_t maxHeldWidth = 128;
  /// If not 0, weights are transposed in squares of this side. Those that get a transposed copy
  /// are then updated in patches of rows, and not as flat tensors.
  int64_t squareSide = 0;
  /// Products whose result is cut into patches, and contractions that get a group of their own.
  DenseSet<Operation *> apart;
  /// Maps, views and grouped matmuls that are computed once, for all their users.
  DenseSet<Operation *> stored;
  /// Maps that are stored by a `Bands` group.
  DenseMap<Operation *, Strips> banded;
  /// The first launch in which a root may run.
  DenseMap<Operation *, int> firstLaunch;
  /// Sums that are checked although nothing asks, so that `grad` has the kernels of `train`.
  DenseSet<Operation *> checked;
  /// The first roots of groups that cannot be cut further, and may spill registers.
  DenseSet<Operation *> spilling;
};

class Plan {
public:
  Plan(nn::EntryOp entry, const Cuts &cuts);
  Plan(const Plan &) = delete;

  /// By launch.
  ArrayRef<Group *> groups() const { return ordered; }
  /// The groups of each launch.
  SmallVector<ArrayRef<Group *>> launches() const;
  /// The size of the batch; null if the entry has none.
  Value batch() const { return batchSize; }

  /// The group that computes `value` in registers, if one does.
  const Group *homeOf(Value value) const { return places.lookup(value).home; }
  /// Whether `value` is too long to hold in its home, which computes it a chunk at a time.
  bool isStreamed(Value value) const;
  /// Whether `op` is a view whose readers go to its operands, and not one that its home holds.
  bool looksThrough(Operation *op) const { return isView(op) && !heldViews.contains(op); }
  /// Whether `value` is made a tile at a time by each reader, as the scores of attention are.
  bool isRecomputed(Value value) const { return recomputation.isRecomputed(value); }
  /// The matmuls that are computed again, on the way to the operands of `root`.
  SetVector<Operation *> recomputedFor(Operation *root) const {
    return recomputation.productsUnder(root);
  }
  const Group *groupOf(Operation *root) const { return rootGroups.lookup(root); }
  /// Whether `value` is written to scratch memory.
  bool isStored(Value value) const { return stored.contains(value); }
  /// Whether a reader in another group must compute some of `operand`, and so cannot copy it.
  bool computes(Value operand) const;
  /// Whether `group` reads `value` from scratch memory.
  bool loads(const Group &group, Value value) const;
  Strips stripsOf(Value value) const { return strips.lookup(value); }
  /// The last launch that reads a stored value or an accumulation.
  int lastUse(Value value) const { return lastUses.lookup(value); }

private:
  struct Place {
    /// The first launch that can compute any element from memory.
    int ready = 0;
    Group *home = nullptr;
    /// The position of the last root that it waits for in its home.
    int after = -1;
  };

  Place meet(ValueRange values) const;
  Group &shared(Group::Kind kind, int launch, Rows rows, int64_t width = 0);
  Group &forRows(int launch, Rows rows, int64_t width);
  Group &forElements(int launch, Value value);
  void addRoot(Operation *op, Group &group, int after);
  bool keepsRows(Operation *op, const Group &home) const;
  bool isWorthStoring(Value value) const;
  bool canJoin(Operation *op, const Place &place) const;
  int firstLaunch(Operation *op, const Place &place) const;

  void place(Operation *op);
  void placeMapOrView(Operation *op);
  void traceOrigin(Operation *op);
  void holdIfNested(Operation *view);
  void placeInScratch(Operation *op);
  void placeInBands(Operation *op);
  void placeMatmul(nn::MatmulOp op);
  void placeContraction(nn::ContractOp op);
  void placeBatchedMatmul(nn::ContractOp op);
  void placeScatter(nn::ScatterOp op);
  void placeReduction(nn::ReduceOp op);
  void placeWrite(Operation *op, bool overwrites);

  SmallVector<Value> liveOuts() const;
  std::optional<SmallVector<Value>> smallerSourcesOf(Value value) const;
  void storeLiveOuts();
  void storeForSlices(const Group &group);
  void storeForStreams(const Group &group);
  void traceInputs(Group &group);
  void copyBatchSize();
  void copyOverwrittenGlobals();

  Cuts cuts;
  Recomputation recomputation;
  Value batchSize;
  int lastMatmulLaunch = -1;

  std::deque<Group> storage;
  SmallVector<Group *> ordered;
  std::map<std::tuple<Group::Kind, int, Rows, int64_t>, Group *> sharedGroups;
  /// The types of the tensors that are updated in patches of rows.
  DenseSet<Type> transposedTypes;
  /// The flat group that last computed each value.
  DenseMap<Value, Group *> flatGroups;

  DenseMap<Value, Place> places;
  /// For a map or view at home, the one value there that it is a function of, if there is one.
  DenseMap<Value, Value> origins;
  /// For a view at home, the most views with several readers on a way from it to a tile.
  DenseMap<Value, int> forks;
  DenseSet<Operation *> heldViews;
  DenseMap<Operation *, int> positions;
  /// Orders the roots of a group: the root that one waits for, then its own position.
  DenseMap<Operation *, std::pair<int, int>> turns;
  DenseMap<Operation *, Group *> rootGroups;
  DenseSet<Value> stored;
  DenseMap<Value, Strips> strips;
  DenseMap<Value, int> lastUses;
  /// The group that writes each global.
  DenseMap<StringRef, Group *> writers;
  /// Reads of globals that are overwritten while they may still be needed.
  SetVector<Value> endangered;
};

} // namespace nnc::fusion
