// A convolution's windows go to shared memory in runs of 16 bytes, if each pixel's channels fill
// whole runs. Otherwise each element takes a load and an index of its own, which costs more than
// multiplying zeros does. So a large image gets channels of zeros, and so do its weights. Under a
// stride of 2, as in a network's stem, two neighbouring pixels can share a run.

#include "dialects/Device.h"
#include "dialects/nn/Expr.h"
#include "passes/analysis/Rows.h"
#include "passes/graph/Batches.h"
#include "passes/prepare/Passes.h"
#include "passes/prepare/ReplaceSum.h"
#include "passes/schedule/Copies.h"

namespace nnc {
#define GEN_PASS_DEF_PADCHANNELSPASS
#include "passes/prepare/Passes.h.inc"

using namespace nn;
namespace {

/// With fewer elements of windows for each multiprocessor, storing the image takes the longer.
constexpr int64_t kLeastElements = 1 << 14;

struct Padded {
  Value windows;
  int64_t channels = 0;
  /// Where pixels go in pairs, so do their taps: the taps of zeros that come before the first.
  std::optional<int64_t> leadingTaps;
};

/// Turns the shift along `axis`, the last of the pixels, into one of pairs, if those are whole in
/// each window.
std::optional<int64_t> pairPixels(MutableArrayRef<Shift> shifts, int64_t axis, Shape &repeated) {
  int64_t tap = std::ssize(repeated) - 2;
  auto *along = llvm::find_if(
      shifts, [&](const Shift &each) { return each.axis == axis && each.tap == tap; });
  if (along == shifts.end() || along->stride != 2 || along->dilation != 1 || along->spacing != 1 ||
      along->fill != 0 || repeated[axis] % 2 != 0)
    return std::nullopt;
  int64_t leading = llvm::mod(along->offset, int64_t{2});
  along->stride = 1;
  along->offset = (along->offset - leading) / 2;
  repeated[axis] /= 2;
  repeated[tap] = ceilDiv(leading + repeated[tap], 2);
  return leading;
}

/// Whether the last two axes of an operand are both summed, or both kept, as in a convolution.
bool keepsTapsWithChannels(OpOperand &use) {
  auto op = dyn_cast<ContractOp>(use.getOwner());
  if (!op)
    return false;
  ArrayRef<int64_t> summed = use.getOperandNumber() == 0 ? op.getLhsAxes() : op.getRhsAxes();
  int64_t last = typeOf(use.get()).getRank() - 1;
  return llvm::is_contained(summed, last) == llvm::is_contained(summed, last - 1);
}

class Padder {
public:
  explicit Padder(EntryOp entry)
      : device(Device::of(entry)), batch(tunedBatchOf(entry->getParentOfType<ModuleOp>())) {}

  void rewrite(ContractOp op);

private:
  /// Empty unless `value` is windows that need padding.
  Padded padded(Value value);

  Device device;
  int64_t batch;
  DenseMap<Value, Padded> known;
};

Padded Padder::padded(Value value) {
  if (known.contains(value))
    return known[value];
  ArrayRef<int64_t> shape = shapeOf(value);
  Type element = typeOf(value).getElementType();
  int64_t last = std::ssize(shape) - 1;
  SmallVector<Shift> shifts;
  Operation *op = value.getDefiningOp();
  auto picked = dyn_cast<PickOp>(op);
  for (; isa<ShiftOp>(op); op = op->getOperand(0).getDefiningOp())
    shifts.push_back(Shift::of(cast<ShiftOp>(op)));
  auto taps = dyn_cast<BroadcastOp>(op);
  auto keepsChannels = [&](const Shift &each) { return each.axis != last && each.tap != last; };
  bool areWindows = picked ? typeOf(picked.getRows()).getRank() == last
                           : !shifts.empty() && taps && llvm::is_contained(taps.getAxes(), last) &&
                                 llvm::all_of(shifts, keepsChannels);
  if (!areWindows || !hasBatch(shape) || !device.subgroupUnitFor(element))
    return {};
  int64_t channels = roundUp(shape.back(), kCopyBytes / bytesOf(element));
  if (channels == shape.back() || channels > 4 * shape.back() ||
      Rows::of(shape).at(batch) < kLeastElements * device.multiprocessors)
    return {};

  Shape repeated(picked ? shape : shapeOf(taps));
  repeated.back() = channels;
  std::optional<int64_t> leadingTaps;
  if (!picked && 2 * shape.back() <= channels &&
      llvm::all_of(value.getUses(), keepsTapsWithChannels))
    leadingTaps = pairPixels(shifts, taps.getAxes().end()[-2], repeated);
  if (leadingTaps)
    channels /= 2;

  ImplicitLocOpBuilder builder(value.getLoc(), value.getDefiningOp());
  Expr image = convert({builder, op->getOperand(0)}, builder.getF32Type());
  image =
      convert(pad(image, image.rank() - 1, 0, channels - shape.back()), element, MapKind::Narrow);
  if (picked)
    return known[value] = {PickOp::create(builder, image.type().clone(repeated), image.value(),
                                          picked.getRows(), nullptr, 0, picked.getSpan(),
                                          picked.getFill()),
                           channels};
  Expr windows =
      broadcast(reshape(image, nn::picked(repeated, taps.getAxes())), repeated, taps.getAxes());
  for (const Shift &each : llvm::reverse(shifts))
    windows = shift(windows, each);
  return known[value] = {windows.value(), channels, leadingTaps};
}

/// Of a tensor that ends in taps and channels, as `windows` do: the same with one pixel for each
/// tap.
Shape unpaired(ArrayRef<int64_t> shape) {
  Shape apart(shape);
  apart.back() /= 2;
  apart.end()[-2] *= 2;
  return apart;
}

void Padder::rewrite(ContractOp op) {
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  Expr left(builder, op.getLhs()), right(builder, op.getRhs());
  if (op.getGroups() != 0 || op.getLhsAxes().empty())
    return;
  bool isGradient = isAccumulation(op);
  if (!isGradient && op.getLhsAxes().back() != left.rank() - 1)
    return;
  Expr &windows = isGradient ? right : left;
  auto [wider, channels, leadingTaps] = padded(windows.value());
  if (!wider)
    return;
  int64_t ownChannels = windows.shape().back(), ownTaps = windows.shape().end()[-2];
  windows = {builder, wider};
  Shape rightAxes(op.getRhsAxes());
  if (!isGradient)
    right = pad(right, rightAxes.back(), 0, channels - ownChannels);
  if (!isGradient && leadingTaps) {
    Shape order = otherAxes(right.rank(), rightAxes), paired = nn::picked(right.shape(), order);
    llvm::append_range(order, rightAxes);
    llvm::append_range(paired, nn::picked(left.shape(), op.getLhsAxes()));
    int64_t trailingTaps = unpaired(paired).end()[-2] - *leadingTaps - ownTaps;
    right =
        reshape(pad(permute(right, order), right.rank() - 2, *leadingTaps, trailingTaps), paired);
    rightAxes = axisRange(right.rank() - std::ssize(rightAxes), std::ssize(rightAxes));
  }
  Expr sum = contract(left, op.getLhsAxes(), right, rightAxes), result = sum;
  if (isGradient && leadingTaps)
    result = slice(reshape(sum, unpaired(sum.shape())), sum.rank() - 2, *leadingTaps, ownTaps);
  replaceSum(op, sum, isGradient ? slice(result, result.rank() - 1, 0, ownChannels) : result);
}

struct PadChannelsPass : impl::PadChannelsPassBase<PadChannelsPass> {
  void runOnOperation() override {
    Padder padder(getOperation());
    for (ContractOp op : llvm::make_early_inc_range(getOperation().getOps<ContractOp>()))
      padder.rewrite(op);
  }
};

} // namespace
} // namespace nnc
