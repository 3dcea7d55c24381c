// Shapes and kinds of `nn` ops, as the lowerings see them. Fusion treats every tensor as a matrix,
// whose rows are some leading axes and whose columns are the rest.
#pragma once

#include "dialects/nn/Ops.h"

namespace nnc {

inline ArrayRef<int64_t> shapeOf(Value value) { return nn::typeOf(value).getShape(); }
inline bool hasBatch(ArrayRef<int64_t> shape) { return llvm::is_contained(shape, nn::kBatch); }

/// The number of elements in `shape`, counting the batch as 1.
inline int64_t staticSize(ArrayRef<int64_t> shape) {
  int64_t size = 1;
  for (int64_t axis : shape)
    size *= axis == nn::kBatch ? 1 : axis;
  return size;
}

/// A number of rows: `count`, times the size of the batch if `batched`.
struct Rows {
  int64_t count = 1;
  bool batched = false;

  static Rows of(ArrayRef<int64_t> shape) { return {staticSize(shape), hasBatch(shape)}; }
  auto operator<=>(const Rows &) const = default;

  int64_t at(int64_t batch) const { return batched ? count * batch : count; }

  /// How many leading axes of `shape` multiply to these rows; none if no prefix does.
  std::optional<size_t> axesIn(ArrayRef<int64_t> shape) const {
    if (hasBatch(shape) != batched || (batched && shape.front() != nn::kBatch))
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

inline bool isView(Operation *op) { return op->hasTrait<nn::View>(); }
/// Whether each element of the result has the row-major position of those that it comes from.
inline bool keepsOrder(Operation *op) { return isa<nn::MapOp, nn::ReshapeOp>(op); }
inline bool isNarrowing(Operation *op) { return nn::isMap(op, nn::MapKind::Narrow); }
inline bool isWrite(Operation *op) { return isa<nn::WriteOp, nn::RepackOp>(op); }

/// Whether `op` writes a packed copy that has the tensor's first axis innermost.
inline bool isTransposingRepack(Operation *op) {
  auto repack = dyn_cast<nn::RepackOp>(op);
  return repack && repack.getOrder().size() > 1 && repack.getOrder().back() == 0;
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
  if (auto reduce = dyn_cast_or_null<nn::ReduceOp>(op))
    return isRun(reduce.getAxes(), 0);
  auto contract = dyn_cast_or_null<nn::ContractOp>(op);
  return contract && contract.getGroups() == 0 && !contract.getLhsAxes().empty() &&
         isRun(contract.getLhsAxes(), 0) && isRun(contract.getRhsAxes(), 0) &&
         !hasBatch(shapeOf(contract));
}

} // namespace nnc
