// The part of `formGroups` that follows values from one launch to another.

#include "passes/partition/GroupFormer.h"

#include "passes/prepare/Slicing.h"

#include "llvm/ADT/MapVector.h"

#include <numeric>

namespace nnc::fusion {
namespace {

int64_t bytesPerSample(Value value) {
  return staticSize(shapeOf(value)) * bytesOf(nn::typeOf(value).getElementType());
}

bool isMatmulOperand(Value value) {
  return isNarrowing(value.getDefiningOp()) &&
         hasReader(value, llvm::IsaPred<nn::MatmulOp, nn::ContractOp>);
}

/// Keeps each tile of `group` within one matrix of `matmul`, unless tiles would be mostly empty.
void alignToMatrices(Group &group, nn::ContractOp matmul) {
  constexpr int64_t kLeastRows = 4;
  Rows matrices = Rows::of(shapeOf(matmul).take_front(matmul.getGroups()));
  if (matrices.batched != group.rows.batched || matrices.size != group.rows.size ||
      group.rows.count % matrices.count != 0)
    return;
  if (int64_t rows = std::gcd(group.rowsPerMatrix, group.rows.count / matrices.count);
      rows >= kLeastRows)
    group.rowsPerMatrix = rows;
}

} // namespace

// The values that leave their home, in order. Where many of them are maps of one smaller value, as
// the updates of a grid cell's corners are, that one stands for them.
SmallVector<Value> GroupFormer::liveOuts() {
  SetVector<Value> leaving;
  DenseSet<std::pair<const Group *, Value>> seen;
  auto need = [&](const Group *group, ValueRange inputs) {
    walkOperands(inputs, [&](Value value) {
      Operation *op = value.getDefiningOp();
      const Group *home = plan.homeOf(value);
      if (home && home != group && !plan.looksThrough(op) && !plan.isRecomputed(value)) {
        leaving.insert(value);
        return false;
      }
      return !plan.groupOf(op) && seen.insert({group, value}).second;
    });
  };
  for (const Group &group : plan.addedGroups())
    for (Operation *root : group.roots)
      need(&group, root->getOperands());
  // A value that only other groups use makes its home need more.
  for (size_t next = 0; next < leaving.size(); ++next)
    need(plan.homeOf(leaving[next]), Value(leaving[next]));

  llvm::MapVector<Value, SmallVector<Value>> families;
  for (Value value : leaving)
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

// The values from which a few maps make `value`, beside those stored already, if they take at most
// half of its bytes: the narrow copy under an activation, or what is broadcast over a window.
std::optional<SmallVector<Value>> GroupFormer::smallerSourcesOf(Value value) const {
  constexpr int kCheapMaps = 4;
  int maps = 0;
  int64_t bytesLeft = bytesPerSample(value) / 2;
  SmallVector<Value> sources;
  walkOperands(value, [&](Value part) {
    Operation *op = part.getDefiningOp();
    if (!plan.homeOf(part) || plan.isStored(part))
      return false;
    bool isRoot = plan.groupOf(op) != nullptr;
    if ((isRoot || isNarrowing(op)) && hasBatch(shapeOf(part)) &&
        bytesPerSample(part) <= bytesLeft) {
      bytesLeft -= bytesPerSample(part);
      sources.push_back(part);
      return false;
    }
    maps += isRoot || isa<nn::PreviousOp>(op) ? kCheapMaps + 1 : !isView(op);
    return maps <= kCheapMaps;
  });
  return maps <= kCheapMaps ? std::optional(sources) : std::nullopt;
}

// Stores each live-out, or its smaller sources. A matmul wants to copy its operand as it is.
void GroupFormer::storeLiveOuts() {
  for (Value liveOut : liveOuts()) {
    auto sources = isMatmulOperand(liveOut) ? std::nullopt : smallerSourcesOf(liveOut);
    for (Value value : sources.value_or(SmallVector<Value>{liveOut})) {
      markStored(value);
      if (Operation *op = value.getDefiningOp(); !plan.groupOf(op))
        addRoot(op, *plan.place(value).home, available[value].after);
    }
  }
}

void GroupFormer::storeIn(int launch, Value value) {
  Operation *op = value.getDefiningOp();
  addRoot(op, groupForElements({op, launch, available.lookup(value).reason}, value), -1);
}

// Each slice reads all rows, and a few columns of each. So shuffled rows are stored in order, and
// a slice's columns are kept together.
void GroupFormer::storeForSlices(const Group &group) {
  constexpr int64_t kWideStrip = 16;
  Operation *root = group.roots.front();
  if (isa<nn::SumBinsOp>(root))
    return;
  Slicing slicing{.bands = {group.width - 1}};
  if (auto sorting = dyn_cast<nn::BinOp>(root))
    slicing.columns = slicing.width = shapeOf(sorting.getUpdates().front()).back();
  else
    slicing = Slicing::of(cast<nn::ScatterOp>(root));
  walkOperands(root->getOperands(), [&](Value value) {
    Operation *op = value.getDefiningOp();
    if (plan.isStored(value) && !plan.placementOf(value).strips &&
        !isa<nn::ScatterOp, nn::ReadRowsOp>(op) && group.rows.axesIn(shapeOf(value))) {
      int64_t width = group.rows.widthOf(value);
      if (width == slicing.bandCount())
        plan.place(value).strips = Strips{width, 1};
      else if (width == slicing.bandCount() * slicing.width && slicing.columns < kWideStrip)
        plan.place(value).strips = Strips{width, slicing.columns};
    }
    int ready = available.lookup(value).ready;
    if (isa<nn::ReadRowsOp>(op) && group.width > 1 && ready < group.launch && markStored(value))
      storeIn(ready, value);
    return !plan.groupOf(op);
  });
}

// A streamed reduction can pipeline only operands that lie in memory as they are. So the launch
// before stores the narrow ones, if a group there has their rows.
void GroupFormer::storeForStreams(const Group &group) {
  SmallVector<Value> inputs;
  for (Operation *root : llvm::make_filter_range(group.roots, isBatchedMatmul))
    if (plan.isRecomputed(root->getOperand(0)))
      llvm::append_range(inputs, root->getOperands());
  walkOperands(inputs, [&](Value value) {
    Operation *op = value.getDefiningOp();
    if (!isNarrowing(op) || plan.isRecomputed(value) || plan.isStored(value))
      return plan.isRecomputed(value);
    auto earlier = sharedGroups.find(
        {Group::WholeRows, group.launch - 1, Rows::of(shapeOf(value).drop_back()), 0, nullptr});
    if (earlier != sharedGroups.end() && available.lookup(value).ready < group.launch &&
        shapeOf(value).back() <= maxWidth) {
      markStored(value);
      addRoot(op, *earlier->second, -1);
    }
    return false;
  });
}

// In a long program, the first launch stores the size of the batch. Later launches then have the
// same code however their entry came by it, and so can share kernels.
void GroupFormer::copyBatchSize() {
  constexpr int kManyLaunches = 6;
  auto isLate = [](const Group &group) { return group.launch >= kManyLaunches; };
  if (plan.batch() && plan.entry().getOps<nn::RowsOp>().empty() &&
      llvm::any_of(plan.addedGroups(), isLate) && markStored(plan.batch()))
    storeIn(0, plan.batch());
}

void GroupFormer::traceInputs(Group &group) {
  plan.traceInputs(group, [&](Value value, bool inOrder) {
    if (shapeOf(value).empty() && !plan.homeOf(value))
      group.scalars.insert(value);
    auto read = value.getDefiningOp<nn::ReadOp>();
    const Group *writer = read ? plan.writerOf(read.getGlobal()) : nullptr;
    // A thread may overwrite the element that it alone has read.
    bool inPlace = inOrder && writer == &group && group.width > 1;
    if (writer && writer->launch <= group.launch && !inPlace)
      endangered.insert(value);
  });
  for (Operation *matmul : llvm::make_filter_range(group.matmuls, isBatchedMatmul))
    alignToMatrices(group, cast<nn::ContractOp>(matmul));
}

} // namespace nnc::fusion
