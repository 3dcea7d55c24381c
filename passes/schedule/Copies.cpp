#include "passes/schedule/Copies.h"

#include "passes/schedule/Storage.h"

#include "mlir/IR/Matchers.h"

#include <numeric>

namespace nnc {
namespace {

constexpr int64_t kLineBytes = 128;

int64_t runOf(Value tile) { return kCopyBytes / bytesOf(tile::elementOf(tile.getType())); }

/// Null unless `tile` is zero in whole runs, and another tile of its type elsewhere.
tile::MapOp zeroingOf(Value tile) {
  auto select = tile.getDefiningOp<tile::MapOp>();
  if (!select || select.getKind() != nn::MapKind::Select ||
      select.getOperand(1).getType() != tile.getType() ||
      !matchPattern(select.getOperand(2), m_PosZeroFloat()))
    return nullptr;
  bool inRuns = tile::extentOf(select.getOperand(0).getType()).cols == tile::kUniform ||
                select.getConstancy().value_or(1) % runOf(tile) == 0;
  return inRuns ? select : nullptr;
}

// A copy writes the panels of a row at once, so a gap between panels avoids bank conflicts.
tile::MatrixType withGaps(const Device &device, tile::MatrixType type) {
  if (type.getPanelStride() == 0)
    return type;
  constexpr int64_t kPanelsInBanks = 8;
  int64_t together =
      std::gcd(roundUp(type.getCols(), device.matrixBlock()) / type.getPanel(), kPanelsInBanks);
  return tile::MatrixType::get(type.getContext(), type.getRows(), type.getCols(), type.getElement(),
                               type.getPanel(), type.getRowStride(),
                               type.getPanelStride() + kPanelsInBanks / together * type.getPanel(),
                               false, false);
}

} // namespace

bool isCopyable(Value tile) {
  while (tile::MapOp zeroing = zeroingOf(tile))
    tile = zeroing.getOperand(1);
  auto load = tile.getDefiningOp<tile::LoadOp>();
  tile::Extent extent = tile::extentOf(tile.getType());
  return load && extent.isFull() && extent.cols % runOf(tile) == 0 &&
         (load.getStride() == 1 || load.getRun() > 1) && load.getAlignment() % runOf(tile) == 0;
}

tile::ToSharedOp copyAtDefinition(const Device &device, Value tile) {
  ImplicitLocOpBuilder builder(tile.getLoc(), tile.getContext());
  builder.setInsertionPointAfterValue(tile);
  Value mask;
  auto require = [&](Value also) {
    if (!mask || !also) {
      mask = mask ? mask : also;
      return;
    }
    tile::Extent extent = tile::extentOf(mask.getType()).join(tile::extentOf(also.getType()));
    mask = tile::MapOp::create(builder, tile::typeFor(extent, builder.getI1Type()),
                               nn::MapKind::And, ValueRange{mask, also});
  };
  for (; tile::MapOp zeroing = zeroingOf(tile); tile = zeroing.getOperand(1))
    require(zeroing.getOperand(0));
  require(tile.getDefiningOp<tile::LoadOp>().getMask());
  auto load = cast<tile::LoadOp>(builder.clone(*tile.getDefiningOp()));
  if (mask)
    load.getMaskMutable().assign(mask);
  auto copy = tile::ToSharedOp::create(
      builder, withGaps(device, sharedTypeFor(device, tile.getType(), true)), load, true, nullptr);
  copy.setDirect(true);
  return copy;
}

// A panel is as wide as the threads that copy a row together.
void swizzle(tile::ToSharedOp copy, const Device &device) {
  tile::MatrixType type = copy.getType();
  if (type.getCols() % device.matrixBlock() != 0)
    return;
  int64_t panel = std::gcd(type.getCols(), kLineBytes / bytesOf(type.getElement()));
  copy.getResult().setType(
      tile::MatrixType::get(type.getContext(), type.getRows(), type.getCols(), type.getElement(),
                            panel, panel, paddedExtent(device, type).rows * panel, false, true));
}

bool isCopied(Operation *op) {
  return isa<tile::LoadOp>(op) && llvm::any_of(op->getUsers(), [](Operation *user) {
           auto copy = dyn_cast<tile::ToSharedOp>(user);
           return copy ? copy.getDirect() : isa<tile::AsyncCopyOp>(user);
         });
}

} // namespace nnc
