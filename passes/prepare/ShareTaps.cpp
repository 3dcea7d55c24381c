// The gradient of a convolution's weight multiplies the windows of an image by a cotangent, which
// may be far narrower. A tap can as well shift the cotangent the other way:
//
//     sum of d[y, x] image[y + i, x + j]  =  sum of d[y - i, x] image[y, x + j]
//
// With 32 channels on each side that turns 32 x 288 into 96 x 96, which loads fewer elements for
// the same products, and fills a matrix unit.

#include "dialects/Device.h"
#include "dialects/nn/Expr.h"
#include "passes/analysis/Operands.h"
#include "passes/prepare/Passes.h"
#include "passes/prepare/ReplaceSum.h"
#include "passes/schedule/Copies.h"

namespace nnc {
#define GEN_PASS_DEF_SHARETAPSPASS
#include "passes/prepare/Passes.h.inc"

using namespace nn;
namespace {

/// Of the shape [pixels..., taps..., channels].
struct Windows {
  Value image;
  /// By their taps.
  SmallVector<Shift> shifts;
};

std::optional<Windows> windowsOf(Value value, int64_t pixelAxes) {
  Windows windows;
  Operation *op = value.getDefiningOp();
  for (; isa<ShiftOp>(op); op = op->getOperand(0).getDefiningOp())
    windows.shifts.push_back(Shift::of(cast<ShiftOp>(op)));
  std::ranges::sort(windows.shifts, {}, &Shift::tap);
  Shape taps = llvm::map_to_vector(windows.shifts, std::mem_fn(&Shift::tap));
  auto repeated = dyn_cast<BroadcastOp>(op);
  int64_t rank = typeOf(value).getRank();
  if (taps.empty() || !repeated || !isRun(taps, pixelAxes) || taps.back() != rank - 2 ||
      repeated.getAxes() != ArrayRef(otherAxes(rank, taps)))
    return std::nullopt;
  windows.image = repeated.getInput();
  DenseSet<int64_t> axes;
  bool canMove = llvm::all_of(windows.shifts, [&](const Shift &each) {
    return each.stride == 1 && each.spacing == 1 && each.fill == 0 && each.axis < pixelAxes &&
           axes.insert(each.axis).second;
  });
  return canMove ? std::optional(windows) : std::nullopt;
}

Expr takeWindows(Expr image, ArrayRef<Shift> shifts, ArrayRef<int64_t> taps) {
  Shape shape(image.shape()), tapAxes = axisRange(image.rank() - 1, std::ssize(taps));
  shape.insert(std::prev(shape.end()), taps.begin(), taps.end());
  Expr windows = broadcast(image, shape, otherAxes(std::ssize(shape), tapAxes));
  // In the order of an input's gradient, which may take the same windows.
  for (auto [each, tap] : llvm::reverse(llvm::zip(shifts, tapAxes))) {
    Shift settings = each;
    settings.tap = tap;
    windows = shift(windows, settings);
  }
  return windows;
}

/// The elements that all tiles of a matmul load for one row of its operands.
double loadsOf(int64_t left, int64_t right) {
  constexpr double kTileSide = 128;
  return double(left) * std::max(double(right) / kTileSide, 1.0) +
         double(right) * std::max(double(left) / kTileSide, 1.0);
}

/// How many axes of `taps` should go to the cotangent. Only a right operand gets channels of zeros,
/// so one with odd channels takes all or none.
size_t tapsToMove(int64_t outputs, int64_t inputs, ArrayRef<int64_t> taps, int64_t run) {
  constexpr double kWorthwhile = 0.75;
  auto loadsWith = [&](size_t moved) {
    return loadsOf(roundUp(outputs, run) * staticSize(taps.take_front(moved)),
                   roundUp(inputs, run) * staticSize(taps.drop_front(moved)));
  };
  size_t best = 0;
  double least = kWorthwhile * loadsWith(0);
  for (size_t moved = outputs % run == 0 ? 1 : taps.size(); moved <= taps.size(); ++moved)
    if (loadsWith(moved) < least)
      std::tie(best, least) = std::pair(moved, loadsWith(moved));
  return best;
}

void shareTaps(ContractOp op) {
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  int64_t pixelAxes = std::ssize(op.getLhsAxes());
  Expr cotangent(builder, op.getLhs());
  std::optional<Windows> windows = windowsOf(op.getRhs(), pixelAxes);
  // A first layer's cotangent never leaves the chip, unless windows are taken of it.
  if (!windows || cotangent.rank() != pixelAxes + 1 || !hasReader(op.getLhs(), takesWindows))
    return;
  Expr image(builder, windows->image);
  Shape taps(shapeOf(op.getRhs()).drop_front(pixelAxes).drop_back());
  size_t moved = tapsToMove(cotangent.shape().back(), image.shape().back(), taps,
                            kCopyBytes / bytesOf(image.element()));
  if (moved == 0)
    return;

  SmallVector<Shift> opposite(ArrayRef(windows->shifts).take_front(moved));
  for (Shift &each : opposite) {
    each.size = image.shape()[each.axis];
    each.dilation = -each.dilation;
    each.offset = -each.offset;
  }
  Expr left = takeWindows(cotangent, opposite, ArrayRef(taps).take_front(moved));
  Expr right = takeWindows(image, ArrayRef(windows->shifts).drop_front(moved),
                           ArrayRef(taps).drop_front(moved));
  // Where each axis of the new result belongs among [outputs, taps..., inputs].
  Shape places = axisRange(0, std::ssize(taps) + 2);
  std::rotate(places.begin(), places.begin() + 1, places.begin() + 1 + int64_t(moved));
  if (moved == taps.size()) {
    std::swap(left, right);
    std::rotate(places.begin(), std::prev(places.end()), places.end());
  }
  Operation *shared = builder.clone(*op);
  shared->setOperands({left.value(), right.value()});
  Value sum = shared->getResult(0);
  sum.setType(typeOf(op).clone(picked(shapeOf(op), places)));
  replaceSum(op, {builder, sum}, permute({builder, sum}, inverted(places)));
}

struct ShareTapsPass : impl::ShareTapsPassBase<ShareTapsPass> {
  void runOnOperation() override {
    if (!Device::of(getOperation()).scratchpad)
      return;
    for (ContractOp op : llvm::make_early_inc_range(getOperation().getOps<ContractOp>()))
      if (isAccumulation(op))
        shareTaps(op);
  }
};

} // namespace
} // namespace nnc
