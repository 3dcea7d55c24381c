// The constraints of `thread` that Ops.td states in words. Thread code is unrolled and long, so no
// check of an op in a kernel looks further than the op's operands and the kernel itself.

#include "dialects/nn/Ops.h"
#include "dialects/thread/Ops.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/TypeUtilities.h"

namespace nnc::thread {
namespace {
using EmitError = function_ref<InFlightDiagnostic()>;

/// The most that a thread of a GPU moves with one access.
constexpr int64_t kVectorBytes = 16;

/// A lone thread has the vectors and the untyped memory of a CPU.
bool isSingleThreaded(Operation *op) {
  auto kernel = op->getParentOfType<KernelOp>();
  return !kernel || kernel.getThreads() == 1;
}

LogicalResult verifyElement(Operation *op, Value memory, Type element) {
  auto array = memory.getDefiningOp<SharedOp>();
  if (array && array.getElement() != element && !isSingleThreaded(op))
    return op->emitOpError("accesses a shared array of ")
           << array.getElement() << " as " << element;
  return success();
}

/// Only where the index is a constant can the alignment be known here.
LogicalResult verifyAligned(Operation *op, Value index, uint64_t offset, int64_t elements) {
  auto constant = index.getDefiningOp<arith::ConstantOp>();
  if (!constant)
    return success();
  int64_t start = cast<IntegerAttr>(constant.getValue()).getInt() + int64_t(offset);
  if (start % elements != 0)
    return op->emitOpError("moves ")
           << elements << " elements at once, so it cannot start at element " << start;
  return success();
}

template <typename Op>
LogicalResult verifyAccess(Op op, Type moved) {
  if (auto vector = dyn_cast<VectorType>(moved); vector && !isSingleThreaded(op)) {
    int64_t length = vector.getNumElements();
    if (!llvm::is_contained({2, 4, 8}, length) ||
        length * bytesOf(vector.getElementType()) > kVectorBytes)
      return op.emitOpError("moves ")
             << moved << ", but a vector has 2, 4 or 8 elements, and at most 16 bytes";
    if (failed(verifyAligned(op, op.getIndex(), op.getOffset(), length)))
      return failure();
  }
  return verifyElement(op, op.getMemory(), getElementTypeOrSelf(moved));
}

template <typename Op>
LogicalResult verifyLanes(Op op, VectorType moved) {
  auto indices = dyn_cast<VectorType>(op.getIndex().getType());
  if (op.getMask().getType().getShape() != moved.getShape() ||
      (indices && indices.getShape() != moved.getShape()))
    return op.emitOpError("needs a mask, and a scalar index or a vector of them, for each lane");
  return success();
}

/// Whether there are `count` registers, all of `type`.
bool areRegisters(ValueRange values, size_t count, Type type) {
  return values.size() == count &&
         llvm::all_of(values.getTypes(), [&](Type each) { return each == type; });
}

template <typename Op>
LogicalResult verifyFragments(Op op) {
  ValueRange fragments = op.getFragments();
  if (fragments.empty() || !areRegisters(fragments, 4, fragments.front().getType()))
    return op.emitOpError("must move four registers of one type");
  return verifyElement(op, op.getMemory(), getElementTypeOrSelf(fragments.front()));
}

LogicalResult verifyShare(Operation *op, CooperativeType type, size_t elements) {
  if (type.getUse() != MatrixUse::Accumulator || !type.getElement().isF32())
    return op->emitOpError("works only on accumulators of f32");
  if (elements == 0 || type.getRows() * type.getCols() % int64_t(elements) != 0)
    return op->emitOpError("cannot give each thread ") << elements << " elements of " << type;
  return success();
}

LogicalResult verifyQuarters(Operation *op, CooperativeType type, TypeRange fragments) {
  if (type.getRows() != 16 || type.getCols() != 16 ||
      !llvm::equal(fragments, fragmentTypesOf(type)))
    return op->emitOpError("needs a 16x16 matrix, and four pairs of its elements or eight f32");
  return success();
}

} // namespace

LogicalResult verifyWritable(Operation *op, Value memory) {
  auto binding = dyn_cast<BlockArgument>(memory);
  auto kernel = binding ? dyn_cast<KernelOp>(binding.getOwner()->getParentOp()) : nullptr;
  if (kernel && !kernel.getWritable()[binding.getArgNumber()])
    return op->emitOpError("writes to binding ")
           << binding.getArgNumber() << ", which its kernel may only read";
  return success();
}

//===--- Types and attributes ---===//

LogicalResult CooperativeType::verify(EmitError emitError, int64_t rows, int64_t cols, Type element,
                                      MatrixUse) {
  if (rows < 1 || cols < 1 || !isa<Float16Type, BFloat16Type, Float32Type>(element))
    return emitError() << "a cooperative matrix needs positive sizes, and f16, bf16 or f32";
  return success();
}

LogicalResult GridAttr::verify(EmitError emitError, int64_t fixed, int64_t perBlock,
                               int64_t blockRows, int64_t occupancy) {
  if (fixed < 0 || perBlock < 0 || blockRows < 1 || occupancy < 1)
    return emitError() << "a grid needs counts that are not negative, and a positive 'block_rows' "
                          "and 'occupancy'";
  return success();
}

LogicalResult LoopAttr::verify(EmitError emitError, int64_t maxBatch, int64_t maxRuns,
                               DictionaryAttr scratch) {
  auto isCount = [](NamedAttribute buffer) { return isa<IntegerAttr>(buffer.getValue()); };
  if (maxBatch < 1 || maxRuns < 1 || !llvm::all_of(scratch, isCount))
    return emitError() << "a loop needs positive limits, and a number of bytes for each buffer";
  return success();
}

LogicalResult ResidentAttr::verify(EmitError emitError, int64_t binding, Type element,
                                   int64_t begin, int64_t end, bool) {
  if (binding < 0 || begin < 0 || end < begin || !element.isIntOrFloat())
    return emitError() << "a resident needs a binding, a scalar type and 0 <= begin <= end";
  return success();
}

//===--- Programs ---===//

LogicalResult KernelOp::verify() {
  size_t bindings = getBody()->getNumArguments();
  if (!llvm::all_of(getBody()->getArgumentTypes(), llvm::IsaPred<BufferType>))
    return emitOpError("can have only buffers as arguments");
  if (getWritable().size() != bindings)
    return emitOpError("has ") << bindings << " arguments, but says of " << getWritable().size()
                               << " whether they are writable";
  if (ArrayAttr residents = getResidentsAttr())
    for (auto resident : residents.getAsRange<ResidentAttr>())
      if (resident.getBinding() >= int64_t(bindings))
        return emitOpError("has no binding ") << resident.getBinding() << " to keep resident";
  return success();
}

LogicalResult ProgramOp::verify() {
  if (!llvm::all_of(*getBody(), llvm::IsaPred<LaunchOp>))
    return emitOpError("can hold only launches");
  if (getLoop() && getBody()->empty())
    return emitOpError("has a loop, but nothing to repeat");
  return success();
}

LogicalResult ProgramOp::verifySymbolUses(SymbolTableCollection &symbols) {
  for (ArrayAttr list : {getReads(), getWrites()})
    for (auto symbol : list.getAsRange<FlatSymbolRefAttr>())
      if (!symbols.lookupNearestSymbolFrom<nn::GlobalOp>(*this, symbol))
        return emitOpError("names ") << symbol << ", which is not a global";
  return success();
}

LogicalResult LaunchOp::verifySymbolUses(SymbolTableCollection &symbols) {
  auto kernel = symbols.lookupNearestSymbolFrom<KernelOp>(*this, getKernelAttr());
  if (!kernel)
    return emitOpError("names ") << getKernelAttr() << ", which is not a kernel";
  for (auto symbol : getBuffers().getAsRange<FlatSymbolRefAttr>())
    if (!symbols.lookupNearestSymbolFrom<BufferOp>(*this, symbol))
      return emitOpError("names ") << symbol << ", which is not a buffer";
  if (getBuffers().size() != kernel.getWritable().size())
    return emitOpError("binds ") << getBuffers().size() << " buffers, but its kernel takes "
                                 << kernel.getWritable().size();
  if (int64_t count = kernel.countLaunchConstants(); count > std::ssize(getConstants()))
    return emitOpError("gives ") << getConstants().size()
                                 << " launch constants, but its kernel reads " << count;
  return success();
}

//===--- Threads and memory ---===//

LogicalResult ShuffleOp::verify() {
  auto kernel = (*this)->getParentOfType<KernelOp>();
  if (kernel && getMask() >= kernel.getThreads())
    return emitOpError("has a mask that reaches past its kernel's ")
           << kernel.getThreads() << " threads";
  return success();
}

LogicalResult LoadOp::verify() { return verifyAccess(*this, getType()); }

LogicalResult StoreOp::verify() {
  return failure(failed(verifyAccess(*this, getValue().getType())) ||
                 failed(verifyWritable(*this, getMemory())));
}

LogicalResult AtomicOp::verify() {
  if (getOld() && getCondition())
    return emitOpError("has either a condition or a result");
  if (getOld() && getKind() != AtomicKind::Add)
    return emitOpError("has a result only if it adds");
  return failure(failed(verifyAccess(*this, getValue().getType())) ||
                 failed(verifyWritable(*this, getMemory())));
}

LogicalResult CopyOp::verify() {
  int64_t length = kVectorBytes / bytesOf(getElement());
  return failure(failed(verifyAligned(*this, getFromIndex(), getFromOffset(), length)) ||
                 failed(verifyAligned(*this, getToIndex(), getToOffset(), length)) ||
                 failed(verifyElement(*this, getTo(), getElement())));
}

LogicalResult LoadLanesOp::verify() { return verifyLanes(*this, getType()); }

LogicalResult StoreLanesOp::verify() {
  return failure(failed(verifyLanes(*this, getValue().getType())) ||
                 failed(verifyWritable(*this, getMemory())));
}

//===--- Warp fragments ---===//

LogicalResult MmaOp::verify() {
  Type type = getA().empty() ? Type() : getA().front().getType();
  if (!areRegisters(getA(), 4, type) || !areRegisters(getB(), 2, type) || getC().size() != 4 ||
      getD().size() != 4)
    return emitOpError("needs four and two registers of one type, and four accumulators");
  return success();
}

LogicalResult LoadFragmentsOp::verify() { return verifyFragments(*this); }

LogicalResult StoreFragmentsOp::verify() { return verifyFragments(*this); }

LogicalResult WarpgroupMmaOp::verify() {
  constexpr size_t kDepth = 16, kRegisters = 4, kMostAccumulators = 128;
  if (!isa<Float16Type, BFloat16Type>(getElement()) || getDepth() % kDepth != 0)
    return emitOpError("multiplies f16 or bf16, to a depth that is a multiple of 16");
  if (!getA().empty() &&
      !areRegisters(getA(), getDepth() / kDepth * kRegisters, VectorType::get(2, getElement())))
    return emitOpError("needs no register of 'a', or four for each 16 of depth");
  size_t sums = getD().size();
  if (sums == 0 || sums % kRegisters != 0 || sums > kMostAccumulators ||
      (!getC().empty() && getC().size() != sums))
    return emitOpError("needs four accumulators for each 8 columns, of which there are up to 256");
  if (!llvm::all_of(getOperation()->getUsers(), llvm::IsaPred<AwaitMmaOp, scf::YieldOp>))
    return emitOpError("has a result that is used before it is awaited");
  return verifyElement(*this, getMemory(), getElement());
}

LogicalResult AwaitMmaOp::verify() {
  if (getStarted().size() != getFinished().size())
    return emitOpError("must give one result for each operand");
  return success();
}

//===--- Cooperative matrices ---===//

LogicalResult LoadMatrixOp::verify() {
  return verifyElement(*this, getMemory(), getType().getElement());
}

LogicalResult StoreMatrixOp::verify() {
  return failure(failed(verifyElement(*this, getMemory(), getValue().getType().getElement())) ||
                 failed(verifyWritable(*this, getMemory())));
}

LogicalResult MultiplyMatrixOp::verify() {
  CooperativeType a = getA().getType(), b = getB().getType(), c = getC().getType();
  if (a.getUse() != MatrixUse::A || b.getUse() != MatrixUse::B ||
      c.getUse() != MatrixUse::Accumulator || a.getElement() != b.getElement())
    return emitOpError("needs an 'a' and a 'b' of one element type, and an accumulator");
  if (a.getRows() != c.getRows() || a.getCols() != b.getRows() || b.getCols() != c.getCols())
    return emitOpError("has sizes that do not make a matmul");
  return success();
}

LogicalResult ConvertMatrixOp::verify() {
  CooperativeType from = getInput().getType(), to = getType();
  if (from.getUse() != MatrixUse::Accumulator || to.getUse() != MatrixUse::Accumulator ||
      from.getRows() != to.getRows() || from.getCols() != to.getCols())
    return emitOpError("can change only the element type of an accumulator");
  return success();
}

LogicalResult JoinMatrixOp::verify() { return verifyShare(*this, getType(), getElements().size()); }

LogicalResult SplitMatrixOp::verify() {
  return verifyShare(*this, getInput().getType(), getElements().size());
}

LogicalResult FromFragmentsOp::verify() {
  return verifyQuarters(*this, getType(), getOperandTypes());
}

LogicalResult ToFragmentsOp::verify() {
  return verifyQuarters(*this, getInput().getType(), getResultTypes());
}

} // namespace nnc::thread
