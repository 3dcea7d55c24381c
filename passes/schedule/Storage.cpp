#include "passes/schedule/Storage.h"

#include <bit>

namespace nnc {
namespace {

Type storedElement(const Device &device, Type element) {
  if (!isa<FloatType>(element))
    return IntegerType::get(element.getContext(), 32);
  bool narrow = matrixUnitFor(device, element, false) != tile::LayoutKind::Threads ||
                (device.halfStorage && element.isF16());
  return narrow ? element : Float32Type::get(element.getContext());
}

} // namespace

tile::MatrixType stagedType(const Device &device, Type source, bool padded) {
  auto [rows, cols] = tile::extentOf(source).join({1, 1});
  Type element = storedElement(device, tile::elementOf(source));
  int64_t block = padded ? matrixBlockOf(device) : 1;
  if (padded && device.fragments && bytesOf(element) == 2)
    return tile::MatrixType::get(source.getContext(), rows, cols, element, kFragmentPanel,
                                 kFragmentPanel, roundUp(rows, block) * kFragmentPanel);

  // A gap of one access after each row puts the next row on other banks.
  int64_t gap = !padded ? 4 : device.fragments ? kFragmentPanel : 16 / bytesOf(element);
  int64_t stride = padded || cols > 4 ? roundUp(roundUp(cols, block), gap) + gap
                                      : int64_t(std::bit_ceil(uint64_t(cols)));
  return tile::MatrixType::get(source.getContext(), rows, cols, element, stride, stride, 0);
}

tile::StageOp stageAtDefinition(const Device &device, Value tile, bool forMatrixUnit) {
  Type element = tile::elementOf(tile.getType());
  // Whole blocks of a type that the matrix unit takes move fastest, whoever reads them.
  bool padded =
      forMatrixUnit || (tile::extentOf(tile.getType()).isFull() &&
                        matrixUnitFor(device, element, false) != tile::LayoutKind::Threads);
  OpBuilder builder(tile.getContext());
  builder.setInsertionPointAfterValue(tile);
  return tile::StageOp::create(builder, tile.getLoc(), stagedType(device, tile.getType(), padded),
                               tile, padded, nullptr);
}

tile::Extent storedExtent(const Device &device, tile::StageOp stage) {
  int64_t block = stage.getPadded() ? matrixBlockOf(device) : 1;
  return {roundUp(stage.getType().getRows(), block), roundUp(stage.getType().getCols(), block)};
}

int64_t storedSize(const Device &device, tile::StageOp stage) {
  auto [rows, cols] = storedExtent(device, stage);
  return rows * (stage.getType().getPanelStride() ? cols : stage.getType().getRowStride());
}

SharedArrays sharedArraysOf(thread::KernelOp kernel, const Device &device) {
  SharedArrays arrays;
  auto reserve = [&](Type element, int64_t size) {
    arrays[element] = std::max(arrays[element], roundUp(size, 16 / bytesOf(element)));
  };
  kernel.walk([&](Operation *op) {
    if (auto stage = dyn_cast<tile::StageOp>(op))
      reserve(stage.getType().getElement(),
              int64_t(stage.getOffset().value()) + storedSize(device, stage));
    // The block through which threads learn which elements of a cooperative matrix they hold.
    if (auto dot = dyn_cast<tile::DotOp>(op);
        dot && matrixUnitFor(device, dot) == tile::LayoutKind::Opaque)
      reserve(Float32Type::get(kernel.getContext()),
              device.cooperativeSize * device.cooperativeSize);
  });
  return arrays;
}

} // namespace nnc
