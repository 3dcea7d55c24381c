// Thread code for a GPU to LLVM IR that calls Warps.c for all that threads do together.
#pragma once

#include "targets/cpu/KernelTranslator.h"
#include "test/emulators/cuda/Warps.h"

namespace nnc::emulated {

class WarpTranslator : public cpu::KernelTranslator {
public:
  using KernelTranslator::KernelTranslator;

  /// Adds the kernel's entry, and the function that each of its threads runs, which it returns.
  FailureOr<llvm::Function *> run(thread::KernelOp kernel);

private:
  enum ThreadArgument : unsigned { kRecord = kFirstExtra, kId };

  LogicalResult translate(Operation *op) override;
  llvm::Value *load(thread::LoadOp op, llvm::Value *address, llvm::Value *condition) override;
  void store(thread::StoreOp op, llvm::Value *address, llvm::Value *condition) override;
  void atomic(thread::AtomicOp op, llvm::Value *address, llvm::Value *condition) override;

  /// Stops the thread until its warp has done `op`, and binds the results.
  void meet(Operation *op, Meeting meeting, ValueRange operands, llvm::Value *detail);
  template <typename FragmentsOp>
  llvm::Value *fragmentRow(FragmentsOp op);
  /// Traps unless an access is aligned to its size and, if it is to a shared array, inside it.
  void check(Value memory, llvm::Value *address, int64_t bytes);
  /// Calls a function of Warps.c.
  void call(StringRef name, ArrayRef<llvm::Value *> arguments);
  llvm::Value *asInteger(llvm::Value *address);
};

} // namespace nnc::emulated
