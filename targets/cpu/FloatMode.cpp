#include "targets/cpu/FloatMode.h"

#include "llvm/IR/IntrinsicsAArch64.h"
#include "llvm/IR/IntrinsicsX86.h"

namespace nnc::cpu {
namespace {

/// x86 moves its register only through memory.
llvm::Value *stackWord(llvm::IRBuilder<> &builder) {
  llvm::BasicBlock &entry = builder.GetInsertBlock()->getParent()->getEntryBlock();
  return llvm::IRBuilder<>(&entry, entry.begin()).CreateAlloca(builder.getInt32Ty());
}

} // namespace

llvm::Value *kernelFloatMode(llvm::IRBuilder<> &builder, const Processor &processor) {
  constexpr uint32_t kFpcr = 1 << 24, kMxcsr = 0x9f80;
  return processor.isArm() ? builder.getInt64(kFpcr) : builder.getInt32(kMxcsr);
}

llvm::Value *readFloatMode(llvm::IRBuilder<> &builder, const Processor &processor) {
  if (processor.isArm())
    return builder.CreateIntrinsic(llvm::Intrinsic::aarch64_get_fpcr, {});
  llvm::Value *word = stackWord(builder);
  builder.CreateIntrinsic(llvm::Intrinsic::x86_sse_stmxcsr, {word});
  return builder.CreateLoad(builder.getInt32Ty(), word);
}

void writeFloatMode(llvm::IRBuilder<> &builder, const Processor &processor, llvm::Value *mode) {
  if (processor.isArm()) {
    builder.CreateIntrinsic(llvm::Intrinsic::aarch64_set_fpcr, {mode});
    return;
  }
  llvm::Value *word = stackWord(builder);
  builder.CreateStore(mode, word);
  builder.CreateIntrinsic(llvm::Intrinsic::x86_sse_ldmxcsr, {word});
}

} // namespace nnc::cpu
