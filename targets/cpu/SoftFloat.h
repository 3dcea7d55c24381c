// Where a processor lacks an instruction for floats, LLVM calls a library. Kernels have none.
#pragma once

#include "targets/cpu/Processor.h"

#include "llvm/IR/IRBuilder.h"

namespace nnc::cpu {

/// Writes one operation on scalars or vectors of f32, as an instruction where the processor has it.
/// A narrow float is its bits, as i16.
class SoftFloat {
public:
  /// All values have as many lanes as `shape`.
  SoftFloat(llvm::IRBuilder<> &builder, const Processor &processor, llvm::Type *shape)
      : builder(builder), processor(processor), shape(shape) {}

  llvm::Value *fromF16(llvm::Value *half);
  llvm::Value *fromBf16(llvm::Value *half);
  llvm::Value *toF16(llvm::Value *x);
  llvm::Value *toBf16(llvm::Value *x);
  llvm::Value *roundEven(llvm::Value *x);
  llvm::Value *floor(llvm::Value *x);
  llvm::Value *ceil(llvm::Value *x);

private:
  bool has(StringRef feature) const { return llvm::is_contained(processor.features, feature); }
  bool convertsF16() const { return processor.isArm() || has("f16c"); }
  bool rounds() const { return processor.isArm() || has("avx2"); }
  llvm::Type *typeOf(llvm::Type *element) const { return shape->getWithNewType(element); }
  llvm::Value *word(uint32_t value);
  llvm::Value *number(double value);
  llvm::Value *asBits(llvm::Value *x);
  llvm::Value *asFloat(llvm::Value *bits);
  /// bits >> count, to nearest even.
  llvm::Value *shiftRounding(llvm::Value *bits, uint32_t count);

  llvm::IRBuilder<> &builder;
  const Processor &processor;
  llvm::Type *shape;
};

} // namespace nnc::cpu
