// The constraints of `nn` that Ops.td states in words.

#include "dialects/nn/Evaluate.h"
#include "dialects/nn/Expr.h"

namespace nnc::nn {
namespace {

Type elementOf(Value value) { return typeOf(value).getElementType(); }

bool isNumber(Type element) { return element.isF32() || element.isSignlessInteger(32); }
bool isHalf(Type element) { return element.isF16() || element.isBF16(); }

bool areDistinctAxes(ArrayRef<int64_t> axes, int64_t first, int64_t rank) {
  llvm::SmallDenseSet<int64_t> seen;
  return llvm::all_of(
      axes, [&](int64_t axis) { return axis >= first && axis < rank && seen.insert(axis).second; });
}

bool areAscendingAxes(ArrayRef<int64_t> axes, int64_t rank) {
  return llvm::is_sorted(axes) && areDistinctAxes(axes, 0, rank);
}

Shape sizesAt(Value value, ArrayRef<int64_t> axes) {
  return picked(typeOf(value).getShape(), axes);
}

bool isStaticAxis(Value value, uint64_t axis) {
  return axis < uint64_t(typeOf(value).getRank()) && !typeOf(value).isDynamicDim(axis);
}

LogicalResult verifyTensor(Operation *op, RankedTensorType type) {
  Type element = type.getElementType();
  if (!isNumber(element) && !isHalf(element) && !element.isUnsignedInteger(8) &&
      !element.isSignlessInteger(1))
    return op->emitOpError("can't have elements of type ") << element;
  if (type.getNumDynamicDims() > 1)
    return op->emitOpError("has more than one batch axis in ") << type;
  return success();
}

LogicalResult expectResult(Operation *op, ArrayRef<int64_t> shape, Type element) {
  auto expected = RankedTensorType::get(shape, element);
  if (op->getResult(0).getType() != expected)
    return op->emitOpError("must have the result type ") << expected;
  return verifyTensor(op, expected);
}

LogicalResult verifyRows(Operation *op, Value value, Value rows, ArrayRef<int64_t> table) {
  ArrayRef<int64_t> shape = typeOf(value).getShape();
  if (shape.empty() || shape.drop_back() != typeOf(rows).getShape() ||
      llvm::any_of(table, isDynamic) || llvm::product_of(table) % shape.back() != 0)
    return op->emitOpError("needs a row of its table for each of 'rows'");
  return success();
}

// Null after an error.
GlobalOp resolve(Operation *op, FlatSymbolRefAttr symbol, SymbolTableCollection &symbols) {
  auto global = symbols.lookupNearestSymbolFrom<GlobalOp>(op, symbol);
  if (!global)
    op->emitOpError("names ") << symbol << ", which is not a global";
  return global;
}

LogicalResult verifyAccess(Operation *op, FlatSymbolRefAttr symbol, Type type,
                           SymbolTableCollection &symbols) {
  GlobalOp global = resolve(op, symbol, symbols);
  if (global && global.getType() != type)
    return op->emitOpError("uses ")
           << symbol << " as " << type << ", but it is " << global.getType();
  return success(global != nullptr);
}

bool acceptsTypes(MapKind kind, Type operand, Type result) {
  using enum MapKind;
  if (kind == Cast)
    return true;
  if (kind == Narrow)
    return operand.isF32() && isHalf(result);
  if (kind == Bitcast)
    return isNumber(operand) && isNumber(result) && operand != result;
  if (kind >= Eq && kind <= Ge)
    return isNumber(operand) && result.isSignlessInteger(1);
  if (operand != result)
    return false;
  if (kind == Select)
    return true;
  if (kind >= Not && kind <= UnsignedRem)
    return operand.isSignlessInteger(32) || (kind <= Xor && operand.isSignlessInteger(1));
  bool takesIntegers = kind <= Relu || (kind >= Add && kind <= Mod);
  return takesIntegers ? isNumber(operand) : operand.isF32();
}

// The numbers of elements before and after the batch axis.
std::pair<int64_t, int64_t> countAroundBatch(RankedTensorType type) {
  ArrayRef<int64_t> before = type.getShape().take_until(ShapedType::isDynamic);
  if (type.hasStaticShape())
    return {type.getNumElements(), kBatch};
  return {ShapedType::getNumElements(before),
          ShapedType::getNumElements(type.getShape().drop_front(before.size() + 1))};
}

/// The shape that a gather gives, if its operands suit each other.
std::optional<Shape> gatheredShape(Value table, Value indices, uint64_t groups) {
  ArrayRef<int64_t> from = typeOf(table).getShape(), at = typeOf(indices).getShape();
  if (groups >= from.size() || from.take_front(groups) != at.take_front(groups))
    return std::nullopt;
  Shape shape(at);
  llvm::append_range(shape, from.drop_front(groups + 1));
  return shape;
}

} // namespace

LogicalResult GlobalOp::verify() {
  if (getDifferentiable() && !isa<FloatType>(getTensorType().getElementType()))
    return emitOpError("is differentiable, so it must hold floats");
  return verifyTensor(*this, getTensorType());
}

LogicalResult EntryOp::verify() {
  DenseSet<Attribute> written;
  for (WriteOp write : getOps<WriteOp>())
    if (!written.insert(write.getGlobalAttr()).second)
      return write.emitOpError("writes ") << write.getGlobalAttr() << " a second time";
  if (llvm::range_size(getOps<BatchOp>()) > 1)
    return emitOpError("sets its batch more than once");
  return success();
}

LogicalResult ObjectiveOp::verify() {
  auto kind = getOptimizer().getAs<StringAttr>("kind");
  if (!kind || !llvm::is_contained({"sgd", "adam", "adamw", "rmsprop"}, kind.getValue()))
    return emitOpError("needs the optimizer's kind: sgd, adam, adamw or rmsprop");
  if (getBody()->empty() || !isa<MinimizeOp>(getBody()->back()))
    return emitOpError("must end in nn.minimize");
  return success();
}

LogicalResult ReadOp::verifySymbolUses(SymbolTableCollection &symbols) {
  return verifyAccess(*this, getGlobalAttr(), getType(), symbols);
}

LogicalResult ReadRowsOp::verify() {
  if (getType().getRank() == 0 || getType().getDimSize(0) != typeOf(getRows()).getDimSize(0))
    return emitOpError("must give one row for each index");
  return success();
}

LogicalResult ReadRowsOp::verifySymbolUses(SymbolTableCollection &symbols) {
  Shape shape(getType().getShape());
  shape.front() = kBatch;
  return verifyAccess(*this, getGlobalAttr(), getType().clone(shape), symbols);
}

LogicalResult WriteOp::verifySymbolUses(SymbolTableCollection &symbols) {
  if (!getRows())
    return verifyAccess(*this, getGlobalAttr(), getValue().getType(), symbols);
  GlobalOp global = resolve(*this, getGlobalAttr(), symbols);
  if (global && global.getTensorType().getElementType() != elementOf(getValue()))
    return emitOpError("needs rows with the global's elements");
  return global ? verifyRows(*this, getValue(), getRows(), global.getTensorType().getShape())
                : failure();
}

LogicalResult IotaOp::verify() {
  if (getType().getRank() != 1 || !getType().getElementType().isSignlessInteger(32))
    return emitOpError("must give i32 along one axis");
  return success();
}

LogicalResult MapOp::verify() {
  ValueRange inputs = getInputs();
  if (inputs.size() != arityOf(getKind()))
    return emitOpError("needs ") << arityOf(getKind()) << " operands";
  if (failed(verifyTensor(*this, getType())))
    return failure();
  for (Value input : inputs)
    if (typeOf(input).getShape() != getType().getShape())
      return emitOpError("needs operands of its result's shape");
  if (getKind() == MapKind::Select) {
    if (!elementOf(inputs.front()).isSignlessInteger(1))
      return emitOpError("needs a condition of i1");
    inputs = inputs.drop_front();
  }
  if (inputs.front().getType() != inputs.back().getType())
    return emitOpError("needs operands of one type");
  if (!acceptsTypes(getKind(), elementOf(inputs.front()), getType().getElementType()))
    return emitOpError("has no ") << stringifyMapKind(getKind()) << " from "
                                  << elementOf(inputs.front()) << " to " << elementOf(*this);
  return success();
}

LogicalResult ReduceOp::verify() {
  RankedTensorType input = typeOf(getInput());
  if (!isNumber(input.getElementType()))
    return emitOpError("combines only f32 and i32");
  if (!areAscendingAxes(getAxes(), input.getRank()))
    return emitOpError("needs ascending axes of its operand");
  return expectResult(*this, sizesAt(getInput(), otherAxes(input.getRank(), getAxes())),
                      input.getElementType());
}

LogicalResult ContractOp::verify() {
  Value lhs = getLhs(), rhs = getRhs();
  if (elementOf(lhs) != elementOf(rhs) || !isa<FloatType>(elementOf(lhs)))
    return emitOpError("needs operands of one float type");
  if (getTf32() && !elementOf(lhs).isF32())
    return emitOpError("can cut only f32 to tf32");
  int64_t lhsRank = typeOf(lhs).getRank(), rhsRank = typeOf(rhs).getRank();
  auto groups = int64_t(getGroups());
  if (groups < 0 || groups > std::min(lhsRank, rhsRank) ||
      typeOf(lhs).getShape().take_front(groups) != typeOf(rhs).getShape().take_front(groups))
    return emitOpError("needs the same group axes in both operands");
  if (!areDistinctAxes(getLhsAxes(), groups, lhsRank) ||
      !areDistinctAxes(getRhsAxes(), groups, rhsRank))
    return emitOpError("needs distinct axes after the groups");
  if (sizesAt(lhs, getLhsAxes()) != sizesAt(rhs, getRhsAxes()))
    return emitOpError("sums over axes of different sizes");
  Shape shape = sizesAt(lhs, otherAxes(lhsRank, getLhsAxes()));
  shape.append(sizesAt(rhs, otherAxes(rhsRank, getRhsAxes(), groups)));
  return expectResult(*this, shape, Float32Type::get(getContext()));
}

LogicalResult GatherOp::verify() {
  std::optional<Shape> shape = gatheredShape(getTable(), getIndices(), getGroups());
  if (!shape)
    return emitOpError("needs the same group axes in both operands, and then one to index");
  return expectResult(*this, *shape, elementOf(getTable()));
}

LogicalResult PickOp::verify() {
  ArrayRef<int64_t> from = typeOf(getInput()).getShape();
  if (getAxis() > from.size() || getSpan() > from.size() - getAxis())
    return emitOpError("spans axes that its operand lacks");
  if (getInverse() && typeOf(getInverse()).getShape() != from.slice(getAxis(), getSpan()))
    return emitOpError("needs an inverse in the shape of the axes that it spans");
  Shape shape(from.take_front(getAxis()));
  llvm::append_range(shape, typeOf(getRows()).getShape());
  llvm::append_range(shape, from.drop_front(getAxis() + getSpan()));
  return expectResult(*this, shape, elementOf(getInput()));
}

LogicalResult CarryOp::verify() {
  auto start = getPrevious().getDefiningOp<PreviousOp>();
  if (!start || !start.getLoop().getDefiningOp<LoopOp>())
    return emitOpError("needs an nn.previous of an nn.loop");
  return success();
}

LogicalResult SlicingAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                                  ArrayRef<int64_t> firstRows, ArrayRef<int64_t> bands,
                                  int64_t columns, int64_t limbs, int64_t splits) {
  if (firstRows.size() != bands.size() + 1 || firstRows.front() != 0 || !llvm::is_sorted(firstRows))
    return emitError() << "'first_rows' must ascend from 0, and have one item more than 'bands'";
  if (columns < 1 || splits < 1 || limbs < 1 || limbs > 2)
    return emitError() << "'columns' and 'splits' must be positive, and 'limbs' 1 or 2";
  return success();
}

LogicalResult ScatterOp::verify() {
  if (getUpdates().empty() || !isNumber(elementOf(*this)))
    return emitOpError("needs updates of f32 or i32");
  if (getTakesLargest() && elementOf(*this).isF32())
    return emitOpError("can take the largest only of i32");
  if (getSpan() < 1 ||
      (getSpan() > 1 && (getGroups() != 0 || getSpan() > uint64_t(getType().getRank()))))
    return emitOpError("can span only leading axes");
  for (auto [updates, indices] : llvm::zip(getUpdates(), getIndices())) {
    std::optional<Shape> shape = gatheredShape(*this, indices, getGroups());
    if (auto *spanned = shape ? shape->begin() + typeOf(indices).getRank() : nullptr)
      shape->erase(spanned, spanned + getSpan() - 1);
    if (!shape || updates.getType() != getType().clone(*shape))
      return emitOpError("needs updates of the type that a gather from its result would have");
  }
  if (SlicingAttr slicing = getSlicingAttr()) {
    ArrayRef<int64_t> shape = getType().getShape();
    if (getGroups() != 0 || !getType().hasStaticShape() ||
        slicing.getFirstRows().back() != shape.front() ||
        llvm::product_of(shape.drop_front()) % slicing.getColumns() != 0)
      return emitOpError("has slices that do not cover its table exactly");
  }
  return verifyTensor(*this, getType());
}

LogicalResult ZerosAtOp::verify() {
  if (getType().getRank() != 1 || !getType().hasStaticShape() ||
      !elementOf(*this).isSignlessInteger(32))
    return emitOpError("must give i32 along one static axis");
  return success();
}

LogicalResult BinOp::verify() {
  if (getUpdates().empty() || getZeros().getType() != getStarts().getType())
    return emitOpError("needs updates, and a counter for each bin");
  if (getType().getRank() < 3 || !elementOf(*this).isSignlessInteger(32) ||
      getType().getShape().take_back(2).front() !=
          typeOf(getStarts()).getDimSize(0) * int64_t(getUpdates().size()))
    return emitOpError("must give a record of i32 for each update");
  return success();
}

LogicalResult SumBinsOp::verify() {
  if (!elementOf(*this).isF32() || !getType().hasStaticShape() || getType().getRank() == 0 ||
      std::ssize(getFirstRows()) != typeOf(getStarts()).getDimSize(0) + 1 ||
      getFirstRows().back() != getType().getDimSize(0))
    return emitOpError("must give a table of f32 that its bands cover");
  return success();
}

LogicalResult AllFiniteOp::verify() {
  if (!llvm::all_of(getInputs(), [](Value input) { return elementOf(input).isF32(); }))
    return emitOpError("judges only f32");
  return expectResult(*this, {}, IntegerType::get(getContext(), 1));
}

LogicalResult BroadcastOp::verify() {
  if (!areAscendingAxes(getAxes(), getType().getRank()))
    return emitOpError("needs ascending axes of its result");
  if (typeOf(getInput()).getShape() != ArrayRef(sizesAt(*this, getAxes())))
    return emitOpError("must keep the sizes of its operand");
  return expectResult(*this, getType().getShape(), elementOf(getInput()));
}

LogicalResult ReshapeOp::verify() {
  if (failed(verifyTensor(*this, typeOf(getInput()))) ||
      failed(expectResult(*this, getType().getShape(), elementOf(getInput()))))
    return failure();
  // Only their formulas could tell, which IR that was parsed does not have.
  if (hasRunTimeSize(getType().getShape()) || hasRunTimeSize(typeOf(getInput()).getShape()))
    return success();
  if (countAroundBatch(typeOf(getInput())) != countAroundBatch(getType()))
    return emitOpError("must keep the number of elements on each side of the batch axis");
  return success();
}

LogicalResult PermuteOp::verify() {
  int64_t rank = typeOf(getInput()).getRank();
  if (std::ssize(getAxes()) != rank || !areDistinctAxes(getAxes(), 0, rank))
    return emitOpError("must name each axis once");
  return expectResult(*this, sizesAt(getInput(), getAxes()), elementOf(getInput()));
}

LogicalResult SliceOp::verify() {
  if (!isStaticAxis(getInput(), getAxis()) || !isStaticAxis(*this, getAxis()))
    return emitOpError("needs a static axis");
  Shape shape(typeOf(getInput()).getShape());
  int64_t count = getType().getDimSize(getAxis());
  int64_t size = std::exchange(shape[getAxis()], count);
  auto first = int64_t(getStart());
  int64_t last = first + (count - 1) * getStep();
  if (getStep() == 0 || std::min(first, last) < 0 || std::max(first, last) >= size)
    return emitOpError("must take distinct elements of the ") << size << " that its axis has";
  return expectResult(*this, shape, elementOf(getInput()));
}

LogicalResult ShiftOp::verify() {
  if (!isStaticAxis(getInput(), getAxis()) || !isStaticAxis(*this, getAxis()) ||
      !isStaticAxis(getInput(), getTap()) || getAxis() == getTap())
    return emitOpError("needs two distinct static axes");
  if (getStride() < 1 || getSpacing() < 1)
    return emitOpError("needs a positive stride and spacing");
  Shape shape(typeOf(getInput()).getShape());
  shape[getAxis()] = getType().getDimSize(getAxis());
  return expectResult(*this, shape, elementOf(getInput()));
}

LogicalResult ConcatOp::verify() {
  if (getInputs().empty() || !isStaticAxis(*this, getAxis()))
    return emitOpError("needs an operand and a static axis");
  Shape shape(getType().getShape());
  int64_t total = 0;
  for (Value input : getInputs()) {
    if (isStaticAxis(input, getAxis()))
      total += shape[getAxis()] = typeOf(input).getDimSize(getAxis());
    if (input.getType() != getType().clone(shape))
      return emitOpError("needs operands that differ only along its axis");
  }
  shape[getAxis()] = total;
  return expectResult(*this, shape, elementOf(*this));
}

LogicalResult GradOp::verify() {
  auto correspond = [](ValueRange values, ValueRange gradients) {
    return llvm::equal(values, gradients, [](Value value, Value gradient) {
      return isa<FloatType>(elementOf(value)) && elementOf(gradient).isF32() &&
             typeOf(value).getShape() == typeOf(gradient).getShape();
    });
  };
  if (!correspond(getValues(), getSeeds()))
    return emitOpError("needs float values, each with an f32 seed of its shape");
  if (!correspond(getSources(), getGradients()))
    return emitOpError("needs float sources, each with an f32 result of its shape");
  return success();
}

LogicalResult MatmulOp::verify() {
  RankedTensorType lhs = typeOf(getLhs());
  if (getRowAxes() > uint64_t(std::min(lhs.getRank(), getType().getRank())) ||
      lhs.getShape().take_front(getRowAxes()) != getType().getShape().take_front(getRowAxes()))
    return emitOpError("must keep its row axes");
  if (lhs.getElementType() != elementOf(getPacked()))
    return emitOpError("needs operands of one float type");
  if (getParts() != 1 && (getType().getRank() != int64_t(getRowAxes()) + 2 ||
                          getType().getShape()[getRowAxes()] != int64_t(getParts())))
    return emitOpError("must have an axis for its parts, and one for N");
  if (getHalfSums() && !lhs.getElementType().isF16())
    return emitOpError("can sum in f16 only products of f16");
  return expectResult(*this, getType().getShape(), Float32Type::get(getContext()));
}

LogicalResult RepackOp::verifySymbolUses(SymbolTableCollection &symbols) {
  GlobalOp global = resolve(*this, getGlobalAttr(), symbols);
  if (global && global.getTensorType().getRank() != 3)
    return emitOpError("needs a global of shape [panels, rows, panel width]");
  if (getRows() && failed(verifyRows(*this, getValue(), getRows(), tensorShape())))
    return failure();
  int64_t rank = std::ssize(tensorShape());
  if (std::ssize(getOrder()) != rank || !areDistinctAxes(getOrder(), 0, rank) ||
      getRowAxes() > uint64_t(rank))
    return emitOpError("must name each axis once");
  return success(global != nullptr);
}

} // namespace nnc::nn
