// Thread code to LLVM IR, op by op, for every target that LLVM compiles. A target derives from
// Translator, makes its function, binds the kernel's arguments and translates the `thread` ops.
#pragma once

#include "dialects/thread/Ops.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"

namespace nnc {

class Translator {
public:
  explicit Translator(llvm::Module &module) : module(module), builder(module.getContext()) {}
  virtual ~Translator() = default;

protected:
  /// Appends the ops of `block`, but for its terminator, at the builder's insertion point.
  LogicalResult translateBlock(Block &block);

  /// Translates `arith`, `scf.for`, `scf.if`, `thread`'s load, store and atomic_add, the `math` ops
  /// that need no library (absf, copysign, fma, sqrt, floor, ceil, roundeven) and the `vector` ops
  /// that move or reduce lanes (broadcast, step, extract, insert, from_elements, to_elements,
  /// shuffle, extract_strided_slice, bitcast, fma, reduction). Any other op is an error, so an
  /// override handles the target's own ops and passes on the rest.
  virtual LogicalResult translate(Operation *op);

  /// What accesses become. `condition` may be null. By default they branch around the
  /// access, and promise the alignment of one element.
  virtual llvm::Value *load(thread::LoadOp op, llvm::Value *address, llvm::Value *condition);
  virtual void store(thread::StoreOp op, llvm::Value *address, llvm::Value *condition);
  virtual void atomic(thread::AtomicOp op, llvm::Value *address, llvm::Value *condition);

  /// The address of element `index + offset` of `memory`, which is bound to a pointer.
  virtual llvm::Value *addressOf(Value memory, Value index, int64_t offset, Type element);
  /// Runs `access` only where `condition`, if there is one, holds. Gives its result, which may be
  /// null, or zero where it did not run.
  llvm::Value *guard(llvm::Value *condition, function_ref<llvm::Value *()> access);

  static llvm::CmpInst::Predicate predicateOf(arith::CmpFOp op);
  static llvm::CmpInst::Predicate predicateOf(arith::CmpIOp op);
  virtual llvm::Type *convert(Type type);
  llvm::Value *lookup(Value value) const { return values.at(value); }
  SmallVector<llvm::Value *> lookup(ValueRange range) const;
  void bind(Value value, llvm::Value *translated) { values[value] = translated; }

  llvm::Module &module;
  llvm::IRBuilder<> builder;

private:
  llvm::Value *translateArith(Operation *op);
  llvm::Value *translateMath(Operation *op);
  llvm::Value *translateVector(Operation *op);
  llvm::Constant *translateConstant(Attribute value, Type type);
  LogicalResult translateFor(Operation *op);
  LogicalResult translateIf(Operation *op);
  llvm::BasicBlock *addBlock(StringRef name);

  DenseMap<Value, llvm::Value *> values;
};

} // namespace nnc
