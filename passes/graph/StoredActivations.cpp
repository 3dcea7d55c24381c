#include "passes/graph/StoredActivations.h"

#include "passes/analysis/Operands.h"

namespace nnc {
using namespace nn;
namespace {

bool isReduction(Operation *op, ReduceKind kind) {
  auto reduce = dyn_cast<ReduceOp>(op);
  return reduce && reduce.getKind() == kind;
}

/// Whether `value` gets to an op that `matches` through at most `maps` maps, and any views.
bool reaches(Value value, int maps, function_ref<bool(Operation *)> matches) {
  return hasReader(value, [&](Operation *user) {
    return matches(user) ||
           (maps > 0 && isa<MapOp>(user) && reaches(user->getResult(0), maps - 1, matches));
  });
}

} // namespace

bool isScattered(Value value) {
  // The other readers of what goes into bins only measure it.
  if (llvm::any_of(value.getUsers(), llvm::IsaPred<BinOp>))
    return true;
  return llvm::all_of(value.getUsers(), [](Operation *user) {
    return isa<ScatterOp>(user) ||
           ((isMap(user, MapKind::Mul) || isa<ReshapeOp>(user)) && isScattered(user->getResult(0)));
  });
}

bool isPooled(Value value) {
  return llvm::all_of(value.getUsers(), [](Operation *user) {
    return isReduction(user, ReduceKind::Max) ||
           ((isMap(user, MapKind::Relu) || isa<ReshapeOp, PermuteOp>(user)) &&
            isPooled(user->getResult(0)));
  });
}

// The gradient of a depthwise convolution weighs a value for each tap, and then shifts it.
bool isReadByPoolOrDepthwise(Value value) {
  auto combinesWindows = [](Operation *op) {
    return isReduction(op, ReduceKind::Max) || weighsWindows(op);
  };
  return value.getDefiningOp<MapOp>() && !weighsWindows(value.getDefiningOp()) &&
         hasReader(value, [&](Operation *user) {
           return weighsWindows(user) ||
                  (takesWindows(user) && hasReader(user->getResult(0), combinesWindows));
         });
}

bool meetsItsBatchSum(Value value) {
  SetVector<Operation *> ofSum;
  for (Operation *user : value.getUsers())
    if (isReduction(user, ReduceKind::Sum) && hasBatch(shapeOf(value)) &&
        !hasBatch(shapeOf(user->getResult(0))) && !shapeOf(user->getResult(0)).empty())
      ofSum.insert(user);
  for (size_t next = 0; next < ofSum.size() && !value.hasOneUse(); ++next)
    for (Operation *user : ofSum[next]->getUsers()) {
      if (isa<BroadcastOp>(user) && shapeOf(user->getResult(0)) == shapeOf(value))
        return true;
      if (isa<MapOp>(user))
        ofSum.insert(user);
    }
  return false;
}

bool isSummedInWideRows(Value value, int64_t widest) {
  constexpr int kFewMaps = 3;
  ArrayRef<int64_t> shape = shapeOf(value);
  return hasBatch(shape) && shape.back() > widest && reaches(value, kFewMaps, [&](Operation *op) {
           return isReduction(op, ReduceKind::Sum) &&
                  shapeOf(op->getResult(0)) == shape.drop_back();
         });
}

} // namespace nnc
