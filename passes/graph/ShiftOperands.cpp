// The gradient of a convolution's input comes out as a matmul for each tap, and then a shifted sum
// of those, which would store a tensor as many times larger as there are taps. Shifting the operand
// instead makes it one matmul: a convolution again.

#include "dialects/nn/Expr.h"
#include "passes/graph/Passes.h"

namespace nnc {
#define GEN_PASS_DEF_SHIFTOPERANDSPASS
#include "passes/graph/Passes.h.inc"

using namespace nn;
namespace {

/// A sum over shifts of a matmul. All axes are those of the matmul's result.
struct ShiftedSum {
  ContractOp matmul;
  Shape summed, kept;
  /// From the innermost.
  SmallVector<Shift> shifts;
};

std::optional<ShiftedSum> match(ReduceOp op) {
  ShiftedSum sum{.summed = Shape(op.getAxes()),
                 .kept = otherAxes(typeOf(op.getInput()).getRank(), op.getAxes())};
  Operation *at = op.getInput().getDefiningOp();
  for (; isa<ShiftOp, PermuteOp>(at); at = at->getOperand(0).getDefiningOp()) {
    if (auto shift = dyn_cast<ShiftOp>(at)) {
      sum.shifts.insert(sum.shifts.begin(), Shift::of(shift));
      continue;
    }
    ArrayRef<int64_t> source = cast<PermuteOp>(at).getAxes();
    sum.summed = picked(source, sum.summed);
    sum.kept = picked(source, sum.kept);
    for (Shift &shift : sum.shifts)
      std::tie(shift.axis, shift.tap) = std::pair(source[shift.axis], source[shift.tap]);
  }
  sum.matmul = dyn_cast<ContractOp>(at);
  bool sumsTaps = llvm::all_of(sum.shifts, [&](const Shift &shift) {
    return shift.fill == 0 && llvm::is_contained(sum.summed, shift.tap);
  });
  if (op.getKind() != ReduceKind::Sum || !sum.matmul || sum.matmul.getGroups() != 0 ||
      sum.shifts.empty() || !sumsTaps)
    return std::nullopt;
  return sum;
}

/// An operand of a matmul.
struct Side {
  Expr value;
  ArrayRef<int64_t> summed;
  /// The axis of the result that its first free axis is.
  int64_t first;

  Shape free() const { return otherAxes(value.rank(), summed); }
  bool gives(int64_t axis) const { return axis >= first && axis < first + std::ssize(free()); }
};

Expr shiftOperand(ShiftedSum sum, ImplicitLocOpBuilder &builder) {
  Side image{{builder, sum.matmul.getLhs()}, sum.matmul.getLhsAxes(), 0};
  Side weight{{builder, sum.matmul.getRhs()}, sum.matmul.getRhsAxes(), std::ssize(image.free())};
  if (weight.gives(sum.shifts.front().axis))
    std::swap(image, weight);
  if (!llvm::all_of(sum.shifts, [&](const Shift &shift) { return image.gives(shift.axis); }) ||
      !llvm::all_of(sum.summed, [&](int64_t axis) { return weight.gives(axis); }))
    return {};

  // The windows are [the image's free axes, the taps, the image's summed axes].
  Shape order = image.free(), weightAxes;
  int64_t rowAxes = std::ssize(order);
  llvm::append_range(order, image.summed);
  for (int64_t axis : sum.summed)
    weightAxes.push_back(weight.free()[axis - weight.first]);
  Shape shape = picked(image.value.shape(), order), taps = picked(weight.value.shape(), weightAxes);
  shape.insert(shape.begin() + rowAxes, taps.begin(), taps.end());
  Shape tapAxes = otherAxes(rowAxes + std::ssize(taps), {}, rowAxes);
  Expr windows =
      broadcast(permute(image.value, order), shape, otherAxes(std::ssize(shape), tapAxes));
  for (Shift settings : sum.shifts) {
    settings.axis -= image.first;
    settings.tap = rowAxes + (llvm::find(sum.summed, settings.tap) - sum.summed.begin());
    windows = shift(windows, settings);
  }
  llvm::append_range(weightAxes, weight.summed);
  Expr result = contract(windows, otherAxes(windows.rank(), {}, rowAxes), weight.value, weightAxes);

  auto placeOf = [&](int64_t axis) {
    auto before = [&](int64_t other) { return weight.gives(other) && other < axis; };
    return image.gives(axis) ? axis - image.first : rowAxes + llvm::count_if(sum.kept, before);
  };
  return permute(result, llvm::map_to_vector(sum.kept, placeOf));
}

struct ShiftOperandsPass : impl::ShiftOperandsPassBase<ShiftOperandsPass> {
  void runOnOperation() override {
    getOperation().walk([](ReduceOp op) {
      ImplicitLocOpBuilder builder(op.getLoc(), op);
      std::optional<ShiftedSum> sum = match(op);
      if (Expr replacement = sum ? shiftOperand(*sum, builder) : Expr()) {
        op.replaceAllUsesWith(replacement.value());
        op.erase();
      }
    });
  }
};

} // namespace
} // namespace nnc
