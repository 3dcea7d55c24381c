#include "passes/emit/RowMasks.h"

#include "mlir/IR/Matchers.h"

namespace nnc::fusion {
using nn::MapKind;

void RowMasks::maskPair(Value &left, Value &right) {
  if (!valid)
    return;
  if (paddingOf(left) == Padding::Unknown ||
      (paddingOf(left) == Padding::Copies && paddingOf(right) != Padding::Zeros))
    left = zeroed(left);
  if (paddingOf(right) == Padding::Unknown)
    right = zeroed(right);
}

Value RowMasks::zeroed(Value tile) {
  Type element = tile::elementOf(tile.getType());
  Value masked = b.masked(valid, tile, b.innermost().getZeroAttr(element));
  known[masked] = Padding::Zeros;
  return masked;
}

RowMasks::Padding RowMasks::paddingOf(Value tile) {
  if (matchPattern(tile, m_AnyZeroFloat()))
    return Padding::Zeros;
  if (tile::extentOf(tile.getType()).rows == tile::kUniform ||
      isa<tile::MatrixType>(tile.getType()))
    return Padding::Copies;
  if (auto found = known.find(tile); found != known.end())
    return found->second;
  Padding padding = tile.getDefiningOp() ? derive(tile.getDefiningOp()) : Padding::Unknown;
  return known[tile] = padding;
}

RowMasks::Padding RowMasks::derive(Operation *op) {
  if (isa<tile::LoadOp>(op))
    return Padding::Copies;
  if (isa<scf::ForOp>(op))
    return Padding::Unknown;

  auto inputs = llvm::map_to_vector(op->getOperands(), [&](Value v) { return paddingOf(v); });
  auto zeros = [&](size_t operand) { return inputs[operand] == Padding::Zeros; };
  if (llvm::is_contained(inputs, Padding::Unknown))
    return Padding::Unknown;
  if (llvm::all_of(llvm::zip(inputs, op->getOperandTypes()), [](auto input) {
        return std::get<0>(input) == Padding::Copies || !isa<tile::TileType>(std::get<1>(input));
      }))
    return Padding::Copies;

  bool zero = isa<tile::DotOp, tile::GatherOp, tile::BroadcastOp, tile::ReduceOp>(op) && zeros(0);
  if (auto map = dyn_cast<tile::MapOp>(op)) {
    switch (map.getKind()) {
    case MapKind::Cast:
    case MapKind::Narrow:
    case MapKind::Neg:
    case MapKind::Mul:
      zero = true;
      break;
    case MapKind::Add:
    case MapKind::Sub:
      zero = zeros(0) && zeros(1);
      break;
    case MapKind::MultiplyAdd:
      zero = (zeros(0) || zeros(1)) && zeros(2);
      break;
    case MapKind::Select:
      zero = zeros(1) && zeros(2);
      break;
    default:
      break;
    }
  }
  return zero ? Padding::Zeros : Padding::Unknown;
}

} // namespace nnc::fusion
