// Control flow and memory. Arithmetic.cpp has the ops that only compute.

#include "targets/llvm/Translator.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"

namespace nnc {

LogicalResult Translator::translateBlock(Block &block) {
  for (Operation &op : block)
    if (!op.hasTrait<OpTrait::IsTerminator>() && failed(translate(&op)))
      return failure();
  return success();
}

LogicalResult Translator::translate(Operation *op) {
  if (isa<scf::ForOp>(op))
    return translateFor(op);
  if (isa<scf::IfOp>(op))
    return translateIf(op);

  auto addressFor = [&](auto access, Type moved) {
    return addressOf(access.getMemory(), access.getIndex(), access.getOffset(),
                     getElementTypeOrSelf(moved));
  };
  auto conditionOf = [&](auto access) { return values.lookup(access.getCondition()); };
  if (auto read = dyn_cast<thread::LoadOp>(op)) {
    bind(read, load(read, addressFor(read, read.getType()), conditionOf(read)));
    return success();
  }
  if (auto write = dyn_cast<thread::StoreOp>(op)) {
    store(write, addressFor(write, write.getValue().getType()), conditionOf(write));
    return success();
  }
  if (auto add = dyn_cast<thread::AtomicOp>(op)) {
    atomic(add, addressFor(add, add.getValue().getType()), conditionOf(add));
    return success();
  }
  if (auto split = dyn_cast<vector::ToElementsOp>(op)) {
    for (auto [lane, element] : llvm::enumerate(split.getElements()))
      bind(element, builder.CreateExtractElement(lookup(split.getSource()), lane));
    return success();
  }

  llvm::Value *result = nullptr;
  if (isa<arith::ArithDialect>(op->getDialect()))
    result = translateArith(op);
  else if (isa<math::MathDialect>(op->getDialect()))
    result = translateMath(op);
  else if (isa<vector::VectorDialect>(op->getDialect()))
    result = translateVector(op);
  if (!result)
    return op->emitOpError("has no translation for this target");
  bind(op->getResult(0), result);
  return success();
}

llvm::Value *Translator::load(thread::LoadOp op, llvm::Value *address, llvm::Value *condition) {
  llvm::Align alignment(bytesOf(getElementTypeOrSelf(op.getType())));
  return guard(condition, [&] {
    return builder.CreateAlignedLoad(convert(op.getType()), address, alignment);
  });
}

void Translator::store(thread::StoreOp op, llvm::Value *address, llvm::Value *condition) {
  llvm::Align alignment(bytesOf(getElementTypeOrSelf(op.getValue())));
  guard(condition, [&] {
    builder.CreateAlignedStore(lookup(op.getValue()), address, alignment);
    return nullptr;
  });
}

void Translator::atomic(thread::AtomicOp op, llvm::Value *address, llvm::Value *condition) {
  auto kind = op.getKind() == thread::AtomicKind::Add ? llvm::AtomicRMWInst::Add
                                                      : llvm::AtomicRMWInst::UMax;
  guard(condition, [&] {
    llvm::Value *old = builder.CreateAtomicRMW(kind, address, lookup(op.getValue()),
                                               llvm::MaybeAlign(), llvm::AtomicOrdering::Monotonic);
    if (op.getOld())
      bind(op.getOld(), old);
    return nullptr;
  });
}

llvm::Value *Translator::addressOf(Value memory, Value index, int64_t offset, Type element) {
  llvm::Value *base = lookup(memory);
  llvm::Type *indexType = module.getDataLayout().getIndexType(base->getType());
  llvm::Value *wideIndex = builder.CreateZExt(lookup(index), indexType);
  llvm::Value *indexed = builder.CreateGEP(convert(element), base, wideIndex);
  return builder.CreateGEP(convert(element), indexed, llvm::ConstantInt::get(indexType, offset));
}

llvm::Value *Translator::guard(llvm::Value *condition, function_ref<llvm::Value *()> access) {
  if (!condition)
    return access();
  llvm::BasicBlock *before = builder.GetInsertBlock();
  llvm::BasicBlock *inside = addBlock("access"), *after = addBlock("accessed");
  builder.CreateCondBr(condition, inside, after);
  builder.SetInsertPoint(inside);
  llvm::Value *result = access();
  inside = builder.GetInsertBlock();
  builder.CreateBr(after);
  builder.SetInsertPoint(after);
  if (!result)
    return nullptr;
  llvm::PHINode *merged = builder.CreatePHI(result->getType(), 2);
  merged->addIncoming(llvm::Constant::getNullValue(result->getType()), before);
  merged->addIncoming(result, inside);
  return merged;
}

// The loop tests at its end, after one test for zero trips, so that a trip takes one branch.
LogicalResult Translator::translateFor(Operation *op) {
  auto loop = cast<scf::ForOp>(op);
  auto predicate = loop.getUnsignedCmp() ? llvm::CmpInst::ICMP_ULT : llvm::CmpInst::ICMP_SLT;
  llvm::Value *first = lookup(loop.getLowerBound()), *end = lookup(loop.getUpperBound());
  SmallVector<llvm::Value *> initial = lookup(loop.getInitArgs());
  llvm::Value *entered = builder.CreateICmp(predicate, first, end);
  llvm::BasicBlock *before = builder.GetInsertBlock(), *body = addBlock("loop");

  builder.SetInsertPoint(body);
  auto carry = [&](Value value, llvm::Value *start) {
    llvm::PHINode *phi = builder.CreatePHI(start->getType(), 2);
    phi->addIncoming(start, before);
    bind(value, phi);
    return phi;
  };
  llvm::PHINode *counter = carry(loop.getInductionVar(), first);
  SmallVector<llvm::PHINode *> carried;
  for (auto [argument, start] : llvm::zip_equal(loop.getRegionIterArgs(), initial))
    carried.push_back(carry(argument, start));
  if (failed(translateBlock(*loop.getBody())))
    return failure();

  SmallVector<llvm::Value *> yielded = lookup(loop.getYieldedValues());
  llvm::BasicBlock *latch = builder.GetInsertBlock(), *after = addBlock("looped");
  llvm::Value *next = builder.CreateAdd(counter, lookup(loop.getStep()));
  builder.CreateCondBr(builder.CreateICmp(predicate, next, end), body, after);
  counter->addIncoming(next, latch);
  builder.SetInsertPoint(before);
  builder.CreateCondBr(entered, body, after);

  builder.SetInsertPoint(after);
  for (auto [phi, start, last, result] :
       llvm::zip_equal(carried, initial, yielded, loop.getResults())) {
    phi->addIncoming(last, latch);
    carry(result, start)->addIncoming(last, latch);
  }
  return success();
}

LogicalResult Translator::translateIf(Operation *op) {
  auto choice = cast<scf::IfOp>(op);
  llvm::BasicBlock *before = builder.GetInsertBlock();
  struct Arm {
    llvm::BasicBlock *first, *last;
    SmallVector<llvm::Value *> yielded;
  };
  SmallVector<Arm, 2> arms;
  for (Region &region : op->getRegions()) {
    if (region.empty())
      continue;
    llvm::BasicBlock *first = addBlock("arm");
    builder.SetInsertPoint(first);
    if (failed(translateBlock(region.front())))
      return failure();
    arms.push_back(
        {first, builder.GetInsertBlock(), lookup(region.front().getTerminator()->getOperands())});
  }

  llvm::BasicBlock *after = addBlock("chosen");
  builder.SetInsertPoint(before);
  builder.CreateCondBr(lookup(choice.getCondition()), arms[0].first,
                       arms.size() == 2 ? arms[1].first : after);
  for (const Arm &arm : arms) {
    builder.SetInsertPoint(arm.last);
    builder.CreateBr(after);
  }
  builder.SetInsertPoint(after);
  for (OpResult result : choice.getResults()) {
    llvm::PHINode *merged = builder.CreatePHI(convert(result.getType()), 2);
    for (const Arm &arm : arms)
      merged->addIncoming(arm.yielded[result.getResultNumber()], arm.last);
    bind(result, merged);
  }
  return success();
}

llvm::BasicBlock *Translator::addBlock(StringRef name) {
  return llvm::BasicBlock::Create(module.getContext(), name, builder.GetInsertBlock()->getParent());
}

llvm::Type *Translator::convert(Type type) {
  if (auto vector = dyn_cast<VectorType>(type))
    return llvm::FixedVectorType::get(convert(vector.getElementType()), vector.getNumElements());
  if (auto real = dyn_cast<FloatType>(type))
    return llvm::Type::getFloatingPointTy(module.getContext(), real.getFloatSemantics());
  return builder.getIntNTy(type.isIndex() ? 64 : type.getIntOrFloatBitWidth());
}

SmallVector<llvm::Value *> Translator::lookup(ValueRange range) const {
  return llvm::to_vector(llvm::map_range(range, [&](Value value) { return lookup(value); }));
}

} // namespace nnc
