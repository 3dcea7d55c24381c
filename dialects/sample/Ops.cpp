#include "dialects/sample/Ops.h"

#include "dialects/nn/Ops.h"

#include "dialects/sample/Dialect.cpp.inc"
#define GET_OP_CLASSES
#include "dialects/sample/Ops.cpp.inc"

namespace nnc::sample {

void SampleDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "dialects/sample/Ops.cpp.inc"
      >();
}

LogicalResult SampleDialect::verifyOperationAttribute(Operation *op, NamedAttribute attribute) {
  if (isa<nn::GlobalOp>(op) &&
      llvm::is_contained({kTexture, kOffset, kColumns, kSlot}, attribute.getName().getValue()))
    return success();
  if (attribute.getName() != kLabel)
    return op->emitOpError("has the unknown attribute ") << attribute.getName();
  if (!isa<nn::ConstantOp>(op) || !isa<StringAttr>(attribute.getValue()))
    return op->emitOpError("has '") << kLabel << "', which must be a string on an nn.constant";
  return success();
}

LogicalResult TableOp::verify() {
  Type element = getValues().getElementType();
  if (!element.isF32() && !element.isSignlessInteger(32))
    return emitOpError("holds ") << element << ", not f32 or i32";
  return success();
}

thread::KernelOp FunctionOp::lookupKernel() {
  return SymbolTable::lookupNearestSymbolFrom<thread::KernelOp>(*this, getKernelAttr());
}

SmallVector<std::pair<Value, Operation *>> FunctionOp::lookupMemories() {
  SymbolTableCollection symbols;
  SmallVector<std::pair<Value, Operation *>> memories;
  for (auto [argument, memory] : llvm::zip_equal(lookupKernel().getBody()->getArguments(),
                                                 getMemories().getAsRange<FlatSymbolRefAttr>()))
    memories.emplace_back(argument, symbols.lookupNearestSymbolFrom(*this, memory));
  return memories;
}

LogicalResult FunctionOp::verifySymbolUses(SymbolTableCollection &symbols) {
  auto kernel = symbols.lookupNearestSymbolFrom<thread::KernelOp>(*this, getKernelAttr());
  if (!kernel || kernel.getThreads() != 1)
    return emitOpError("needs a kernel of one thread, which ") << getKernelAttr() << " is not";
  if (size_t count = kernel.getBody()->getNumArguments(); count != getMemories().size())
    return emitOpError("gives ") << getMemories().size() << " memories to a kernel that takes "
                                 << count;
  if (int64_t count = kernel.countLaunchConstants(); count > std::ssize(getScalars()))
    return emitOpError("gives ") << getScalars().size() << " scalars to a kernel that reads "
                                 << count;
  for (auto memory : getMemories().getAsRange<FlatSymbolRefAttr>())
    if (!isa_and_nonnull<nn::GlobalOp, TableOp>(symbols.lookupNearestSymbolFrom(*this, memory)))
      return emitOpError("names ") << memory << ", which is neither a global nor a table";
  return success();
}

} // namespace nnc::sample
