// Matmuls on cooperative matrices. Where their layout is opaque, the driver loads both operands.
// Where it is probed, threads can also make an operand of their own registers.

#include "passes/schedule/distribute/Matmuls.h"
#include "passes/thread/Number.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace nnc::distribution {
namespace {
using thread::MatrixUse;
using thread::Number;

constexpr int64_t kHighHalf = 0xffff0000;

/// Two floats whose bf16 halves add up to `x` within 2^-14 of it. An infinity is all in the low
/// part, beside a high part of 1 with its sign: the other operand's low part may be 0, and must not
/// meet it.
std::array<Number, 2> splitForBfloat(Number x) {
  constexpr int64_t kInfinityToOne = 0xbf800000;
  Number bits = x.bits();
  Number mask = select(abs(x) < std::numeric_limits<double>::infinity(), kHighHalf,
                       bits.constant(kInfinityToOne));
  Number high = (bits & mask).floatFromBits();
  return {high, x - high};
}

Value truncatedPair(ImplicitLocOpBuilder &b, Number first, Number second) {
  Number word = (first.bits() >> 16) | (second.bits() & kHighHalf);
  Value words = vector::FromElementsOp::create(b, VectorType::get(1, b.getI32Type()), word.value());
  return vector::BitCastOp::create(b, VectorType::get(2, b.getBF16Type()), words);
}

SmallVector<Pair> loadInLaneOrder(Registers &registers, const Matrix &matrix,
                                  std::pair<Value, int64_t> block) {
  constexpr int64_t kShare = 8;
  Positions &positions = registers.positions;
  ImplicitLocOpBuilder &b = registers.builder();
  Type element = matrix.type.getElement();
  Value index = registers.add(block.first, positions.times(positions.lane(), kShare).variable);
  SmallVector<Pair> pairs;
  if (element.isF32()) {
    for (int64_t first : {int64_t{0}, kShare / 2}) {
      SmallVector<Value> run =
          loadRun(registers, {matrix.memory, {index, block.second + first}}, element, kShare / 2);
      pairs.append({{run[0], run[1]}, {run[2], run[3]}});
    }
    return pairs;
  }
  Value share = thread::LoadOp::create(b, VectorType::get(kShare, element), matrix.memory, index,
                                       block.second, nullptr);
  for (int64_t first = 0; first < kShare; first += 2)
    pairs.push_back({vector::ExtractStridedSliceOp::create(b, share, first, 2, 1)});
  return pairs;
}

} // namespace

DotLowering::Parts DotLowering::partsOf(MatrixUse use, ArrayRef<Pair> quarters) {
  ImplicitLocOpBuilder &b = registers.builder();
  SmallVector<Value> highs, lows;
  for (const Pair &pair : quarters) {
    if (pair.size() == 1) {
      highs.push_back(pair.front());
      continue;
    }
    auto first = splitForBfloat({b, pair[0]}), second = splitForBfloat({b, pair[1]});
    highs.push_back(truncatedPair(b, first[0], second[0]));
    lows.push_back(truncatedPair(b, first[1], second[1]));
  }
  auto type = registers.blockType(getElementTypeOrSelf(highs.front()), use);
  Parts parts{thread::FromFragmentsOp::create(b, type, highs)};
  if (!lows.empty())
    parts.push_back(thread::FromFragmentsOp::create(b, type, lows));
  return parts;
}

DotLowering::Parts DotLowering::loadParts(const Matrix &matrix, MatrixUse use, Offset outer,
                                          Depth at) {
  bool isLeft = use == MatrixUse::A;
  bool transposed = isLeft ? op.getTransposeA() : op.getTransposeB();
  bool depthAcross = isLeft != transposed;
  Type element = matrix.type.getElement();
  if (matrix.type.getLaneOrder())
    return partsOf(use,
                   loadInLaneOrder(registers, matrix, address(matrix, depthAcross, outer, at)));
  if (element.isF32() && geometry.kind == tile::LayoutKind::Fragments) {
    Matrix moved = matrix;
    moved.start = registers.add(matrix.start, progressIn(matrix, depthAcross, at.counter));
    return partsOf(use, loadFragments(registers, moved,
                                      {outer, {nullptr, at.constant}, depthAcross, !isLeft}));
  }
  auto [index, offset] = address(matrix, depthAcross, outer, at);
  return {thread::LoadMatrixOp::create(registers.builder(), registers.blockType(element, use),
                                       matrix.memory, index, offset, matrix.type.getRowStride(),
                                       transposed)};
}

void DotLowering::withCooperativeMatrices() {
  std::optional<Matrix> left;
  if (isa<tile::MatrixType>(op.getA().getType()))
    left = registers.matrixOf(op.getA());
  SmallVector<Slot> slots = runsOf(geometry, geometry.elements);
  Value zero;
  if (!op.getSum())
    zero =
        registers.accumulatorOf(geometry.kind, SmallVector<Value>(geometry.elements, initial({})));
  auto sums = llvm::map_to_vector(
      slots, [&](Slot slot) { return zero ? zero : registers.getBlock(op.getSum(), slot); });

  auto multiply = [&](Value a, Value b, Value sum) -> Value {
    return thread::MultiplyMatrixOp::create(registers.builder(), sum.getType(), a, b, sum);
  };
  // A loop cannot choose among registers. A driver emulates small matrices in software, so
  // unrolling would make much code, as it would of split operands.
  int64_t block = geometry.block.cols;
  int64_t unrolled = 4;
  if (!left || holdsMatrix())
    unrolled = depth;
  else if (block < 16)
    unrolled = 1;
  else if (right.type.getElement().isF32())
    unrolled = op.getTransposeA() ? 1 : 2;
  forDepth(block, unrolled, sums, [&](Depth at, SmallVector<Value> &sums) {
    SmallVector<Parts> rows, cols;
    for (int64_t down : llvm::seq(geometry.repeats.rows))
      rows.push_back(left ? loadParts(*left, MatrixUse::A, rowOf(down), at)
                          : partsOf(MatrixUse::A, heldPairs(down, at.constant)));
    for (int64_t across : llvm::seq(geometry.repeats.cols))
      cols.push_back(loadRight([&] { return loadParts(right, MatrixUse::B, colOf(across), at); }));
    for (auto [slot, sum] : llvm::zip(slots, sums)) {
      const Parts &a = rows[slot.down], &b = cols[slot.across];
      // The product of the two low parts is below the error of each.
      if (a.size() == 2)
        sum = op.getMirrored() ? multiply(a[1], b[0], multiply(a[0], b[1], sum))
                               : multiply(a[0], b[1], multiply(a[1], b[0], sum));
      sum = multiply(a[0], b[0], sum);
    }
  });
  for (auto [slot, sum] : llvm::zip(slots, sums))
    registers.setBlock(op, slot, sum);
}

} // namespace nnc::distribution
