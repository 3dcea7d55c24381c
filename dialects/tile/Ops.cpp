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

} // namespace nnc::tile
