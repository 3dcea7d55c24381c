// Writes the groups of one launch into a kernel, one after another.
#pragma once

#include "dialects/Device.h"
#include "passes/memory/Memory.h"
#include "passes/partition/SumOrders.h"

namespace nnc::fusion {

/// What is the same for all kernels of a module.
struct Setting {
  Device device;
  const nn::Globals &globals;
  /// The batch that tiling are chosen for.
  int64_t batch;
};

/// A kernel that is in no module yet, and what a launch must give it.
struct EmittedKernel {
  OwningOpRef<thread::KernelOp> op;
  SmallVector<Attribute> buffers;
  SmallVector<int32_t> words;
  SumOrders sums;
};

EmittedKernel emitKernel(ArrayRef<const Group *> groups, const Setting &setting, const Plan &plan,
                         const Scratch &scratch);

/// The same for kernels that have the same code.
llvm::hash_code hashOf(thread::KernelOp kernel);

/// The workgroups that a launch of these groups can keep busy.
thread::GridAttr gridFor(ArrayRef<const Group *> groups, const Setting &setting);

} // namespace nnc::fusion
