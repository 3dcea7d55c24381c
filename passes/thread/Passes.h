// From thread code to thread code. Passes.td describes each pass.
#pragma once

#include "dialects/thread/Ops.h"
#include "passes/thread/Functions.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Pass/Pass.h"

namespace nnc {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "passes/thread/Passes.h.inc"

/// What ExpandMathPass does. With no unit it also expands the ops that it leaves to one, so that
/// a GPU's thread code can run on a CPU.
void expandMath(Operation *root, thread::MathUnit unit);
/// The part of that for sines, cosines and tangents.
void expandSines(Operation *root, thread::MathUnit unit);
/// What FenceProductsPass does.
void fenceProducts(thread::KernelOp kernel);
/// What DispatchLoopsPass does.
void dispatchLoops(thread::KernelOp kernel);
/// What RecomputePositionsPass does.
void recomputePositions(thread::KernelOp kernel);
/// What CombineEarlyPass does.
void combineEarly(thread::KernelOp kernel);
/// What ExpandTruncationsPass does, for one of f16 and bf16.
void expandTruncations(Operation *root, Type narrow);

} // namespace nnc
