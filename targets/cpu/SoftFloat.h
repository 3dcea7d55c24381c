// Where a processor lacks an instruction for floats, LLVM calls a library. Kernels have none.
#pragma once

#include "targets/cpu/Processor.h"

namespace nnc::cpu {

/// Writes out the roundings, fused multiply-adds and conversions between f32 and narrow floats
/// that `processor` lacks, for scalars and vectors alike.
void expandMissingInstructions(llvm::Function &function, const Processor &processor);

} // namespace nnc::cpu
