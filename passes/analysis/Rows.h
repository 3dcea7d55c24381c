// Shapes and kinds of `nn` ops, as the lowerings see them. Fusion treats every tensor as a matrix,
// whose rows are some leading axes and whose columns are the rest.
#pragma once

#include "dialects/nn/Ops.h"

namespace nnc {

inline ArrayRef<int64_t> shapeOf(Value value) { return nn::typeOf(value).getShape(); }
/// Whether an axis is dynamic: the batch, or a flattened run-time size, which is always axis 0.
inline bool hasBatch(ArrayRef<int64_t> shape) { return llvm::any_of(shape, nn::isDynamic); }

/// The number of elements in `shape`, counting a dynamic axis as 1.
inline int64_t staticSize(ArrayRef<int64_t> shape) {
  int64_t size = 1;
  for (int64_t axis : shape)
    size *= nn::isDynamic(axis) ? 1 : axis;
  return size;
}

/// A number of rows: `count`, times a dynamic `size` if `batched`.
struct Rows {
  int64_t count = 1;
  bool batched = false;
  int64_t size = nn::kBatch;

  static Rows of(ArrayRef<int64_t> shape) {
    bool isRunTime = !shape.empty() && nn::isRunTime(shape.front());
    return {staticSize(shape), hasBatch(shape), isRunTime ? shape.front() : nn::kBatch};
  }
  auto operator<=>(const Rows &) const = default;

  Rows operator/(int64_t divisor) const { return {count / divisor, batched, size}; }
  /// What to plan for.
  int64_t at(int64_t batch) const {
    constexpr double kMost = 0x1p60;
    return batched ? int64_t(std::min(double(count) * double(nn::tunedSize(size)) *
                                          double(nn::followsBatch(size) ? batch : 1),
                                      kMost))
                   : count;
  }

  /// How many leading axes of `shape` multiply to these rows; none if no prefix does.
  std::optional<size_t> axesIn(ArrayRef<int64_t> shape) const {
    if (hasBatch(shape) != batched || (batched && shape.front() != size))
      return std::nullopt;
    for (size_t axes = 0; axes <= shape.size(); ++axes)
      if (of(shape.take_front(axes)) == *this)
        return axes;
    return std::nullopt;
  }

  /// The number of columns of a value that has these rows.
  int64_t widthOf(Value value) const { return staticSize(shapeOf(value)) / count; }
};

/// Whether `axes` are `first`, `first + 1`, ...
inline bool isRun(ArrayRef<int64_t> axes, int64_t first) {
  return llvm::equal(axes, llvm::seq<int64_t>(first, first + int64_t(axes.size())));
}

inline bool isView(Operation *op) { return op->hasTrait<nn::View>() || isa<nn::PickOp>(op); }
/// Whether `op` may read an element for many windows.
inline bool takesWindows(Operation *op) { return isa<nn::ShiftOp, nn::PickOp>(op); }
/// Whether `op` is a root wherever it is not recomputed.
inline bool isSum(Operation *op) {
  return isa<nn::MatmulOp, nn::ContractOp, nn::ReduceOp, nn::ReduceRunsOp, nn::ScatterOp, nn::BinOp,
             nn::SumBinsOp, nn::ZerosAtOp>(op);
}
/// Whether each element of the result has the row-major position of those that it comes from.
inline bool keepsOrder(Operation *op) { return isa<nn::MapOp, nn::ReshapeOp>(op); }
inline bool isNarrowing(Operation *op) { return nn::isMap(op, nn::MapKind::Narrow); }
inline bool isWrite(Operation *op) { return isa<nn::WriteOp, nn::RepackOp>(op); }
/// Null if `write` writes all of its global.
inline Value rowsWrittenBy(Operation *write) {
  return write->getNumOperands() > 1 ? write->getOperand(1) : nullptr;
}

/// Whether `op` writes a packed copy that has the tensor's first axis innermost.
inline bool isTransposingRepack(Operation *op) {
  auto repack = dyn_cast<nn::RepackOp>(op);
  return repack && !repack.getRows() && repack.getOrder().size() > 1 &&
         repack.getOrder().back() == 0;
}

/// Whether `op` is a contraction with batch axes (its `groups`), as in attention.
inline bool isBatchedMatmul(Operation *op) {
  auto contract = dyn_cast<nn::ContractOp>(op);
  return contract && contract.getGroups() != 0;
}

/// Whether `op` combines rows: a reduction or contraction over leading axes, or a scatter of
/// floats. Each workgroup then computes a partial result, and a later launch combines those.
inline bool isAccumulation(Operation *op) {
  if (auto scatter = dyn_cast_or_null<nn::ScatterOp>(op))
    return nn::typeOf(scatter).getElementType().isF32();
  if (isa_and_present<nn::SumBinsOp>(op))
    return true;
  if (auto reduce = dyn_cast_or_null<nn::ReduceOp>(op))
    return isRun(reduce.getAxes(), 0);
  auto contract = dyn_cast_or_null<nn::ContractOp>(op);
  return contract && contract.getGroups() == 0 && !contract.getLhsAxes().empty() &&
         isRun(contract.getLhsAxes(), 0) && isRun(contract.getRhsAxes(), 0) &&
         !hasBatch(shapeOf(contract));
}

} // namespace nnc
