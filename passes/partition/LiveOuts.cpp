// The part of a plan that follows values from one launch to another.

#include "passes/plan/Plan.h"

#include "passes/prepare/Slicing.h"

#include "llvm/ADT/MapVector.h"

#include <numeric>

namespace nnc::fusion {
namespace {

int64_t bytesPerSample(Value value) {
  return staticSize(shapeOf(value)) * bytesOf(nn::typeOf(value).getElementType());
}

bool isOperand(Value value) {
  return isNarrowing(value.getDefiningOp()) &&
         hasReader(value, llvm::IsaPred<nn::MatmulOp, nn::ContractOp>);
}

/// Keeps each tile of `group` within one group of `matmul`, unless tiles would be mostly empty.
void alignToMatrices(Group &group, nn::ContractOp matmul) {
  constexpr int64_t kLeastRows = 4;
  Rows matrices = Rows::of(shapeOf(matmul).take_front(matmul.getGroups()));
  if (matrices.batched != group.rows.batched || group.rows.count % matrices.count != 0)
    return;
  if (int64_t rows = std::gcd(group.rowsPerMatrix, group.rows.count / matrices.count);
      rows >= kLeastRows)
    group.rowsPerMatrix = rows;
}

} // namespace

// The values that leave their home, in order. Where many of them are maps of one smaller value, as
// the updates of a cell's corners are, that one stands for them.
SmallVector<Value> Plan::liveOuts() const {
  SetVector<Value> liveOut;
  DenseSet<std::pair<const Group *, Value>> seen;
  auto need = [&](const Group *group, ValueRange inputs) {
    walkOperands(inputs, [&](Value value) {
      Operation *op = value.getDefiningOp();
      const Group *home = homeOf(value);
      if (home && home != group && !looksThrough(op) && !recomputation.isRecomputed(value)) {
        liveOut.insert(value);
        return false;
      }
      return !rootGroups.contains(op) && seen.insert({group, value}).second;
    });
  };
  for (const Group &group : storage)
    for (Operation *root : group.roots)
      need(&group, root->getOperands());
  // A value that only other groups use makes its home need more.
  for (size_t next = 0; next < liveOut.size(); ++next)
    need(homeOf(liveOut[next]), Value(liveOut[next]));

  llvm::MapVector<Value, SmallVector<Value>> families;
  for (Value value : liveOut)
    families[origins.lookup_or(value, value)].push_back(value);
  SmallVector<Value> values;
  for (auto &[origin, family] : families) {
    constexpr size_t kMany = 3;
    if (family.size() >= kMany &&
        bytesPerSample(origin) < llvm::sum_of(llvm::map_range(family, bytesPerSample)))
      values.push_back(origin);
    else
      values.append(family);
  }
  llvm::sort(values, [&](Value a, Value b) {
    return positions.at(a.getDefiningOp()) < positions.at(b.getDefiningOp());
  });
  return values;
}

// What a few maps make `value` of, beside stored values, if that is at most half of its bytes: the
// narrow copy under an activation, or what is spread over a window.
std::optional<SmallVector<Value>> Plan::smallerSourcesOf(Value value) const {
  constexpr int kCheapMaps = 4;
  int maps = 0;
  int64_t room = bytesPerSample(value) / 2;
  SmallVector<Value> sources;
  walkOperands(value, [&](Value part) {
    Operation *op = part.getDefiningOp();
    if (!homeOf(part) || stored.contains(part))
      return false;
    bool isSource = rootGroups.contains(op) || isNarrowing(op);
    if (isSource && hasBatch(shapeOf(part)) && bytesPerSample(part) <= room) {
      room -= bytesPerSample(part);
      sources.push_back(part);
      return false;
    }
    maps += rootGroups.contains(op) ? kCheapMaps + 1 : !isView(op);
    return maps <= kCheapMaps;
  });
  return maps <= kCheapMaps ? std::optional(sources) : std::nullopt;
}

// Stores what leaves its home, or its smaller sources. A matmul wants to copy its operand as it
// is.
void Plan::storeLiveOuts() {
  for (Value liveOut : liveOuts()) {
    auto sources = isOperand(liveOut) ? std::nullopt : smallerSourcesOf(liveOut);
    for (Value value : sources.value_or(SmallVector<Value>{liveOut})) {
      stored.insert(value);
      if (Operation *op = value.getDefiningOp(); !rootGroups.contains(op))
        addRoot(op, *places[value].home, places[value].after);
    }
  }
}

// Each slice reads all rows, and a few columns of each. So shuffled rows are stored in order, and
// a slice's columns are kept together.
void Plan::storeForSlices(const Group &group) {
  constexpr int64_t kWideStrip = 16;
  Slicing slicing = Slicing::of(cast<nn::ScatterOp>(group.roots.front()));
  walkOperands(group.roots.front()->getOperands(), [&](Value value) {
    Operation *op = value.getDefiningOp();
    if (stored.contains(value) && !isa<nn::ScatterOp, nn::ReadRowsOp>(op) &&
        group.rows.axesIn(shapeOf(value))) {
      int64_t width = group.rows.widthOf(value);
      if (width == slicing.bandCount())
        strips.try_emplace(value, Strips{width, 1});
      else if (width == slicing.bandCount() * slicing.width && slicing.columns < kWideStrip)
        strips.try_emplace(value, Strips{width, slicing.columns});
    }
    int ready = places.lookup(value).ready;
    if (isa<nn::ReadRowsOp>(op) && group.width > 1 && ready < group.launch &&
        stored.insert(value).second)
      addRoot(op, forElements(ready, value), -1);
    return !rootGroups.contains(op);
  });
}

// A stream could not copy such an operand ahead if it had to compute it. So the launch before
// stores it, if a group there has its rows.
void Plan::storeForStreams(const Group &group) {
  SmallVector<Value> inputs;
  for (Operation *root : llvm::make_filter_range(group.roots, isBatchedMatmul))
    if (recomputation.isRecomputed(root->getOperand(0)))
      llvm::append_range(inputs, root->getOperands());
  walkOperands(inputs, [&](Value value) {
    Operation *op = value.getDefiningOp();
    if (!isNarrowing(op) || recomputation.isRecomputed(value) || stored.contains(value))
      return recomputation.isRecomputed(value);
    auto earlier = sharedGroups.find(
        {Group::WholeRows, group.launch - 1, Rows::of(shapeOf(value).drop_back()), 0});
    if (earlier != sharedGroups.end() && places.lookup(value).ready < group.launch &&
        shapeOf(value).back() <= cuts.maxWidth) {
      stored.insert(value);
      addRoot(op, *earlier->second, -1);
    }
    return false;
  });
}

// Finds what a group takes from memory.
void Plan::traceInputs(Group &group) {
  SmallVector<Value> inputs, reordered;
  if (group.rows.batched)
    inputs.push_back(batchSize);
  for (Operation *root : group.roots) {
    llvm::append_range(isWrite(root) ? inputs : reordered, root->getOperands());
    if (isa<nn::MatmulOp, nn::ContractOp>(root))
      group.matmuls.insert(root);
  }

  auto trace = [&](Value value, bool inOrder) {
    Operation *op = value.getDefiningOp();
    if (shapeOf(value).empty() && !homeOf(value))
      group.scalars.insert(value);
    if (isa<nn::ReadOp>(op)) {
      // A thread may overwrite the element that it alone has read.
      Group *writer = writers.lookup(globalOf(op));
      bool inPlace = inOrder && writer == &group && group.width > 1;
      if (writer && writer->launch <= group.launch && !inPlace)
        endangered.insert(value);
    }
    if (isa<nn::ReadOp>(op) || isAccumulation(op) || loads(group, value)) {
      lastUses[value] = std::max(lastUses[value], group.launch);
      if (isAccumulation(op) && !shapeOf(value).empty())
        group.sources.insert(groupOf(op));
      return false;
    }
    // A check reads only the magnitudes of its sums.
    if (isa<nn::AllFiniteOp>(op)) {
      for (Value sum : op->getOperands())
        lastUses[sum] = std::max(lastUses[sum], group.launch);
      return false;
    }
    if (isBatchedMatmul(op))
      group.matmuls.insert(op);
    return true;
  };
  walkOperands(inputs, [&](Value value) {
    Operation *op = value.getDefiningOp();
    if (!trace(value, true))
      return false;
    if (!keepsOrder(op))
      llvm::append_range(reordered, op->getOperands());
    return keepsOrder(op);
  });
  walkOperands(reordered, [&](Value value) { return trace(value, false); });
  for (Operation *matmul : llvm::make_filter_range(group.matmuls, isBatchedMatmul))
    alignToMatrices(group, cast<nn::ContractOp>(matmul));
}

// In a long program, the first launch leaves the size of the batch for the others, which are then
// the same however an entry came by it.
void Plan::copyBatchSize() {
  constexpr int kManyLaunches = 6;
  auto isLate = [](const Group &group) { return group.launch >= kManyLaunches; };
  if (batchSize && llvm::any_of(storage, isLate) && stored.insert(batchSize).second)
    addRoot(batchSize.getDefiningOp(), forElements(0, batchSize), -1);
}

// The workgroups of a launch run in no order, so one that advances a counter must not race with
// those that read it: they read a copy that the first launch makes.
void Plan::copyOverwrittenGlobals() {
  for (Value value : endangered) {
    stored.insert(value);
    addRoot(value.getDefiningOp(), forElements(0, value), -1);
  }
}

} // namespace nnc::fusion
