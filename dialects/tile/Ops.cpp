#include "dialects/tile/Ops.h"

namespace nnc::tile {

Extent extentOf(Type type) {
  if (auto tile = dyn_cast<TileType>(type))
    return {tile.getRows(), tile.getCols()};
  if (auto matrix = dyn_cast<MatrixType>(type))
    return {matrix.getRows(), matrix.getCols()};
  return {};
}

Type elementOf(Type type) {
  if (auto tile = dyn_cast<TileType>(type))
    return tile.getElement();
  if (auto matrix = dyn_cast<MatrixType>(type))
    return matrix.getElement();
  return type;
}

LayoutAttr layoutOf(Type type) {
  auto tile = dyn_cast<TileType>(type);
  return tile ? tile.getLayout() : nullptr;
}

Type typeFor(Extent extent, Type element, LayoutAttr layout) {
  if (extent == Extent{})
    return element;
  return TileType::get(element.getContext(), extent.rows, extent.cols, element, layout);
}

Operation *TileDialect::materializeConstant(OpBuilder &builder, Attribute value, Type type,
                                            Location loc) {
  return arith::ConstantOp::materialize(builder, value, type, loc);
}

LogicalResult MapOp::verify() {
  Extent result = extentOf(getType()), joined;
  for (Type input : getOperandTypes()) {
    Extent extent = extentOf(input);
    if ((extent.rows != kUniform && extent.rows != result.rows) ||
        (extent.cols != kUniform && extent.cols != result.cols))
      return emitOpError("cannot combine ") << input << " into " << getType();
    if (isa<TileType>(input) && layoutOf(input) != layoutOf(getType()))
      return emitOpError("needs one layout for its operands and result");
    joined = joined.join(extent);
  }
  return joined == result ? success() : emitOpError("varies where none of its operands does");
}

LogicalResult TransposeOp::verify() {
  TileType input = getInput().getType();
  if (!extentOf(input).isFull() ||
      getType() != typeFor({input.getCols(), input.getRows()}, input.getElement()))
    return emitOpError("cannot turn ") << input << " into " << getType();
  return success();
}

LogicalResult DotOp::verify() {
  auto oriented = [](Value operand, bool transposed) {
    Extent extent = extentOf(operand.getType());
    return transposed ? Extent{extent.cols, extent.rows} : extent;
  };
  Extent a = oriented(getA(), getTransposeA()), b = oriented(getB(), getTransposeB());
  if (!a.isFull() || !b.isFull() || a.cols != b.rows ||
      extentOf(getType()) != Extent{a.rows, b.cols})
    return emitOpError("has sizes that do not make a matrix product");
  if (getSum() && getSum().getType() != getType())
    return emitOpError("adds to a tile of another type than its result");
  return success();
}

} // namespace nnc::tile
