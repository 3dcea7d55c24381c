// Checks on the device that cooperative matrices have the layout that a variant's kernels assume.
#pragma once

#include "dialects/thread/Ops.h"

namespace nnc {

/// Beside the bits of dialects/thread/Ops.h: no product of matrices, nor a sum with one, is a NaN
/// with a sign. A relu of those is then a maximum of integers, in one instruction.
constexpr int32_t kUnsignedNans = 16;

/// Fills `kernel`, whose one binding gets the verdict on matrices of these `operands`.
void buildLayoutProbe(thread::KernelOp kernel, ArrayRef<Type> operands);

} // namespace nnc
