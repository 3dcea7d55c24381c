// f32 on a unit for tf32, which reads only the high 11 bits of an operand. What it ignores is the
// operand's low part, and the matmul is high x high + (low x high + high x low). The unit truncates
// its sums, so each of these starts from zero, and is then added with rounding.

#include "passes/schedule/distribute/Matmuls.h"
#include "passes/thread/Number.h"

namespace nnc::distribution {
namespace {
using thread::Number;

/// The elements of an accumulator of `mma.sync`, or of half the depth of a left operand.
constexpr int64_t kHalf = 4;

/// A block's eight elements, in the order of its pairs.
struct Operand {
  SmallVector<Value, 8> whole, low;
};

Operand split(ImplicitLocOpBuilder &b, const std::array<Pair, 4> &pairs) {
  constexpr int64_t kHighBits = 0xffffe000;
  Operand parts;
  for (const Pair &pair : pairs) {
    for (Value element : pair) {
      Number x(b, element);
      parts.whole.push_back(element);
      parts.low.push_back((x - (x.bits() & kHighBits).floatFromBits()).value());
    }
  }
  return parts;
}

/// Adds the product of the block `a` and one half of the block `c` to `sums`.
void multiply(ImplicitLocOpBuilder &b, ArrayRef<Value> a, ArrayRef<Value> c,
              MutableArrayRef<Value> sums) {
  for (int64_t deep : {0, 1}) {
    ArrayRef<Value> own = a.slice(kHalf * deep, kHalf);
    auto mma = thread::MmaOp::create(b, ValueRange(sums).getTypes(),
                                     ValueRange{own[0], own[2], own[1], own[3]},
                                     c.slice(2 * deep, 2), sums);
    llvm::copy(mma.getResults(), sums.begin());
  }
}

} // namespace

void DotLowering::withSplitFragments() {
  SmallVector<Slot> halves = runsOf(geometry, kHalf);
  std::optional<Matrix> left;
  if (isa<tile::MatrixType>(op.getA().getType()))
    left = registers.matrixOf(op.getA());
  // For each half of a block, the sums of the high parts and then those of the others.
  SmallVector<Value> sums(2 * kHalf * halves.size(), registers.zero(op.getType().getElement()));

  forDepth(geometry.block.cols, left ? 1 : depth, sums, [&](Depth at, SmallVector<Value> &sums) {
    ImplicitLocOpBuilder &b = registers.builder();
    auto load = [&](Matrix matrix, Offset outer, bool depthAcross, bool isRight) {
      matrix.start = registers.add(matrix.start, progressIn(matrix, depthAcross, at.counter));
      return loadFragments(registers, matrix,
                           {outer, {nullptr, at.constant}, depthAcross, isRight});
    };
    auto rows = llvm::map_to_vector(llvm::seq(geometry.repeats.rows), [&](int64_t down) {
      return split(b, left ? load(*left, rowOf(down), !op.getTransposeA(), false)
                           : heldPairs(down, at.constant));
    });
    for (int64_t across : llvm::seq(geometry.repeats.cols)) {
      Operand cols = split(b, load(right, colOf(across), op.getTransposeB(), true));
      for (auto [number, slot] : llvm::enumerate(halves)) {
        if (slot.across != across)
          continue;
        const Operand &row = rows[slot.down];
        auto own = MutableArrayRef(sums).slice(2 * kHalf * number, 2 * kHalf);
        auto add = [&, slot](ArrayRef<Value> a, ArrayRef<Value> c, MutableArrayRef<Value> to) {
          multiply(b, a, c.drop_front(slot.element), to);
        };
        add(row.whole, cols.whole, own.take_front(kHalf));
        for (bool isLeftLow : {!op.getMirrored(), op.getMirrored()})
          add(isLeftLow ? row.low : row.whole, isLeftLow ? cols.whole : cols.low,
              own.take_back(kHalf));
      }
    }
  });

  // The low part of an infinity is NaN, which must not hide the infinity in the result.
  for (auto [number, first] : llvm::enumerate(halves)) {
    for (int64_t next : llvm::seq(kHalf)) {
      Slot slot{first.down, first.across, first.element + next};
      Value before = op.getSum() ? initial(slot) : nullptr;
      Number high(registers.builder(), sums[2 * kHalf * number + next]);
      Number rest(registers.builder(), sums[2 * kHalf * number + kHalf + next]);
      Number total = select(abs(high) < std::numeric_limits<double>::infinity(), high + rest, high);
      registers.set(op, slot,
                    (before ? total + Number(registers.builder(), before) : total).value());
    }
  }
}

} // namespace nnc::distribution
