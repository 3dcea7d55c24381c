#include "passes/plan/Bricks.h"

namespace nnc::fusion {
namespace {

/// A brick of fewer elements leaves threads idle, and one of more takes too many registers.
constexpr int64_t kLeastElements = 1 << 10, kMostElements = 1 << 12;
/// The least side, which is 16 bytes of f16.
constexpr int64_t kRun = 8;

/// The axes along which a copy's neighbours lie. In a panel, a run is followed by the next row's,
/// which is worth a brick only `withPanels`.
nn::Shape innerAxesOf(nn::RepackOp op, bool withPanels) {
  ArrayRef<int64_t> order = op.getOrder();
  uint64_t rowAxes = op.getRowAxes();
  if (op.getLaneOrder() || (withPanels && rowAxes != 0 && rowAxes != order.size()))
    return {order[rowAxes - 1], order.back()};
  return {order.back()};
}

} // namespace

std::optional<Bricks> Bricks::of(const Group &group, const Device &device) {
  // A smaller weight is done in the time of a launch anyway.
  if (!device.scratchpad || group.kind != Group::Blocks || group.rows != Rows{} ||
      group.width < kLeastElements * device.multiprocessors)
    return std::nullopt;
  // Many partial sums take longer to read than the copies do to write.
  constexpr int64_t kFewSplits = 8;
  int64_t splits = 1;
  for (const Group *sum : group.sources)
    splits = std::max(splits, sum->tiling.splits);
  if (splits > kFewSplits)
    return std::nullopt;
  Bricks bricks;
  llvm::SmallSetVector<int64_t, 4> inner;
  for (Operation *root : group.roots) {
    auto repack = dyn_cast<nn::RepackOp>(root);
    if (!repack)
      continue;
    // A view may have split the axes for one copy alone.
    if (!bricks.shape.empty() && ArrayRef(bricks.shape) != shapeOf(repack.getValue()))
      return std::nullopt;
    bricks.shape = nn::Shape(shapeOf(repack.getValue()));
    inner.insert_range(innerAxesOf(repack, splits <= 2));
  }
  int64_t rank = std::ssize(bricks.shape);
  auto hasRuns = [&](int64_t axis) { return bricks.shape[axis] % kRun == 0; };
  if (llvm::all_of(inner, [&](int64_t axis) { return axis == rank - 1; }) ||
      !llvm::all_of(inner, hasRuns))
    return std::nullopt;

  int64_t last = *llvm::max_element(inner);
  for (int64_t axis : llvm::seq(rank))
    bricks.sides.push_back(axis > last ? bricks.shape[axis] : inner.contains(axis) ? kRun : 1);
  auto grow = [&](int64_t axis) {
    bool can =
        bricks.shape[axis] % (2 * bricks.sides[axis]) == 0 && 2 * bricks.size() <= kMostElements;
    bricks.sides[axis] *= can ? 2 : 1;
    return can;
  };
  for (int64_t axis : inner)
    if (bricks.size() < kLeastElements)
      grow(axis);
  for (int64_t axis : llvm::reverse(llvm::seq(last + 1)))
    for (bool grew = true; grew && bricks.size() < kLeastElements;)
      grew = grow(axis);
  bool suits = 2 * bricks.size() >= kLeastElements && bricks.size() <= kMostElements;
  return suits ? std::optional(bricks) : std::nullopt;
}

Index Bricks::positionOf(const Index &number) const {
  nn::Shape counts;
  for (auto [whole, side] : llvm::zip(shape, sides))
    counts.push_back(whole / side);
  Indices indices = unflatten(number % size(), sides);
  for (auto [index, brick, side] : llvm::zip(indices, unflatten(number / size(), counts), sides))
    index = index + brick * side;
  return flatten(indices, shape);
}

// Within a panel, a run of columns is followed by the same run of the next row. In lane order it is
// two rows that are neighbours.
Index Bricks::inOrderOf(nn::RepackOp op, const Index &rank) const {
  struct Digit {
    int64_t axis, size, weight;
  };
  ArrayRef<int64_t> order = op.getOrder();
  int64_t down = order[std::max<int64_t>(int64_t(op.getRowAxes()) - 1, 0)], across = order.back();
  SmallVector<Digit> digits;
  for (int64_t axis : order)
    if (axis != down && axis != across)
      digits.push_back({axis, sides[axis], 1});
  if (op.getLaneOrder())
    digits.append({{across, sides[across], 1}, {down, sides[down], 1}});
  else
    digits.append(
        {{across, sides[across] / kRun, kRun}, {down, sides[down], 1}, {across, kRun, 1}});

  auto sizes = llvm::map_to_vector(digits, std::mem_fn(&Digit::size));
  Indices indices(sides.size());
  for (auto [digit, value] : llvm::zip(digits, unflatten(rank, sizes)))
    indices[digit.axis] = indices[digit.axis] + value * digit.weight;
  return flatten(indices, sides);
}

} // namespace nnc::fusion
