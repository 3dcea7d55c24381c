#include "targets/cpu/KernelTranslator.h"

namespace nnc::cpu {

llvm::Function *KernelTranslator::beginFunction(StringRef name, ArrayRef<llvm::Type *> extra) {
  llvm::Type *pointer = builder.getPtrTy(), *word = builder.getInt32Ty();
  SmallVector<llvm::Type *> arguments{pointer, word, word, pointer};
  llvm::append_range(arguments, extra);
  auto *function =
      llvm::Function::Create(llvm::FunctionType::get(builder.getVoidTy(), arguments, false),
                             llvm::Function::ExternalLinkage, name, module);
  function->setDoesNotThrow();
  builder.SetInsertPoint(llvm::BasicBlock::Create(module.getContext(), "entry", function));
  return function;
}

LogicalResult KernelTranslator::translateBody(thread::KernelOp kernel) {
  llvm::Type *pointer = builder.getPtrTy();
  for (BlockArgument buffer : kernel.getBody()->getArguments()) {
    llvm::Value *binding =
        builder.CreateConstGEP1_32(pointer, argument(kBindings), buffer.getArgNumber());
    bind(buffer, builder.CreateLoad(pointer, binding));
  }
  return translateBlock(*kernel.getBody());
}

LogicalResult KernelTranslator::translate(Operation *op) {
  constexpr int64_t kArrayAlignment = 16;
  if (isa<thread::WorkgroupOp>(op)) {
    bind(op->getResult(0), argument(kWorkgroup));
  } else if (isa<thread::WorkgroupsOp>(op)) {
    bind(op->getResult(0), argument(kWorkgroups));
  } else if (auto array = dyn_cast<thread::SharedOp>(op)) {
    bind(array, builder.CreateConstGEP1_64(builder.getInt8Ty(), argument(kShared), sharedEnd));
    sharedEnd += roundUp(int64_t(array.getCount()) * bytesOf(array.getElement()), kArrayAlignment);
  } else if (!isa<thread::PrefetchOp>(op)) {
    return Translator::translate(op);
  }
  return success();
}

} // namespace nnc::cpu
