// Writes the regions of one launch into a kernel, one after another.
#pragma once

#include "dialects/Device.h"
#include "passes/fusion/Memory.h"
#include "passes/fusion/SumOrders.h"

namespace nnc::fusion {

/// What is the same for all kernels of a module.
struct Setting {
  Device device;
  const nn::Globals &globals;
  /// The batch that sizes are chosen for.
  int64_t batch;
};

/// A kernel that is in no module yet, and what a launch must give it.
struct EmittedKernel {
  OwningOpRef<thread::KernelOp> op;
  SmallVector<Attribute> buffers;
  SmallVector<int32_t> words;
  SumOrders sums;
};

EmittedKernel emitKernel(ArrayRef<const Region *> regions, const Setting &setting, const Plan &plan,
                         const Scratch &scratch);

/// The same for kernels that have the same code.
llvm::hash_code hashOf(thread::KernelOp kernel);

/// The workgroups that a launch of these regions can keep busy.
thread::GridAttr gridFor(ArrayRef<const Region *> regions, const Setting &setting);

} // namespace nnc::fusion
