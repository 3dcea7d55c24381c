// What all thread code that runs on a CPU has in common: the calling convention of docs/bundle.md.
#pragma once

#include "targets/cpu/Processor.h"
#include "targets/llvm/Translator.h"

namespace nnc::cpu {

/// The name of every kernel's function; each has an object to itself.
constexpr StringLiteral kSymbol = "kernel";

class KernelTranslator : public Translator {
public:
  KernelTranslator(llvm::Module &module, const Processor &processor)
      : Translator(module), processor(processor) {}

  /// Of the shared arrays translated so far.
  int64_t sharedBytes() const { return sharedEnd; }

protected:
  /// Starts a function whose arguments are those of the calling convention, and then `extra`.
  llvm::Function *beginFunction(StringRef name, ArrayRef<llvm::Type *> extra = {});
  /// Appends the kernel's body to the current function.
  LogicalResult translateBody(thread::KernelOp kernel);

  LogicalResult translate(Operation *op) override;
  /// A narrow float is held as its bits, because LLVM calls a library even to move a bf16.
  llvm::Type *convert(Type type) override;

  enum Argument : unsigned { kBindings, kWorkgroup, kWorkgroups, kShared, kConstants, kFirstExtra };
  llvm::Argument *argument(unsigned position) const {
    return builder.GetInsertBlock()->getParent()->getArg(position);
  }

  const Processor &processor;

private:
  /// Null unless `op` is one that LLVM might leave to a library.
  llvm::Value *translateFloat(Operation *op);
  llvm::Constant *bitsOf(TypedAttr narrow);

  int64_t sharedEnd = 0;
};

} // namespace nnc::cpu
