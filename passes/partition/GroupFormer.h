// The state of `formGroups`. FormGroups.cpp places the roots, LoopGroups.cpp those of loops, and
// Writes.cpp the writes. WorthStoring.cpp picks the maps to store, and LiveOuts.cpp then stores
// what passes from one launch to another.
#pragma once

#include "passes/partition/FormGroups.h"
#include "passes/partition/Recomputation.h"

#include <map>

namespace nnc::fusion {

class GroupFormer {
public:
  GroupFormer(nn::EntryOp entry, const Device &device, const Cuts &cuts);
  Plan run() &&;

private:
  /// When and where a value can be had.
  struct Availability {
    /// The first launch that can compute any element from memory.
    int ready = 0;
    /// Why no earlier launch can.
    std::optional<Reason> reason;
    /// The group of the launch before that has it in registers.
    Group *home = nullptr;
    /// The position of the last root that it waits for in its home.
    int after = -1;
  };
  /// A root that cannot join its operand's home, and the launch in which it starts instead.
  struct Start {
    Operation *root;
    int launch;
    std::optional<Reason> reason;
  };

  Availability meet(ValueRange values) const;
  void makeAvailable(Value value, Availability availability);
  bool canJoin(Operation *op, const Availability &operands) const;
  /// `misfit` is why `op` does not suit the home of its operands, if they have one.
  Start startOf(Operation *op, const Availability &operands, Reason misfit) const;
  Reason misfitOf(const Availability &operands, int64_t width) const;

  Group &newGroup(Group::Kind kind, const Start &start, Rows rows, int64_t width = 0);
  Group &sharedGroup(Group::Kind kind, const Start &start, Rows rows, int64_t width = 0);
  Group &groupForRows(const Start &start, Rows rows, int64_t width);
  Group &groupForWideRows(const Start &start, Rows rows);
  /// The widest value that `group` holds, if it is of whole rows.
  int64_t widestIn(const Group *group) const;
  bool isWide(const Group *group) const { return widestIn(group) > maxWidth; }
  Group &groupForElements(const Start &start, Value value);
  void addRoot(Operation *op, Group &group, int after);
  bool markStored(Value value) { return !std::exchange(plan.place(value).stored, true); }

  void survey(Operation *op);
  void place(Operation *op);
  void placeMapOrView(Operation *op);
  /// `isHeld` says which values the group of these rows has in registers.
  static bool keepsRows(Operation *op, Rows rows, function_ref<bool(Value)> isHeld);
  bool keepsRows(Operation *op, const Group &home) const;
  bool staysIn(const Group &home, Operation *op) const;
  bool placeWithItsSum(Operation *op);
  bool isWorthStoring(Value value) const;
  void traceOrigin(Operation *op);
  plan::Holding holdingOf(Operation *op);
  void placeInScratch(Operation *op, Reason reason);
  void placeInBands(Operation *op, Strips strips);
  Availability operandsOf(nn::MatmulOp op);
  void placeMatmul(nn::MatmulOp op, Availability operands);
  void placeWeightGradient(nn::ContractOp op);
  void placeBatchedMatmul(nn::ContractOp op);
  Group &groupForScatter(const Start &start);
  void placeScatter(Operation *op);
  void placeReduction(nn::ReduceOp op);
  void placeRuns(nn::ReduceRunsOp op);
  void placePacking(nn::MatmulOp op);

  void placeWrites(ArrayRef<Operation *> writes);
  Start startOfWrite(Operation *op, bool overwrites) const;
  void placeWrite(Operation *op, bool overwrites);
  void placeWriteOfRows(Operation *op);
  /// The writes that `sum` leads to row by row; none if it leads to anything else.
  SmallVector<Operation *> updatesFrom(nn::SumBinsOp sum) const;
  void placeInBins(nn::SumBinsOp sum, ArrayRef<Operation *> updates);

  void placeLoop(nn::LoopOp loop, const SetVector<Operation *> &members);
  /// The kind of the one group that can run through all steps, if any can.
  std::optional<Group::Kind> kindForSteps(Rows rows, const SetVector<Operation *> &members) const;
  void placeCarry(nn::CarryOp op);

  SmallVector<Value> liveOuts();
  std::optional<SmallVector<Value>> smallerSourcesOf(Value value) const;
  void storeLiveOuts();
  void storeForSlices(const Group &group);
  void storeForStreams(const Group &group);
  void storeIn(int launch, Value value);
  void copyBatchSize();
  void traceInputs(Group &group);

  Plan plan;
  const Device &device;
  Cuts cuts;
  Recomputation recomputation;
  int64_t maxWidth;
  int lastMatmulLaunch = -1;

  std::map<std::tuple<Group::Kind, int, Rows, int64_t, Operation *>, Group *> sharedGroups;
  /// For the ops that run step by step.
  DenseMap<Operation *, nn::LoopOp> loops;
  /// By launch and rows, the groups whose rows are too wide for a matmul to join them.
  std::map<std::pair<int, Rows>, Group *> wideGroups;
  /// The types of the values whose wide rows are reduced.
  DenseSet<Type> wideTypes;
  /// The totals of sums over the batch, with the maps on the way to them; and their groups.
  DenseSet<Value> totals;
  DenseSet<const Group *> totalGroups;
  /// The types of the tensors that are updated in blocks of rows, and not as flat tensors.
  DenseSet<Type> transposedTypes;
  /// The group over a flat tensor that last computed each value.
  DenseMap<Value, Group *> flatGroups;

  DenseMap<Value, Availability> available;
  /// For a map or view at home, the one value there that it is a function of, if there is one.
  DenseMap<Value, Value> origins;
  /// For a view at home, the most views with several readers on a way from it to a tile.
  DenseMap<Value, int> forks;
  DenseMap<Operation *, int> positions;
  /// Orders the roots of a group: the root that one waits for, then its own position.
  DenseMap<Operation *, std::pair<int, int>> turns;
  SmallVector<Operation *> checkedSums;
  /// Reads of globals that are overwritten while they may still be needed.
  SetVector<Value> endangered;
};

} // namespace nnc::fusion
