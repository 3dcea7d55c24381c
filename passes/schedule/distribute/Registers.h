// The registers that stand for each tile in one thread.
//
// A map is computed only when some element of it is asked for. So a chain of maps runs element by
// element, with few values live at a time, and padding is never computed at all.
#pragma once

#include "passes/schedule/Storage.h"
#include "passes/schedule/distribute/Constancy.h"
#include "passes/schedule/distribute/Positions.h"

namespace nnc::distribution {

/// A matrix in memory: `type` from element `start + constant` of `memory` on.
struct Matrix {
  tile::MatrixType type;
  Value memory;
  /// Null for 0.
  Value start;
  int64_t constant = 0;
  /// Whether it is made of whole blocks.
  bool padded = false;
};

/// Where an access starts, and whether it happens; a null condition is true.
struct Pointer {
  Value memory;
  std::pair<Value, int64_t> address;
  Value condition;
};

/// The warpgroup MMAs that need not end at the next barrier.
struct LongMmas {
  /// Nothing in their block overwrites their matrices.
  DenseSet<Operation *> onStableMemory;
  /// As `nnc.outlasts_trip` allows.
  DenseSet<Operation *> outlastingTrip;
};

class Registers {
public:
  /// Positions go before the tile code of `kernel`, and all other new code behind it.
  Registers(thread::KernelOp kernel, const Device &device);

  const Device &device;
  int64_t threads;
  /// The kernel's shared arrays, by their element type.
  llvm::SmallMapVector<Type, Value, 4> shared;
  Positions positions;
  LayoutChooser layouts;
  LongMmas longMmas;
  /// Those that no store has needed yet.
  DenseSet<Operation *> streamedLoads;
  bool copiesAsync;
  /// Whether the next barrier must wait for copies.
  bool hasCopiesInFlight = false;
  /// Without asynchronous copies: what has been loaded, and where `storePendingRuns` will store it.
  SmallVector<std::pair<Value, Pointer>> pendingRuns;

  /// The builder for the op that is being lowered.
  ImplicitLocOpBuilder &builder() { return builders.back().second; }
  /// Lowers the ops of `from` into the end of `to` from now on, until `leave`.
  void enter(Block *from, Block *to);
  void leave() { builders.pop_back(); }
  /// Builds just ahead of the innermost loop from now on, until `leave`.
  void enterAheadOfLoop() { builders.push_back(builders.end()[-2]); }

  Geometry geometryOf(Value value) const { return {value.getType(), device}; }
  Value zero(Type element);

  /// Floats are f32 and integers i32, whatever the tile's type.
  Value get(Value value, Slot slot = {});
  void set(Value value, Slot slot, Value element);
  /// The element, or `other` where it is padding.
  Value getOr(Value value, Slot slot, TypedAttr other, tile::Extent within);
  /// The element, or zero where it is padding that a matmul may sum.
  Value getPadded(Value value, Slot slot);

  /// Of a tile of 16-bit fragments: the elements `slot` and the next in one register, padded.
  Value getPair(Value value, Slot slot);
  void setPair(Value value, Slot slot, Value pair);

  /// Whether the blocks of `value` are f32 cooperative matrices, or can be held as such.
  bool hasBlocks(Value value) const;
  /// Of such a tile: the matrix that `slot` is in.
  Value getBlock(Value value, Slot slot, bool padded = false);
  void setBlock(Value value, Slot slot, Value block);
  Value accumulatorOf(tile::LayoutKind kind, ValueRange share);
  thread::CooperativeType blockType(Type element, thread::MatrixUse use) const;

  Matrix matrixOf(Value value);
  /// The index and immediate offset of `offset` in `matrix`; `extra` may add a loop's progress.
  std::pair<Value, int64_t> addressIn(const Matrix &matrix, Offset offset, Value extra = {});
  /// `a + b` in the current place, where null stands for 0.
  Value add(Value a, Value b);

private:
  using Key = std::pair<Value, int64_t>;
  static Key keyOf(Value value, Slot slot);
  /// The builder for the loop in which `value` is defined.
  ImplicitLocOpBuilder builderFor(Value value);
  Value compute(Value value, Slot slot);
  /// Whether `map` tests that a column is below a limit, which no thread's is at `slot`.
  bool isNeverBelow(tile::MapOp map, Slot slot);

  SmallVector<std::pair<Block *, ImplicitLocOpBuilder>> builders;
  Constancy constancy;
  DenseMap<Key, Value> elements, pairs, blocks;
  DenseMap<std::tuple<Block *, Value, Value>, Value> sums;
};

/// The lowerings, by topic. Each takes its op's operands from `registers` and leaves its result.
void lowerLoads(Registers &registers, ArrayRef<tile::LoadOp> ops);
/// Their tiles have one extent and layout.
void lowerStores(Registers &registers, ArrayRef<tile::StoreOp> ops);
void lowerAtomic(Registers &registers, tile::AtomicOp op);
void lowerPrefetch(Registers &registers, tile::PrefetchOp op);
void lowerToShared(Registers &registers, tile::ToSharedOp op);
/// A `to_shared` of a window, or a direct one.
void lowerCopy(Registers &registers, tile::ToSharedOp op);
void lowerAsyncCopy(Registers &registers, tile::AsyncCopyOp op);
void storePendingRuns(Registers &registers);
void lowerFromShared(Registers &registers, tile::FromSharedOp op);
void lowerGather(Registers &registers, tile::GatherOp op);
void lowerSharedStore(Registers &registers, tile::SharedStoreOp op);
void lowerSharedAtomicAdd(Registers &registers, tile::SharedAtomicAddOp op);
void lowerDot(Registers &registers, tile::DotOp op);
void lowerWarpgroupMma(Registers &registers, tile::DotOp op);

/// Adds the waits for warpgroup MMAs to finished thread code, each as late as it can stand.
void awaitWarpgroupMmas(Block &block, const LongMmas &longMmas);

} // namespace nnc::distribution
