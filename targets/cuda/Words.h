// Moves values between lanes and the 32-bit registers that hold them. Two 16-bit floats share a
// register, and one instruction can make or test both; LLVM does not find those by itself.
#pragma once

#include "dialects/Support.h"

#include "llvm/IR/IRBuilder.h"

namespace nnc::cuda {

using Values = SmallVector<llvm::Value *, 8>;

class Words {
public:
  Words(llvm::IRBuilder<> &builder, int capability) : builder(builder), capability(capability) {}

  /// The scalars of a vector, looking through the instructions that built it; or the one scalar.
  Values lanesOf(llvm::Value *value);
  /// The inverse of `lanesOf`.
  llvm::Value *fromLanes(llvm::Type *type, ArrayRef<llvm::Value *> lanes);

  /// The bits of a value as i32s or, if there are fewer than 32, as one narrower integer.
  Values wordsOf(llvm::Value *value);
  /// The inverse of `wordsOf`.
  llvm::Value *fromWords(llvm::Type *type, ArrayRef<llvm::Value *> words);

  /// Compares scalar floats; a widened 16-bit float and 0 are compared before the widening.
  llvm::Value *compare(llvm::CmpInst::Predicate predicate, llvm::Value *a, llvm::Value *b);

  /// For finished code. Rounding one float to bf16 takes the slow unit for conversions, so each
  /// that is widened again becomes the high half of a pair, which is that f32.
  void roundInPairs(llvm::Function &function);

private:
  llvm::Value *insertLanes(llvm::Type *type, ArrayRef<llvm::Value *> lanes);
  bool canCompare(llvm::Type *type) const;
  /// These give a vector of two 16-bit floats.
  llvm::Value *pair(llvm::Value *low, llvm::Value *high);
  llvm::Value *roundPair(llvm::Type *element, llvm::Value *low, llvm::Value *high);
  /// Null unless each lane is zeroed by a test of the same lane of one other pair.
  llvm::Value *roundMaskedPair(llvm::Type *element, llvm::Value *low, llvm::Value *high);

  llvm::IRBuilder<> &builder;
  int capability;
};

} // namespace nnc::cuda
