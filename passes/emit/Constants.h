// The elements of tensors that are written out in the model.
#pragma once

#include "passes/emit/Evaluator.h"

namespace nnc::fusion {

/// `element(wanted)`, for a `wanted` from `begin` to `end`, by a search in halves.
Value choose(TileBuilder &b, Value wanted, int64_t begin, int64_t end,
             function_ref<Value(int64_t)> element);

/// The elements of `op` at a row-major `position`.
Value constantAt(KernelContext &kernel, nn::ConstantOp op, const Index &position);

/// Writes to scratch memory those of the `count` elements from `first` on that a long list has.
void storeList(KernelContext &kernel, nn::ConstantOp op, Value first, int64_t count);

} // namespace nnc::fusion
