// Accesses to memory, each as one PTX instruction.
#pragma once

#include "targets/cuda/Words.h"

namespace nnc::cuda {

constexpr unsigned kGlobalSpace = 1, kSharedSpace = 3;

/// An address is aligned to the size of its access, and a `condition` may be null.
/// Inline assembly that keeps its place among other such.
llvm::Value *callAssembly(llvm::IRBuilder<> &builder, llvm::Type *result, const std::string &text,
                          ArrayRef<std::string> constraints, ArrayRef<llvm::Value *> operands);

class Accesses {
public:
  Accesses(llvm::IRBuilder<> &builder, Words &words) : builder(builder), words(words) {}

  /// `readOnly` says that nothing writes there while the kernel runs.
  llvm::Value *load(llvm::Type *type, llvm::Value *address, llvm::Value *condition, bool readOnly);
  void store(llvm::Value *value, llvm::Value *address, llvm::Value *condition);
  void atomicAdd(llvm::Value *value, llvm::Value *address, llvm::Value *condition);
  void prefetch(llvm::Value *address);

private:
  llvm::IRBuilder<> &builder;
  Words &words;
};

} // namespace nnc::cuda
