// Recurrences, which Ops.td describes at `nn.loop`. Passes may treat a loop as straight-line code,
// but for what these functions do.
#pragma once

#include "dialects/nn/Expr.h"

#include "llvm/ADT/SetVector.h"

namespace nnc::nn {

/// `rows` is the shape of the leading axes. `steps` is a static or a run-time size.
Expr startLoop(ImplicitLocOpBuilder &builder, ArrayRef<int64_t> rows, int64_t steps, bool reverse);
Expr previous(Expr loop, RankedTensorType type);
void carry(Expr previous, Expr next);

/// Null while the loop is being built.
CarryOp carryOf(PreviousOp op);
LoopOp loopOf(CarryOp op);

/// The ops that must run step by step: those on a path from an `nn.previous` to an `nn.carry` of
/// the loop, with both ends, in order. Empty unless the loop is complete.
SetVector<Operation *> membersOf(LoopOp loop);
/// Makes a member of `op`, which leads to an `nn.carry` of the loop but follows from no step.
void adopt(LoopOp loop, Operation *op);
/// What the members read from outside the loop.
SetVector<Value> inputsOf(const SetVector<Operation *> &members);

/// Reorders `body`, so that the members of each loop stand together. With `before`, only those of
/// the loops that end ahead of that op.
void gatherLoops(Block &body, Operation *before = nullptr);
/// The operands of `op`; for an `nn.previous`, the inputs of its loop, which must be gathered.
SmallVector<Value> dependenciesOf(Operation *op);

/// Erases what no write needs, cycles included.
void eraseUnusedOps(Block &body);

} // namespace nnc::nn
