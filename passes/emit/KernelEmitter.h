// Writes the groups of one launch into a kernel, one after another.
#pragma once

#include "passes/emit/SumOrders.h"
#include "passes/plan/Plan.h"
#include "passes/plan/Setting.h"

namespace nnc::fusion {

/// A kernel that is in no module yet, and what a launch must give it.
struct EmittedKernel {
  OwningOpRef<thread::KernelOp> op;
  SmallVector<Attribute> buffers;
  SmallVector<int32_t> constants;
  SumOrders sums;
};

/// `launch` is tiled and scheduled. For a trial, it need not be one of `plan`'s own, nor `scratch`
/// its addresses.
EmittedKernel emitKernel(const Launch &launch, const Setting &setting, const Plan &plan,
                         const Scratch &scratch);

/// The same for kernels that have the same code.
llvm::hash_code hashOf(thread::KernelOp kernel);

} // namespace nnc::fusion
