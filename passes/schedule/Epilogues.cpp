#include "passes/schedule/Epilogues.h"

#include "dialects/nnc/Dialect.h"
#include "passes/schedule/Copies.h"

namespace nnc {
namespace {

int64_t tradedBlocks(auto access, Type type, const Device &device) {
  constexpr int64_t kRunPerBlock = 4;
  auto isPerRow = [](Value tile) {
    return !tile || tile::extentOf(tile.getType()).cols == tile::kUniform;
  };
  if (!holdsFragments(type) || !tile::extentOf(type).isFull() ||
      bytesOf(tile::elementOf(type)) != 2 || access.getStride() != 1 ||
      !isPerRow(access.getOffset()) || !isPerRow(access.getMask()))
    return 0;
  Geometry geometry(type, device);
  if (geometry.extent.cols % geometry.block.cols != 0)
    return 0;
  return std::min<int64_t>(int64_t(access.getAlignment()) / kRunPerBlock,
                           geometry.holders.cols == 1 && geometry.repeats.cols > 1 ? 2 : 1);
}

} // namespace

bool isStreamed(tile::LoadOp load) {
  if (!holdsFragments(load.getType()) || tile::extentOf(load.getType()).cols == tile::kUniform ||
      load.getStride() != 1 || isCopied(load))
    return false;
  SetVector<Operation *> readers(llvm::from_range, load->getUsers());
  Operation *last = load;
  for (size_t next = 0; next < readers.size(); ++next) {
    Operation *op = readers[next];
    auto store = dyn_cast<tile::StoreOp>(op);
    bool passes = store ? holdsFragments(store.getValue().getType())
                        : isa<tile::MapOp, tile::BroadcastOp>(op) && !attr::Slope::of(op);
    if (!passes || op->getBlock() != load->getBlock())
      return false;
    readers.insert_range(op->getUsers());
    last = last->isBeforeInBlock(op) ? op : last;
  }
  // A load that stands ahead of a matmul is meant to be in flight during it.
  for (Operation *op = load; op != last; op = op->getNextNode())
    if (isa<tile::DotOp>(op) || op->getNumRegions() != 0)
      return false;
  return true;
}

int64_t tradedBlocks(tile::LoadOp load, const Device &device) {
  return isStreamed(load) ? tradedBlocks(load, load.getType(), device) : 0;
}

int64_t tradedBlocks(tile::StoreOp store, const Device &device) {
  return tradedBlocks(store, store.getValue().getType(), device);
}

} // namespace nnc
