// The elements of tensors that are written out in the model. They need no device memory.
#pragma once

#include "passes/fusion/Evaluator.h"

namespace nnc::fusion {

/// `element(wanted)`, for a `wanted` from `begin` to `end`, by a search in halves.
Value choose(TileBuilder &b, Value wanted, int64_t begin, int64_t end,
             function_ref<Value(int64_t)> element);

/// The elements of `op` at a row-major `position`.
Value constantAt(KernelContext &kernel, nn::ConstantOp op, const Index &position);

} // namespace nnc::fusion
