// Accesses to memory, each as one PTX instruction.
#pragma once

#include "dialects/thread/Ops.h"
#include "targets/cuda/Words.h"

namespace nnc::cuda {

constexpr unsigned kGlobalSpace = 1, kSharedSpace = 3;

/// Inline assembly that keeps its place among other such.
llvm::Value *callAssembly(llvm::IRBuilder<> &builder, llvm::Type *result, const std::string &text,
                          ArrayRef<std::string> constraints, ArrayRef<llvm::Value *> operands);

/// An address is aligned to the size of its access, and a `condition` may be null.
class Accesses {
public:
  Accesses(llvm::IRBuilder<> &builder, Words &words) : builder(builder), words(words) {}

  /// `readOnly` says that nothing writes there while the kernel runs.
  llvm::Value *load(llvm::Type *type, llvm::Value *address, llvm::Value *condition, bool readOnly);
  void store(llvm::Value *value, llvm::Value *address, llvm::Value *condition);
  void atomic(thread::AtomicKind kind, llvm::Value *value, llvm::Value *address,
              llvm::Value *condition);
  llvm::Value *fetchAdd(llvm::Value *value, llvm::Value *address);
  void prefetch(llvm::Value *address);
  /// See `thread.copy` and `thread.await_copies`.
  void copy(llvm::Value *from, llvm::Value *to, llvm::Value *valid, llvm::Value *condition,
            bool isScattered);
  void awaitCopies(uint64_t pending);

private:
  llvm::IRBuilder<> &builder;
  Words &words;
};

} // namespace nnc::cuda
