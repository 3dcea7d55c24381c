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

tile::MatrixType sharedTypeFor(const Device &device, Type source, bool padded) {
  auto [rows, cols] = tile::extentOf(source).join({1, 1});
  Type element = storedElement(device, tile::elementOf(source));
  int64_t block = padded ? device.matrixBlock() : 1;
  auto inPanels = [&](int64_t panel, bool laneOrder) {
    return tile::MatrixType::get(source.getContext(), rows, cols, element, panel, panel,
                                 roundUp(rows, block) * panel, laneOrder, false);
  };
  if (auto window = dyn_cast<tile::MatrixType>(source); window && window.getLaneOrder())
    return inPanels(window.getPanel(), true);
  if (padded && device.chainsInRegisters() && !device.hasCooperativeMatrices() &&
      bytesOf(element) == 2)
    return inPanels(kFragmentPanel, false);

  // A gap of one access after each row puts the next row on other banks.
  int64_t gap = padded && device.chainsInRegisters() ? kFragmentPanel : 16 / bytesOf(element);
  constexpr int64_t kShortRowBytes = 32;
  int64_t stride = padded || cols * bytesOf(element) > kShortRowBytes
                       ? roundUp(roundUp(cols, block), gap) + gap
                       : int64_t(std::bit_ceil(uint64_t(cols)));
  return tile::MatrixType::get(source.getContext(), rows, cols, element, stride, stride, 0, false,
                               false);
}

tile::ToSharedOp toSharedAtDefinition(const Device &device, Value tile, bool forMatrixUnit) {
  Type element = tile::elementOf(tile.getType());
  // Whole blocks of a type that the matrix unit takes move fastest, whoever reads them.
  bool padded =
      forMatrixUnit || (tile::extentOf(tile.getType()).isFull() &&
                        matrixUnitFor(device, element, false) != tile::LayoutKind::Threads);
  OpBuilder builder(tile.getContext());
  builder.setInsertionPointAfterValue(tile);
  return tile::ToSharedOp::create(
      builder, tile.getLoc(), sharedTypeFor(device, tile.getType(), padded), tile, padded, nullptr);
}

int64_t longestRunOf(const Device &device, Type element) {
  return 16 / bytesOf(storedElement(device, element));
}

bool waitsInRegisters(Value tile) {
  return llvm::any_of(tile.getUsers(), [](Operation *user) {
    auto copy = dyn_cast<tile::ToSharedOp>(user);
    return copy && copy.getLate();
  });
}

tile::Extent paddedExtent(const Device &device, tile::MatrixType type) {
  int64_t block = device.matrixBlock();
  return {roundUp(type.getRows(), block), roundUp(type.getCols(), block)};
}

tile::Extent storedExtent(const Device &device, tile::ToSharedOp copy) {
  tile::MatrixType type = copy.getType();
  return copy.getPadded() ? paddedExtent(device, type)
                          : tile::Extent{type.getRows(), type.getCols()};
}

std::optional<SharedRange> sharedRangeOf(const Device &device, Operation *op) {
  auto range = [](auto owner, tile::Extent extent, int64_t count) {
    tile::MatrixType type = owner.getType();
    int64_t size = type.getPanelStride() ? extent.cols / type.getPanel() * type.getPanelStride()
                                         : extent.rows * type.getRowStride();
    constexpr int64_t kSwizzledRows = 8;
    return SharedRange{type.getElement(), int64_t(owner.getOffset().value_or(0)), count * size,
                       type.getSwizzled() ? kSwizzledRows * type.getPanel()
                                          : 16 / bytesOf(type.getElement())};
  };
  if (auto copy = dyn_cast<tile::ToSharedOp>(op))
    return range(copy, storedExtent(device, copy), 1);
  if (auto buffer = dyn_cast<tile::PipelineBufferOp>(op))
    return range(buffer, paddedExtent(device, buffer.getType()), int64_t(buffer.getStages()));
  return std::nullopt;
}

int64_t alignmentOf(Type element, thread::KernelOp kernel, const Device &device) {
  int64_t alignment = 16 / bytesOf(element);
  kernel.walk([&](Operation *op) {
    if (std::optional<SharedRange> range = sharedRangeOf(device, op);
        range && range->element == element)
      alignment = std::max(alignment, range->alignment);
  });
  return alignment;
}

SharedArrays sharedArraysOf(thread::KernelOp kernel, const Device &device) {
  SharedArrays arrays;
  auto reserve = [&](Type element, int64_t size) {
    arrays[element] = std::max(arrays[element], size);
  };
  kernel.walk([&](Operation *op) {
    if (std::optional<SharedRange> range = sharedRangeOf(device, op))
      reserve(range->element, range->offset + range->size);
    // The block through which threads learn which elements of a cooperative matrix they hold.
    if (auto dot = dyn_cast<tile::DotOp>(op);
        dot && matrixUnitFor(device, dot) == tile::LayoutKind::Opaque)
      reserve(Float32Type::get(kernel.getContext()), device.matrixBlock() * device.matrixBlock());
  });
  for (auto &[element, size] : arrays)
    size = roundUp(size, alignmentOf(element, kernel, device));
  return arrays;
}

} // namespace nnc
