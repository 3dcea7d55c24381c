// A sine or cosine is the sine of a small angle. The short way to that angle holds up to
// `kLargestAngle`. Larger ones are rare, and their way is long (Payne and Hanek's method). So
// several share one copy of it, in a loop that makes no trip unless one of them needs it.

#include "passes/thread/Passes.h"

#include <numbers>

namespace nnc {
namespace {

using thread::Number;

/// More angles in a group would be live together for longer, and save few branches.
constexpr size_t kMostAngles = 16;

/// The bits of 1 / 2 pi, from 32 places before the point.
constexpr std::array<uint32_t, 8> kTurnsPerRadian{0,          0x28be60db, 0x9391054a, 0x7f09d5f4,
                                                  0x7d4d3770, 0x36d8a566, 0x4f10e410, 0x7f9458ea};

bool isSine(Operation *op) { return isa<math::SinOp, math::CosOp>(op); }
Number isLarge(Number angle) { return abs(angle) > thread::kLargestAngle; }

/// The upper word of a product of unsigned words.
Number multiplyHigh(Number a, Number b) {
  Number aHigh = a >> 16, aLow = a & 0xffff, bHigh = b >> 16, bLow = b & 0xffff;
  Number first = aLow * bHigh;
  first = first + (aLow * bLow >> 16);
  Number second = aHigh * bLow;
  second = second + (first & 0xffff);
  Number high = aHigh * bHigh;
  high = high + (first >> 16);
  return high + (second >> 16);
}

/// The 96 bits after the point of 2^exponent / 2 pi.
std::array<Number, 3> turnsInPowerOfTwo(Number exponent) {
  Number skipped = exponent + 32, word = skipped >> 5, shift = skipped & 31;
  auto wordAt = [&](size_t offset) {
    Number chosen = word.constant(kTurnsPerRadian[offset]);
    for (size_t number = 1; number + 3 < kTurnsPerRadian.size(); ++number)
      chosen = select(word == double(number), kTurnsPerRadian[number + offset], chosen);
    return chosen;
  };
  std::array words{wordAt(0), wordAt(1), wordAt(2), wordAt(3)};
  auto window = [&](size_t first) {
    Number left = words[first] << shift, right = words[first + 1] >> 1;
    return left | (right >> (31 - shift));
  };
  return {window(0), window(1), window(2)};
}

/// The angle within pi / 2 whose sine is the sine of a large one, or where `isCosine` is 1, its
/// cosine.
Number reduceLarge(Number angle, Number isCosine) {
  Number bits = angle.bits(), size = bits & 0x7fffffff, mantissa = (size & 0x7fffff) | 0x800000;
  auto [high, middle, low] = turnsInPowerOfTwo((size >> 23) - 150);
  // A turn is 2^32, so wrapping drops the whole ones. `fraction` holds 24 bits more.
  Number turns = mantissa * high;
  turns = turns + multiplyHigh(mantissa, middle);
  turns = turns + (isCosine << 30);
  Number fraction = mantissa * middle >> 8;
  fraction = fraction + (multiplyHigh(mantissa, low) >> 8);

  Number halfTurn = (turns + 0x1p30) & 0x80000000, whole = (turns - halfTurn).toFloat();
  Number rest = fraction.toFloat();
  rest = multiplyAdd(rest, rest.constant(0x1p-24), whole);
  rest = rest * (2 * std::numbers::pi * 0x1p-32);
  Number sign = halfTurn ^ (bits & ((1 - isCosine) << 31));
  rest = (rest.bits() ^ sign).floatFromBits();
  return select(size < 0x7f800000, rest, NAN);
}

/// Sines and cosines of one block, whose angles are all computed before the first of them.
class Group {
public:
  explicit Group(Operation *first) : members{first} {}

  /// Moves the code of the op's angle up, unless that would cross an effect or a member.
  bool admit(Operation *op) {
    Operation *first = members.front();
    if (members.size() == kMostAngles || op->getResultTypes() != first->getResultTypes())
      return false;
    SetVector<Value> needed(op->operand_begin(), op->operand_end());
    SetVector<Operation *> late;
    for (size_t next = 0; next < needed.size(); ++next) {
      Operation *source = needed[next].getDefiningOp();
      if (!passed.contains(source) && source != first)
        continue;
      if (isSine(source) ||
          !isa<arith::ArithDialect, math::MathDialect, vector::VectorDialect>(source->getDialect()))
        return false;
      late.insert(source);
      needed.insert_range(source->getOperands());
    }
    auto inOrder = late.takeVector();
    llvm::sort(inOrder, [&](Operation *a, Operation *b) { return passed[a] < passed[b]; });
    for (Operation *source : inOrder) {
      source->moveBefore(first);
      passed.erase(source);
    }
    members.push_back(op);
    return true;
  }

  void pass(Operation *op) { passed[op] = distance++; }

  void expand() {
    ImplicitLocOpBuilder builder(members.front()->getLoc(), members.front());
    auto angles = llvm::map_to_vector(members, [](Operation *op) { return op->getOperand(0); });
    Number first(builder, angles.front()), anyLarge = isLarge(first);
    for (Value angle : ArrayRef(angles).drop_front())
      anyLarge = anyLarge | isLarge({builder, angle});
    if (isa<VectorType>(anyLarge.value().getType()))
      anyLarge = {builder, vector::ReductionOp::create(builder, vector::CombiningKind::OR,
                                                       anyLarge.value())};
    ValueRange results = reduceInLoop(builder, angles, anyLarge);

    // If the loop ran, it has reduced all angles, and these zeros make the short way leave them.
    Number inversePi = select(anyLarge, 0, first.constant(std::numbers::inv_pi));
    Number quarterTurn = select(anyLarge, 0, first.constant(0.5));
    for (auto [op, result] : llvm::zip_equal(members, results)) {
      builder.setInsertionPoint(op);
      auto phase = isa<math::CosOp>(op) ? std::optional(quarterTurn) : std::nullopt;
      Number small = reduceAngle({builder, result}, inversePi, phase);
      op->getResult(0).replaceAllUsesWith(smallSin(small).value());
      op->erase();
    }
  }

private:
  // Registers have no index, so each trip takes the first angle and puts it last.
  ValueRange reduceInLoop(ImplicitLocOpBuilder &builder, ValueRange angles, Number isWanted) const {
    int cosines = 0;
    for (auto [position, op] : llvm::enumerate(members))
      cosines |= isa<math::CosOp>(op) << position;
    auto rotate = [&](OpBuilder &inside, Location loc, Value trip, ValueRange carried) {
      ImplicitLocOpBuilder body(loc, inside);
      Number angle(body, carried.front()), isCosine = (cosines >> Number(body, trip)) & 1;
      if (auto lanes = dyn_cast<VectorType>(angle.value().getType()))
        isCosine = {
            body, vector::BroadcastOp::create(body, lanes.clone(trip.getType()), isCosine.value())};
      Number inversePi = angle.constant(std::numbers::inv_pi);
      Number shortWay = reduceAngle(angle, inversePi, isCosine.toFloat() * 0.5);
      Number longWay = reduceLarge(angle, isCosine);
      SmallVector<Value> next(carried.drop_front());
      next.push_back(select(isLarge(angle), longWay, shortWay).value());
      scf::YieldOp::create(body, next);
    };
    Number zero(builder, arith::ConstantOp::create(builder, builder.getI32IntegerAttr(0)));
    Number trips = select(isWanted, double(angles.size()), zero);
    return scf::ForOp::create(builder, zero.value(), trips.value(), zero.constant(1).value(),
                              angles, rotate, /*unsignedCmp=*/true)
        .getResults();
  }

  SmallVector<Operation *> members;
  /// The ops after the first member, with their order.
  DenseMap<Operation *, int64_t> passed;
  int64_t distance = 0;
};

} // namespace

void expandSines(Operation *root, thread::MathUnit unit) {
  root->walk([](math::TanOp op) {
    ImplicitLocOpBuilder builder(op.getLoc(), op);
    Number x(builder, op.getOperand()), sine = x.apply<math::SinOp>();
    op.replaceAllUsesWith((sine / x.apply<math::CosOp>()).value());
    op.erase();
  });
  std::vector<Group> groups;
  root->walk([&](Block *block) {
    size_t earlier = groups.size();
    for (Operation &op : *block) {
      bool isOpen = groups.size() > earlier;
      bool stays = unit == thread::MathUnit::Present && thread::isNative(&op);
      if (isSine(&op) && !stays && !(isOpen && groups.back().admit(&op)))
        groups.emplace_back(&op);
      else if (isOpen)
        groups.back().pass(&op);
    }
  });
  for (Group &group : groups)
    group.expand();
}

} // namespace nnc
