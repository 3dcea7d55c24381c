// One subgroup loads a matrix of positions as each type that the kernels use, and each lane
// compares what it holds with the fragments of `mma.sync`. NVIDIA's drivers have had both orders of
// the middle quarters, so either is accepted, and reported as dialects/thread/Ops.h says.

#include "passes/schedule/LayoutProbe.h"

#include "dialects/thread/Ops.h"
#include "passes/thread/Number.h"
#include "passes/thread/ScalarCode.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace nnc {
namespace {
using thread::MatrixUse;
using thread::Number;

constexpr int64_t kSide = 16, kLanes = 32, kShare = kSide * kSide / kLanes;

class ProbeBuilder {
public:
  explicit ProbeBuilder(thread::KernelOp kernel)
      : b(ImplicitLocOpBuilder::atBlockEnd(kernel.getLoc(), kernel.getBody())),
        lane(b, thread::IdOp::create(b, b.getI32Type())), zero(lane.constant(0)) {}

  void build(ArrayRef<Type> operands, Value result) {
    Type sum = b.getF32Type();
    tables[sum] = fillTable(sum);
    for (Type operand : operands)
      tables[operand] = fillTable(operand);
    thread::BarrierOp::create(b);

    Number found = zero.constant(thread::kLayoutFits), misfits = zero;
    for (MatrixUse use : {MatrixUse::A, MatrixUse::B, MatrixUse::Accumulator}) {
      Number asIs = zero, swapped = zero;
      for (Type element : use == MatrixUse::Accumulator ? ArrayRef(sum) : operands) {
        for (auto [number, held] : llvm::enumerate(heldPositions(element, use))) {
          int64_t low = int64_t(number) & 1, down = int64_t(number) >> 1 & 1,
                  across = int64_t(number) >> 2;
          asIs = asIs | (held ^ position(use, low, down, across));
          swapped = swapped | (held ^ position(use, low, across, down));
        }
      }
      Number differs = inAnyLane(asIs) != 0;
      found = found | select(differs, thread::swappedQuartersBit(use), zero);
      misfits = misfits | select(differs, inAnyLane(swapped), 0);
    }
    found = found | select(inAnyLane(bitsOfNans(operands)) < 0, zero, kUnsignedNans);
    thread::StoreOp::create(b, select(misfits == 0, found, 0).value(), result, zero.value(), 0,
                            (lane == 0).value());
  }

private:
  /// Even bf16 holds the numbers up to 256 exactly.
  Value fillTable(Type element) {
    Value table =
        thread::SharedOp::create(b, b.getType<thread::SharedType>(), kSide * kSide, element);
    for (int64_t first = 0; first < kSide * kSide; first += kLanes)
      thread::StoreOp::create(b,
                              narrowForStore(b, (lane + double(first)).toFloat().value(), element),
                              table, lane.value(), first, nullptr);
    return table;
  }

  SmallVector<Number> heldPositions(Type element, MatrixUse use) {
    auto type = b.getType<thread::CooperativeType>(kSide, kSide, element, use);
    Value matrix =
        thread::LoadMatrixOp::create(b, type, tables.at(element), zero.value(), 0, kSide, false);
    SmallVector<Number> positions;
    auto add = [&](Value held) {
      positions.push_back(Number(b, widenLoaded(b, held)).toInteger());
    };
    for (Value fragment : thread::ToFragmentsOp::create(b, matrix).getFragments()) {
      if (element.isF32())
        add(fragment);
      else
        for (int64_t half : {0, 1})
          add(vector::ExtractOp::create(b, fragment, half));
    }
    assert(positions.size() == kShare);
    return positions;
  }

  /// All bits that are set in the NaNs of products and sums, whichever way those come about.
  Number bitsOfNans(ArrayRef<Type> operands) {
    // A driver cannot know this, and so leaves the arithmetic to the device.
    Number none = Number(b, thread::WorkgroupsOp::create(b, b.getI32Type())) >> 31, bits = none;
    auto filled = [&](Type element, MatrixUse use, Number word) -> Value {
      auto type = b.getType<thread::CooperativeType>(kSide, kSide, element, use);
      Value fragment = word.floatFromBits().value();
      if (!element.isF32())
        fragment = vector::BitCastOp::create(
            b, VectorType::get(2, element),
            vector::FromElementsOp::create(b, VectorType::get(1, b.getI32Type()), word.value()));
      return thread::FromFragmentsOp::create(
          b, type, SmallVector<Value>(thread::fragmentTypesOf(type).size(), fragment));
    };
    Value zeros = filled(b.getF32Type(), MatrixUse::Accumulator, none);
    for (Type element : operands) {
      int64_t infinities = element.isF16() ? 0xfc00fc00 : 0xff80ff80;
      for (Number left : {~none, none | infinities}) {
        Value product = thread::MultiplyMatrixOp::create(
            b, zeros.getType(), filled(element, MatrixUse::A, left),
            filled(element, MatrixUse::B, none), zeros);
        for (Value held : thread::ToFragmentsOp::create(b, product).getFragments())
          bits = bits | Number(b, held).bits();
      }
    }
    Number infinity = (none | 0x7f800000).floatFromBits(),
           opposite = (none | 0xff800000).floatFromBits();
    return bits | (infinity + opposite).bits() | (infinity + (~none).floatFromBits()).bits();
  }

  /// Of element `low` of this lane's pair in a quarter. The pairs of `b` run down, and others
  /// across.
  Number position(MatrixUse use, int64_t low, int64_t down, int64_t across) {
    Number line = lane >> 2, along = (lane & 3) * 2 + double(low);
    Number inQuarter = use == MatrixUse::B ? along * kSide + line : line * kSide + along;
    int64_t corner = (down * kSide + across) * kSide / 2;
    return inQuarter + double(corner);
  }

  Number inAnyLane(Number bits) {
    for (int64_t mask = 1; mask < kLanes; mask *= 2)
      bits = bits | Number(b, thread::ShuffleOp::create(b, b.getI32Type(), bits.value(), mask));
    return bits;
  }

  ImplicitLocOpBuilder b;
  Number lane, zero;
  DenseMap<Type, Value> tables;
};

} // namespace

void buildLayoutProbe(thread::KernelOp kernel, ArrayRef<Type> operands) {
  kernel.setThreads(kLanes);
  ProbeBuilder(kernel).build(operands, kernel.getBody()->getArgument(0));
}

} // namespace nnc
