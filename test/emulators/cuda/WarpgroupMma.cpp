#include "test/emulators/cuda/WarpgroupMma.h"

#include "passes/thread/Number.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace nnc::emulated {
namespace {
using thread::Number;

constexpr int64_t kBlock = 16, kPanel = 8;

class Expansion {
public:
  Expansion(thread::WarpgroupMmaOp op, Operation *place)
      : op(op), b(op.getLoc(), place), id(thread::IdOp::create(b, b.getI32Type())) {}

  SmallVector<Value> multiply() {
    SmallVector<Value> sums(op.getC());
    sums.resize(op.getNumResults(), arith::ConstantOp::create(b, b.getF32FloatAttr(0)));
    Operand left = operand(op.getAIndex(), op.getALayout(), int64_t(op.getAPanel()),
                           !op.getTransposeA(), true);
    Operand right = operand(op.getBIndex(), op.getBLayout(), int64_t(op.getBPanel()),
                            op.getTransposeB(), false);
    for (int64_t depth = 0; depth < int64_t(op.getDepth()); depth += kBlock) {
      ValueRange rows = op.getA().empty() ? load(left, 0, depth) : op.getA().slice(depth / 4, 4);
      ValueRange columns;
      for (int64_t first = 0; first < std::ssize(sums); first += 4) {
        if (first % 8 == 0)
          columns = load(right, 2 * first, depth);
        ValueRange sum = ArrayRef(sums).slice(first, 4);
        auto mma =
            thread::MmaOp::create(b, sum.getTypes(), rows, columns.slice(first % 8 / 2, 2), sum);
        llvm::copy(mma.getD(), sums.begin() + first);
      }
    }
    return sums;
  }

private:
  struct Operand {
    /// Where the matrix starts, and what this lane names in the first block.
    Value start, outer, depth;
    int64_t panel, panelStride;
    bool depthAcross;
  };

  Value integer(int64_t value) { return arith::ConstantIntOp::create(b, value, 32); }

  /// `sum` plus `factor` times `count` bits of the thread's number, from bit `first` on.
  Value addBits(Value sum, int first, int count, int64_t factor) {
    Value shifted = arith::ShRUIOp::create(b, id, integer(first));
    Value bits = arith::AndIOp::create(b, shifted, integer((1 << count) - 1));
    return arith::AddIOp::create(b, sum, arith::MulIOp::create(b, bits, integer(factor)));
  }

  // The left operand's quarters go along its rows first, and the right one's along the depth.
  Operand operand(Value index, ArrayRef<int64_t> place, int64_t panel, bool depthAcross,
                  bool isLeft) {
    Value outer = addBits(integer(0), isLeft ? 3 : 4, 1, kPanel),
          depth = addBits(integer(0), isLeft ? 4 : 3, 1, kPanel);
    Value &row = depthAcross ? outer : depth;
    row = addBits(row, 0, 3, 1);
    if (isLeft)
      outer = addBits(outer, 5, 2, kBlock);
    return {(Number(b, index) + double(place.front())).value(),
            outer,
            depth,
            panel,
            place.back(),
            depthAcross};
  }

  ValueRange load(const Operand &from, int64_t outer, int64_t depth) {
    Number row = Number(b, from.outer) + double(outer),
           column = Number(b, from.depth) + double(depth);
    if (!from.depthAcross)
      std::swap(row, column);
    auto panel = double(from.panel);
    Number index = Number(b, from.start) +
                   (column >> llvm::Log2_64(from.panel)) * double(from.panelStride) + row * panel +
                   (column & (panel - 1));
    Value swizzled =
        arith::XOrIOp::create(b, index.value(), ((index >> 3) & (panel - kPanel)).value());
    SmallVector<Type> pairs(4, VectorType::get(2, op.getElement()));
    return thread::LoadFragmentsOp::create(b, pairs, op.getMemory(), swizzled, 0, !from.depthAcross)
        .getFragments();
  }

  thread::WarpgroupMmaOp op;
  ImplicitLocOpBuilder b;
  Value id;
};

} // namespace

void expandWarpgroupMmas(thread::KernelOp kernel) {
  kernel.walk([](thread::AwaitMmaOp await) {
    for (OpOperand &started : await->getOpOperands()) {
      if (auto mma = started.get().getDefiningOp<thread::WarpgroupMmaOp>()) {
        mma.replaceAllUsesWith(Expansion(mma, await).multiply());
        mma.erase();
      }
    }
    await.replaceAllUsesWith(await.getStarted());
    await.erase();
  });
  kernel.walk([](thread::WarpgroupMmaOp outlasting) {
    outlasting.replaceAllUsesWith(
        Expansion(outlasting, outlasting->getBlock()->getTerminator()).multiply());
    outlasting.erase();
  });
}

} // namespace nnc::emulated
