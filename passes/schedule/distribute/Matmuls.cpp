#include "passes/schedule/distribute/Matmuls.h"

#include "passes/thread/Number.h"
#include "passes/thread/ScalarCode.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <numeric>

namespace nnc::distribution {
namespace {

/// A sum of this many terms in f16 has about twice the error that its rounded operands give it.
constexpr int64_t kHalfSumTerms = 16;

} // namespace

std::array<Pair, 4> DotLowering::heldPairs(int64_t down, int64_t at) {
  Value a = op.getA();
  bool narrow = bytesOf(right.type.getElement()) == 2;
  std::array<Pair, 4> pairs;
  Slot slot{down, at / geometry.block.cols, 0};
  for (Pair &pair : pairs) {
    Slot second{slot.down, slot.across, slot.element + 1};
    pair = narrow ? Pair{registers.getPair(a, slot)}
                  : Pair{registers.getPadded(a, slot), registers.getPadded(a, second)};
    slot.element += 2;
  }
  return pairs;
}

Value DotLowering::progressIn(const Matrix &matrix, bool depthAcross, Value counter) {
  if (!counter)
    return nullptr;
  tile::MatrixType type = matrix.type;
  int64_t stride = !depthAcross            ? type.getRowStride()
                   : type.getPanelStride() ? type.getPanelStride() / type.getPanel()
                                           : 1;
  Value &known = progress[{counter, stride}];
  if (!known)
    known = arith::MulIOp::create(registers.builder(), counter, positions.integer(stride));
  return known;
}

std::pair<Value, int64_t> DotLowering::address(const Matrix &matrix, bool depthAcross, Offset outer,
                                               Depth at) {
  Value moved = progressIn(matrix, depthAcross, at.counter);
  Offset deep{nullptr, at.constant};
  Position position = depthAcross ? Position{outer, deep} : Position{deep, outer};
  return registers.addressIn(matrix, positions.inMatrix(matrix.type, position), moved);
}

void DotLowering::forDepth(int64_t step, int64_t unrolled, SmallVector<Value> &sums,
                           function_ref<void(Depth, SmallVector<Value> &)> body) {
  int64_t trip = step * unrolled,
          looped = depth / trip > (registers.device.keepsLoops ? 1 : 2) ? depth / trip * trip : 0;
  if (looped != 0) {
    auto loop = scf::ForOp::create(registers.builder(), positions.integer(0),
                                   positions.integer(looped), positions.integer(trip), sums);
    registers.enter(nullptr, loop.getBody());
    sums.assign(loop.getRegionIterArgs().begin(), loop.getRegionIterArgs().end());
    for (int64_t at = 0; at < trip; at += step)
      body({loop.getInductionVar(), at}, sums);
    scf::YieldOp::create(registers.builder(), sums);
    registers.leave();
    sums = loop.getResults();
  }
  for (int64_t at = looped; at < depth; at += step)
    body({nullptr, at}, sums);
}

void DotLowering::forEachTerm(
    const Matrix &left, Depth first, int64_t steps, function_ref<Value(Value)> convert,
    function_ref<void(ArrayRef<Value>, ArrayRef<SmallVector<Value>>)> term) {
  auto load = [&](const Matrix &matrix, bool depthAcross, Offset outer, Depth at, int64_t length) {
    return loadRun(registers, {matrix.memory, address(matrix, depthAcross, outer, at)},
                   right.type.getElement(), length, convert);
  };
  // Rows of `a` are read along the depth where they lie that way.
  int64_t deepRun = op.getTransposeA() ? 1 : std::gcd(left.type.getRowStride(), longestRun());
  int64_t wideRun = std::min(geometry.elements, right.type.getRowStride());
  SmallVector<SmallVector<Value>> rows(geometry.repeats.rows), cols(geometry.repeats.cols);
  for (int64_t next = 0; next < steps && first.constant + next < depth; ++next) {
    Depth at{first.counter, first.constant + next};
    for (int64_t down = 0; down < std::ssize(rows) && next % deepRun == 0;
         down += geometry.height) {
      rows[down] = load(left, !op.getTransposeA(), rowOf(down), at, deepRun * geometry.height);
      for (int64_t below : llvm::seq<int64_t>(1, geometry.height))
        rows[down + below] = {rows[down][below]};
    }
    for (auto [across, col] : llvm::enumerate(cols))
      col = load(right, false, colOf(int64_t(across)), at, wideRun);
    term(llvm::map_to_vector(rows, [&](ArrayRef<Value> row) { return row[next % deepRun]; }), cols);
  }
}

void DotLowering::withThreads() {
  Matrix left = registers.matrixOf(op.getA());
  SmallVector<Slot> slots = geometry.slots();
  auto sums = llvm::map_to_vector(slots, [&](Slot slot) { return initial(slot); });

  // Each trip waits for its loads, but a long one has code and addresses that outgrow the caches.
  constexpr int64_t kShortTrip = 128, kLongTrip = 512, kLongDepth = 128, kMostSteps = 8;
  int64_t step = op.getTransposeA() ? 4 : longestRun(), unrolled = 1;
  // With fewer registers, a driver that starts all loads of a long trip at once spills them.
  constexpr int64_t kFewRegisters = 128;
  if (registers.device.keepsLoops && registers.device.registers > kFewRegisters)
    unrolled = std::clamp<int64_t>(
        (depth < kLongDepth ? kShortTrip : kLongTrip) / (step * std::ssize(slots)), 1, kMostSteps);
  auto widen = [&](Value loaded) { return widenLoaded(registers.builder(), loaded); };
  forDepth(step, unrolled, sums, [&](Depth first, SmallVector<Value> &sums) {
    forEachTerm(left, first, step, widen, [&](auto rows, auto cols) {
      for (auto [slot, sum] : llvm::zip(slots, sums))
        sum = math::FmaOp::create(registers.builder(), rows[slot.down],
                                  cols[slot.across][slot.element], sum);
    });
  });
  for (auto [slot, sum] : llvm::zip(slots, sums))
    registers.set(op, slot, sum);
}

// Neighbours in a row of the result share an instruction. An element with no neighbour is paired
// with itself, so that it rounds as it does in any other layout.
void DotLowering::withPackedHalves() {
  Matrix left = registers.matrixOf(op.getA());
  SmallVector<Slot> slots = geometry.slots(), leaders = runsOf(geometry, 2);
  auto sums = llvm::map_to_vector(slots, [&](Slot slot) { return initial(slot); });
  auto pairType = VectorType::get(2, right.type.getElement());
  Value zeros = arith::ConstantOp::create(registers.builder(), Builder(op).getZeroAttr(pairType));

  forDepth(kHalfSumTerms, 1, sums, [&](Depth first, SmallVector<Value> &sums) {
    SmallVector<Value> pairs(leaders.size(), zeros);
    DenseMap<std::pair<Value, Value>, Value> operands;
    auto pairOf = [&](Value low, Value high) {
      Value &known = operands[{low, high}];
      if (!known)
        known =
            vector::FromElementsOp::create(registers.builder(), pairType, ValueRange{low, high});
      return known;
    };
    forEachTerm(left, first, kHalfSumTerms, std::identity(), [&](auto rows, auto cols) {
      for (auto [slot, pair] : llvm::zip(leaders, pairs)) {
        ArrayRef<Value> run = ArrayRef(cols[slot.across]).drop_front(slot.element).take_front(2);
        Value row = pairOf(rows[slot.down], rows[slot.down]);
        pair = math::FmaOp::create(registers.builder(), row, pairOf(run.front(), run.back()), pair);
      }
    });
    ImplicitLocOpBuilder &b = registers.builder();
    int64_t leader = -1;
    for (auto [slot, sum] : llvm::zip(slots, sums)) {
      leader += slot.element % 2 == 0;
      Value half = vector::ExtractOp::create(b, pairs[leader], slot.element % 2);
      sum = arith::AddFOp::create(b, sum, widenLoaded(b, half));
    }
  });
  // A part may overflow where the whole would not. As a NaN, that also gets past a relu.
  using Limits = std::numeric_limits<float>;
  for (auto [slot, sum] : llvm::zip(slots, sums)) {
    thread::Number total(registers.builder(), sum);
    registers.set(op, slot, select(abs(total) > Limits::max(), Limits::quiet_NaN(), total).value());
  }
}

// A tf32 instruction has half the depth of one for f16. The order of the sum is free, so both
// operands can still be loaded as pairs of neighbours: the second of a pair stands in for the
// element that is four deeper.
void DotLowering::withFragments() {
  bool narrow = bytesOf(right.type.getElement()) == 2;
  auto leftPairs = [&](int64_t down, int64_t at) {
    if (isa<tile::MatrixType>(op.getA().getType()))
      return loadFragments(registers, registers.matrixOf(op.getA()),
                           {rowOf(down), {nullptr, at}, !op.getTransposeA()});
    return heldPairs(down, at);
  };
  auto multiply = [&](ValueRange a, ValueRange b, Slot first, bool starts) {
    SmallVector<Value> sums;
    for (Slot slot = first; slot.element < first.element + 4; ++slot.element)
      sums.push_back(starts ? initial(slot) : registers.get(op, slot));
    auto mma = thread::MmaOp::create(registers.builder(), ValueRange(sums).getTypes(), a, b, sums);
    for (Value sum : mma.getResults()) {
      registers.set(op, first, sum);
      ++first.element;
    }
  };

  for (int64_t at = 0; at < depth; at += geometry.block.cols) {
    auto rows = llvm::map_to_vector(llvm::seq(geometry.repeats.rows),
                                    [&](int64_t down) { return leftPairs(down, at); });
    for (int64_t across : llvm::seq(geometry.repeats.cols)) {
      auto b = loadRight([&] {
        return loadFragments(registers, right,
                             {colOf(across), {nullptr, at}, op.getTransposeB(), true});
      });
      for (auto [down, a] : llvm::enumerate(rows)) {
        for (size_t half : {0, 1}) {
          Slot slot{int64_t(down), across, 4 * int64_t(half)};
          if (!geometry.isLive(slot))
            continue;
          if (narrow) {
            multiply({a[0][0], a[1][0], a[2][0], a[3][0]}, {b[2 * half][0], b[2 * half + 1][0]},
                     slot, at == 0);
            continue;
          }
          multiply({a[0][0], a[1][0], a[0][1], a[1][1]}, b[2 * half], slot, at == 0);
          if (at + 8 < depth)
            multiply({a[2][0], a[3][0], a[2][1], a[3][1]}, b[2 * half + 1], slot, false);
        }
      }
    }
  }
}

void lowerDot(Registers &registers, tile::DotOp op) {
  if (registers.layouts.usesWarpgroups(op))
    return lowerWarpgroupMma(registers, op);
  DotLowering lowering(registers, op);
  if (op.getHalfSums())
    lowering.withPackedHalves();
  else if (op.getType().getLayout().getKind() == tile::LayoutKind::Threads)
    lowering.withThreads();
  else if (registers.device.hasCooperativeMatrices())
    lowering.withCooperativeMatrices();
  else if (op.getSplit())
    lowering.withSplitFragments();
  else
    lowering.withFragments();
}

} // namespace nnc::distribution
