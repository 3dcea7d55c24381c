// Which maps cost less to store once than to compute in each of their readers.
#include "passes/partition/GroupFormer.h"

#include "passes/analysis/Decoding.h"
#include "passes/graph/Batches.h"

namespace nnc::fusion {
namespace {

bool isReadInWindows(Value value) {
  return hasReader(value, [](Operation *op) { return takesWindows(op) || weighsWindows(op); });
}

// Positions are computed where they are needed, as those of any view are.
bool choosesRows(Value value) {
  return nn::typeOf(value).getElementType().isInteger(32) && hasReader(value, [](Operation *op) {
           return isa<nn::PickOp>(op) &&
                  !nn::typeOf(op->getResult(0)).getElementType().isInteger(32);
         });
}

// So are their parts along a run-time size. Loaded from memory, they would hide that a pick's
// columns lie side by side.
bool followsFromPositions(Value value) {
  if (!nn::hasRunTimeSize(shapeOf(value)) || !nn::typeOf(value).getElementType().isInteger())
    return false;
  bool readsData = false;
  walkOperands(value, [&](Value part) {
    if (shapeOf(part).empty())
      return false;
    readsData |= !isa<nn::MapOp, nn::IotaOp, nn::BroadcastOp, nn::ReshapeOp>(part.getDefiningOp());
    return !readsData;
  });
  return !readsData;
}

// Once it is stored, the windows of a picture with padded channels are plain copies.
bool isPaddedForWindows(Value value) {
  Operation *op = value.getDefiningOp();
  return isNarrowing(op) && op->getOperand(0).getDefiningOp<nn::ConcatOp>() &&
         isReadInWindows(value);
}

// Each of its elements has an index of its own, which every tap would compute again.
bool isTransposedForWindows(Value value) {
  auto pick = value.getDefiningOp<nn::PickOp>();
  return pick && shapeOf(pick.getRows()) == shapeOf(value) &&
         llvm::any_of(value.getUsers(), [&](Operation *user) {
           return takesWindows(user) && user->getOperand(0) == value;
         });
}

// Heads that attention has joined along a run-time size. Stored, they are plain copies.
bool isJoinedForGradient(Value value) {
  if (!llvm::any_of(value.getUsers(), isWeightGradient) || shapeOf(value).size() != 2)
    return false;
  bool joinsHeads = false;
  walkOperands(value, [&](Value part) {
    Operation *op = part.getDefiningOp();
    joinsHeads |= isa<nn::PickOp>(op) && op->getOperand(0).getDefiningOp<nn::PermuteOp>();
    return isa<nn::ReshapeOp, nn::ConcatOp>(op) || isNarrowing(op);
  });
  return joinsHeads;
}

// As for a pool, which compares in f32.
bool isWidenedForWindows(Value value) {
  return isNarrowing(value.getDefiningOp()) && llvm::any_of(value.getUsers(), [](Operation *user) {
           return nn::isMap(user, nn::MapKind::Cast) && isReadInWindows(user->getResult(0));
         });
}

// As is a texture that is quantised in each step.
bool isGatheredOften(Value table) {
  int64_t batch = tunedBatchOf(table.getDefiningOp()->getParentOfType<ModuleOp>()), reads = 0;
  return hasReader(table, [&](Operation *op) {
    if (auto gather = dyn_cast<nn::GatherOp>(op);
        gather &&
        nn::typeOf(gather.getTable()).getElementType() == nn::typeOf(table).getElementType())
      reads += Rows::of(shapeOf(gather)).at(batch);
    constexpr int64_t kManyReads = 1 << 20;
    return reads >= std::max(kManyReads, 2 * staticSize(shapeOf(table)));
  });
}

int64_t longerSideOf(nn::ContractOp gradient) {
  auto sideOf = [&](Value operand) {
    return staticSize(shapeOf(operand).drop_front(gradient.getLhsAxes().size()));
  };
  return std::max(sideOf(gradient->getOperand(0)), sideOf(gradient->getOperand(1)));
}

// Whether `op` repeats a value for each tap of windows that a few maps then make, as the gradient
// of a pool does. That value is smaller than what the maps give.
bool isSpreadOverWindows(Operation *op) {
  constexpr int kFewMaps = 2;
  if (!isa<nn::BroadcastOp>(op) || !hasBatch(shapeOf(op->getOperand(0))))
    return false;
  SmallVector<Operation *> users(op->getUsers());
  for (int maps = 0; maps < kFewMaps; ++maps)
    for (Operation *user : std::exchange(users, {}))
      if (isa<nn::MapOp>(user)) {
        if (llvm::any_of(user->getUsers(), takesWindows))
          return true;
        llvm::append_range(users, user->getUsers());
      }
  return false;
}

} // namespace

// A map that no group holds is computed by each of its readers, each time that it is read.
bool GroupFormer::isWorthStoring(Value value) const {
  constexpr int64_t kCheap = 4, kBearable = 256;
  ArrayRef<int64_t> shape = shapeOf(value);
  bool isRearranged = isTransposedForWindows(value) || isJoinedForGradient(value);
  if ((!value.getDefiningOp<nn::MapOp>() && !isRearranged) || plan.homeOf(value) ||
      plan.isRecomputed(value) || hasBatch(shape.drop_front(std::min<size_t>(shape.size(), 1))) ||
      scratchBytesOf(value) > kMostBufferBytes || choosesRows(value) || followsFromPositions(value))
    return false;
  auto isFree = [&](Value part) {
    Operation *op = part.getDefiningOp();
    return plan.groupOf(op) || plan.homeOf(part) || shapeOf(part).empty() ||
           isa<nn::ReadRowsOp>(op) || decodes(op);
  };
  auto readsOften = [&](Operation *user) {
    if (auto matmul = dyn_cast<nn::MatmulOp>(user))
      return cuts.isApart(user) ||
             staticSize(shapeOf(matmul).drop_front(matmul.getRowAxes())) > maxWidth;
    if (isWeightGradient(user))
      return hasBatch(shape) && longerSideOf(cast<nn::ContractOp>(user)) > maxWidth;
    return takesWindows(user) || isSpreadOverWindows(user);
  };
  if (isRearranged || isPaddedForWindows(value) ||
      (isNarrowing(value.getDefiningOp()) && hasReader(value, sharesTaps)))
    return true;
  if (hasReader(value, readsOften) || isWidenedForWindows(value))
    return costExceeds(value, kCheap, isFree);
  if (!hasBatch(shape))
    return isGatheredOften(value) && costExceeds(value, 2 * kCheap, isFree);
  return hasReader(value, llvm::IsaPred<nn::SliceOp, nn::GatherOp>) &&
         costExceeds(value, kBearable, isFree);
}

} // namespace nnc::fusion
