// The constraints of `tile` that Ops.td states in words.

#include "dialects/nn/Evaluate.h"
#include "dialects/tile/Ops.h"

namespace nnc::tile {
namespace {
using EmitError = function_ref<InFlightDiagnostic()>;

Extent extentOf(Value value) { return tile::extentOf(value.getType()); }
Type elementOf(Value value) { return tile::elementOf(value.getType()); }

bool isElement(Type type) {
  return isa<Float16Type, BFloat16Type, Float32Type>(type) || type.isSignlessInteger(1) ||
         type.isSignlessInteger(8) || type.isSignlessInteger(32);
}

/// Whether one can be held as the other: a narrow float as f32, or a narrow integer as i32.
bool areOfOneKind(Type a, Type b) { return isa<FloatType>(a) == isa<FloatType>(b); }

/// Whether `part`, on each axis, has the size of `whole` or does not vary.
bool broadcastsTo(Extent part, Extent whole) {
  return (part.rows == kUniform || part.rows == whole.rows) &&
         (part.cols == kUniform || part.cols == whole.cols);
}

/// Changing a layout moves data between threads, so only `from_shared` and `fold` may do it.
LogicalResult verifyOneLayout(Operation *op) {
  std::optional<LayoutAttr> layout;
  auto agrees = [&](Type type) {
    auto tile = dyn_cast<TileType>(type);
    if (tile && !layout)
      layout = tile.getLayout();
    return !tile || tile.getLayout() == *layout;
  };
  if (!llvm::all_of(op->getOperandTypes(), agrees) || !llvm::all_of(op->getResultTypes(), agrees))
    return op->emitOpError("needs one layout for its operands and result");
  if (!layout || !*layout || layout->getKind() != LayoutKind::Threads)
    return success();
  auto kernel = op->getParentOfType<thread::KernelOp>();
  int64_t holders = layout->getDown() * layout->getAcross();
  if (kernel && holders != int64_t(kernel.getThreads()))
    return op->emitOpError("has a layout for ")
           << holders << " threads, but its kernel has " << kernel.getThreads();
  return success();
}

/// Checks an operand that gives each element of `extent` an offset, a column or a mask.
LogicalResult verifyPerElement(Operation *op, StringRef what, Value operand, unsigned bits,
                               Extent extent) {
  if (!operand)
    return success();
  if (!elementOf(operand).isSignlessInteger(bits))
    return op->emitOpError("needs ") << what << " of i" << bits << ", not " << elementOf(operand);
  if (!broadcastsTo(extentOf(operand), extent))
    return op->emitOpError("has ") << what << " of type " << operand.getType()
                                   << ", which does not broadcast to the elements that it moves";
  return success();
}

template <typename Op>
LogicalResult verifyAccess(Op op, Value moved) {
  if (failed(verifyPerElement(op, "an offset", op.getOffset(), 32, extentOf(moved))) ||
      failed(verifyPerElement(op, "a mask", op.getMask(), 1, extentOf(moved))))
    return failure();
  if (!llvm::isPowerOf2_64(op.getAlignment()))
    return op.emitOpError("needs an alignment that is a power of two");
  if (op.getStride() != 0 && (op.getRun() != 1 || extentOf(op.getOffset()).cols != kUniform))
    return op.emitOpError("has a stride, so it can have no runs and only one offset for each row");
  return verifyOneLayout(op);
}

template <typename Op>
LogicalResult verifyWrite(Op op) {
  return failure(failed(verifyAccess(op, op.getValue())) ||
                 failed(thread::verifyWritable(op, op.getBuffer())));
}

LogicalResult verifySharedUpdate(auto op) {
  Value row = op.getRow();
  if (!row.getDefiningOp<ToSharedOp>() || extentOf(row).rows != 1 ||
      !elementOf(row).isInteger(32) || !elementOf(op.getValue()).isInteger(32))
    return op.emitOpError("writes only i32, to a single row in shared memory");
  Extent extent = extentOf(op.getValue());
  return failure(failed(verifyPerElement(op, "a column", op.getColumns(), 32, extent)) ||
                 failed(verifyPerElement(op, "a mask", op.getMask(), 1, extent)) ||
                 failed(verifyOneLayout(op)));
}

// Along a uniform axis, only one of the threads that hold an element would get its result.
LogicalResult verifyOld(auto add) {
  if (Value old = add.getOld();
      old && (old.getType() != add.getValue().getType() || !extentOf(old).isFull()))
    return add.emitOpError("gives a result only in the type of a value with rows and columns");
  return success();
}

LogicalResult verifyCopy(Operation *op, Value source, Value matrix) {
  if (extentOf(source).join({1, 1}) != extentOf(matrix) ||
      !areOfOneKind(elementOf(source), elementOf(matrix)))
    return op->emitOpError("cannot copy ") << source.getType() << " to " << matrix.getType();
  return verifyOneLayout(op);
}

} // namespace

//===--- Types ---===//

LogicalResult LayoutAttr::verify(EmitError emitError, LayoutKind, int64_t width, int64_t down,
                                 int64_t across, int64_t height) {
  if (std::min({width, down, across, height}) < 1)
    return emitError() << "a layout needs a positive width and a grid of positive sizes";
  return success();
}

LogicalResult TileType::verify(EmitError emitError, int64_t rows, int64_t cols, Type element,
                               LayoutAttr) {
  if (rows < 0 || cols < 0 || Extent{rows, cols} == Extent{})
    return emitError() << "a tile needs a positive size on some axis, and no negative one";
  if (!isElement(element))
    return emitError() << "a tile cannot have elements of type " << element;
  return success();
}

LogicalResult MatrixType::verify(EmitError emitError, int64_t rows, int64_t cols, Type element,
                                 int64_t panel, int64_t rowStride, int64_t panelStride,
                                 bool laneOrder, bool swizzled) {
  if (std::min({rows, cols, panel, rowStride}) < 1 || panelStride < 0)
    return emitError() << "a matrix needs positive sizes, panel and row stride";
  if (!isElement(element))
    return emitError() << "a matrix cannot have elements of type " << element;
  if (laneOrder && (panel != 16 || rowStride != 16))
    return emitError() << "a matrix in lane order needs a panel and a row stride of 16";
  if (swizzled && (!llvm::is_contained({16, 32, 64}, panel) || rowStride != panel))
    return emitError() << "a swizzled matrix needs a panel and a row stride of 16, 32 or 64";
  return success();
}

//===--- Values ---===//

LogicalResult IotaOp::verify() {
  if (extentOf(getResult()).isFull() || !getType().getElement().isSignlessInteger(32))
    return emitOpError("must give i32 along one axis");
  return verifyOneLayout(*this);
}

LogicalResult MapOp::verify() {
  using enum nn::MapKind;
  nn::MapKind kind = getKind();
  if (getInputs().size() != nn::arityOf(kind))
    return emitOpError("needs ") << nn::arityOf(kind) << " operands";
  Extent result = extentOf(getResult()), joined;
  for (Value input : getInputs()) {
    if (!broadcastsTo(extentOf(input), result))
      return emitOpError("cannot combine ") << input.getType() << " into " << getType();
    joined = joined.join(extentOf(input));
  }
  if (joined != result)
    return emitOpError("varies where none of its operands does");

  Type operand = elementOf(getInputs().back());
  for (Value input : getInputs().drop_front(kind == Select))
    if (!areOfOneKind(elementOf(input), operand))
      return emitOpError("mixes integers and floats");
  if (kind == Select && !elementOf(getInputs().front()).isInteger(1))
    return emitOpError("needs a condition of i1");
  if (kind != Select && getConstancy())
    return emitOpError("has a constancy, which only a select can have");
  bool compares = kind >= Eq && kind <= Ge, converts = kind >= Cast && kind <= Bitcast;
  if (compares ? !elementOf(getResult()).isInteger(1)
               : !converts && !areOfOneKind(elementOf(getResult()), operand))
    return emitOpError("cannot give elements of type ") << elementOf(getResult());
  return verifyOneLayout(*this);
}

LogicalResult BroadcastOp::verify() {
  if (!broadcastsTo(extentOf(getInput()), extentOf(getResult())) ||
      elementOf(getInput()) != getType().getElement())
    return emitOpError("cannot broadcast ") << getInput().getType() << " to " << getType();
  return verifyOneLayout(*this);
}

LogicalResult GatherOp::verify() {
  Extent source = extentOf(getSource()), result = extentOf(getResult());
  if ((source.rows > 1 && source.rows != result.rows) ||
      !areOfOneKind(elementOf(getSource()), elementOf(getResult())))
    return emitOpError("cannot gather ") << getType() << " from " << getSource().getType();
  return failure(failed(verifyPerElement(*this, "a column", getColumns(), 32, result)) ||
                 failed(verifyOneLayout(*this)));
}

LogicalResult TransposeOp::verify() {
  TileType input = getInput().getType();
  if (!extentOf(getInput()).isFull() ||
      getType() != typeFor({input.getCols(), input.getRows()}, input.getElement()))
    return emitOpError("cannot turn ") << input << " into " << getType();
  return success();
}

LogicalResult DotOp::verify() {
  auto oriented = [](Value operand, bool transposed) {
    Extent extent = extentOf(operand);
    return transposed ? Extent{extent.cols, extent.rows} : extent;
  };
  Extent a = oriented(getA(), getTransposeA()), b = oriented(getB(), getTransposeB());
  if (!a.isFull() || !b.isFull() || a.cols != b.rows ||
      extentOf(getResult()) != Extent{a.rows, b.cols})
    return emitOpError("has sizes that do not make a matmul");
  if (!isa<FloatType>(elementOf(getA())) || !isa<FloatType>(elementOf(getB())) ||
      !getType().getElement().isF32())
    return emitOpError("must multiply floats, and give f32");
  if (getSum() && getSum().getType() != getType())
    return emitOpError("adds to a tile of another type than its result");
  if (getHalfSums() && (!elementOf(getA()).isF16() || !elementOf(getB()).isF16()))
    return emitOpError("can sum in f16 only products of f16");
  if (auto rows = int64_t(getLateCopyRows()); rows != 0 && (!getTransposeA() || a.cols % rows != 0))
    return emitOpError("can copy late only the rows that it sums over, in equal parts");
  return verifyOneLayout(*this);
}

LogicalResult ReduceOp::verify() {
  if (!broadcastsTo(extentOf(getResult()), extentOf(getInput())) ||
      !areOfOneKind(elementOf(getResult()), elementOf(getInput())))
    return emitOpError("cannot reduce ") << getInput().getType() << " to " << getType();
  return verifyOneLayout(*this);
}

LogicalResult FoldOp::verify() {
  Extent input = extentOf(getInput()), result = extentOf(getResult());
  std::optional<uint64_t> axis = getAxis();
  if (axis > 1u || !llvm::isPowerOf2_64(getGroup()) || (!axis && getGroup() != 1))
    return emitOpError("can have a group, a power of two, only with an axis, 0 or 1");
  bool keepsOthers = !axis        ? result.rows == kUniform
                     : *axis == 0 ? result.cols == input.cols
                                  : result.rows == input.rows;
  if (!keepsOthers || elementOf(getInput()) != getType().getElement())
    return emitOpError("cannot fold ") << getInput().getType() << " to " << getType();
  return success();
}

//===--- Device memory ---===//

LogicalResult LoadOp::verify() { return verifyAccess(*this, getResult()); }

LogicalResult StoreOp::verify() { return verifyWrite(*this); }

LogicalResult AtomicOp::verify() {
  if (!elementOf(getValue()).isInteger(32))
    return emitOpError("adds only i32");
  return failure(failed(verifyWrite(*this)) || failed(verifyOld(*this)));
}

LogicalResult AccumulateOp::verify() {
  if (!elementOf(getValue()).isF32())
    return emitOpError("adds only f32");
  return verifyWrite(*this);
}

LogicalResult PrefetchOp::verify() {
  if (!isElement(getElement()))
    return emitOpError("cannot prefetch elements of type ") << getElement();
  Extent rows{.rows = extentOf(getOffset()).rows};
  return failure(failed(verifyPerElement(*this, "an offset", getOffset(), 32, rows)) ||
                 failed(verifyOneLayout(*this)));
}

//===--- Shared memory ---===//

LogicalResult ToSharedOp::verify() {
  if (getDirect() && !getSource().getDefiningOp<LoadOp>())
    return emitOpError("is direct, so its source must be a load");
  if (!getLate())
    return verifyCopy(*this, getSource(), getResult());
  Extent source = extentOf(getSource()), part = extentOf(getResult());
  auto first = int64_t(getFirstRow());
  if (part.cols != source.cols || !llvm::isPowerOf2_64(part.rows) || first % part.rows != 0 ||
      first + part.rows > source.rows)
    return emitOpError("is late, so it must copy an aligned power of two of its source's rows");
  return success();
}

LogicalResult FromSharedOp::verify() {
  Extent source = extentOf(getSource()), result = extentOf(getResult());
  if (!broadcastsTo(result, source) ||
      !areOfOneKind(elementOf(getSource()), elementOf(getResult())))
    return emitOpError("cannot read ") << getType() << " from " << getSource().getType();
  auto isPastEnd = [&](int64_t from, int64_t to) {
    return to == kUniform && from > 1 && int64_t(getAt()) >= from;
  };
  if (isPastEnd(source.rows, result.rows) || isPastEnd(source.cols, result.cols))
    return emitOpError("reads at ") << getAt() << ", which is outside its source";
  return verifyOneLayout(*this);
}

LogicalResult SharedAtomicAddOp::verify() {
  return failure(failed(verifySharedUpdate(*this)) || failed(verifyOld(*this)));
}

LogicalResult SharedStoreOp::verify() { return verifySharedUpdate(*this); }

//===--- Software pipelines ---===//

LogicalResult PipelineStageOp::verify() {
  if (!getBuffer().getDefiningOp<PipelineBufferOp>())
    return emitOpError("needs a pipeline buffer");
  return success();
}

LogicalResult AsyncCopyOp::verify() {
  if (!isa_and_present<LoadOp, WindowOp>(getSource().getDefiningOp()) ||
      !getStage().getDefiningOp<PipelineStageOp>())
    return emitOpError("must copy a load or a window to a pipeline stage");
  return verifyCopy(*this, getSource(), getStage());
}

} // namespace nnc::tile
