// `wgmma`, for which LLVM has no intrinsic.
#pragma once

#include "dialects/thread/Ops.h"
#include "targets/cuda/Words.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace nnc::cuda {

bool hasWarpgroupMmas(thread::KernelOp kernel);

class WarpgroupMmas {
public:
  explicit WarpgroupMmas(llvm::IRBuilder<> &builder) : builder(builder) {}

  /// Call it ahead of a loop. LLVM copies values from trip to trip, and ptxas lets no MMA run on if
  /// it cannot remove all those copies. So the sums of an MMA that outlasts its trip get registers
  /// that LLVM does not know of.
  void declareSums(scf::ForOp loop, function_ref<llvm::Value *(Value)> lookup);
  /// `rows` are the words of `a`, and `left` and `right` the addresses of the operands in shared
  /// memory. This and `await` give a struct of floats.
  llvm::Value *start(thread::WarpgroupMmaOp op, ArrayRef<llvm::Value *> rows, llvm::Value *left,
                     llvm::Value *right, ArrayRef<llvm::Value *> sums);
  llvm::Value *await(thread::AwaitMmaOp op, ArrayRef<llvm::Value *> started);

private:
  llvm::IRBuilder<> &builder;
  /// For the results of such an MMA, and those of its loop.
  DenseMap<Value, std::string> ownRegisters;
};

/// Whether a thread may have written to shared memory since the barrier before this one.
bool followsSharedWrite(thread::BarrierOp barrier);
/// Lets warpgroup MMAs see this thread's stores to shared memory, after the next barrier.
void publishToWarpgroupMmas(llvm::IRBuilder<> &builder);

} // namespace nnc::cuda
