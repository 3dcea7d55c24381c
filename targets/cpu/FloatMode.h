// The control register for floats, which a kernel sets for itself and then gives back.
#pragma once

#include "targets/cpu/Processor.h"

#include "llvm/IR/IRBuilder.h"

namespace nnc::cpu {

/// Rounds to nearest and raises no exception. Subnormal results, such as a moment that decays,
/// become 0, because computing with them is many times slower.
llvm::Value *kernelFloatMode(llvm::IRBuilder<> &builder, const Processor &processor);
llvm::Value *readFloatMode(llvm::IRBuilder<> &builder, const Processor &processor);
void writeFloatMode(llvm::IRBuilder<> &builder, const Processor &processor, llvm::Value *mode);

} // namespace nnc::cpu
