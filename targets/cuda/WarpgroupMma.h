// `wgmma`, for which LLVM has no intrinsic.
#pragma once

#include "dialects/thread/Ops.h"
#include "targets/cuda/Words.h"

namespace nnc::cuda {

bool hasWarpgroupMmas(thread::KernelOp kernel);

/// `rows` are the words of `a`, and `left` and `right` the addresses of the operands in shared
/// memory. This and `awaitWarpgroupMmas` give a struct of floats.
llvm::Value *startWarpgroupMma(llvm::IRBuilder<> &builder, thread::WarpgroupMmaOp op,
                               ArrayRef<llvm::Value *> rows, llvm::Value *left, llvm::Value *right,
                               ArrayRef<llvm::Value *> sums);
llvm::Value *awaitWarpgroupMmas(llvm::IRBuilder<> &builder, ArrayRef<llvm::Value *> started,
                                uint64_t pending);

/// Whether a thread may have written to shared memory since the barrier before this one.
bool followsSharedWrite(thread::BarrierOp barrier);
/// Lets warpgroup MMAs see this thread's stores to shared memory, after the next barrier.
void publishToWarpgroupMmas(llvm::IRBuilder<> &builder);

} // namespace nnc::cuda
