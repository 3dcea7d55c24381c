// Checks on the device that cooperative matrices have the layout that a variant's kernels assume.
#pragma once

#include "dialects/thread/Ops.h"

namespace nnc {

/// Fills `kernel`, whose one binding gets the verdict on matrices of these `operands`.
void buildLayoutProbe(thread::KernelOp kernel, ArrayRef<Type> operands);

} // namespace nnc
