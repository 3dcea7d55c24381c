// A launch that updates or differentiates many layers has a loop over work items for each, and
// those of like layers differ only in offsets. Drivers take long to compile so much code, and it
// outgrows the instruction cache. So consecutive loops that are alike become one, over the items of
// all. Needs: tile code as emitted, whose loops over items are independent.

#include "passes/analysis/IntervalArithmetic.h"
#include "passes/schedule/Latency.h"
#include "passes/schedule/Rewrites.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"

#include <map>

namespace nnc {
namespace {
using nn::MapKind;

bool isScalar(Value value) { return value.getType().isIntOrFloat(); }

Interval rangeOf(Value count) {
  if (APInt known; matchPattern(count, m_ConstantInt(&known)))
    return Interval::exactly(known.getSExtValue());
  auto map = count.getDefiningOp<tile::MapOp>();
  if (!map || !llvm::is_contained({MapKind::Min, MapKind::Max, MapKind::Mul}, map.getKind()))
    return {};
  return intervalOfMap(map.getKind(), {rangeOf(map.getOperand(0)), rangeOf(map.getOperand(1))})
      .wrapped();
}

/// A loop with the ops before it that make its tiles, as a function of scalars and buffers.
class Body {
public:
  explicit Body(scf::ForOp loop) : loop(loop) {
    number(loop.getInductionVar());
    loop.getBody()->walk<WalkOrder::PreOrder>([&](Operation *op) { add(op); });
  }

  /// Whether they differ at most in scalars.
  bool isLike(const Body &other) const {
    auto sameOperand = [&](Value a, Value b) {
      if (numbers.contains(a) || other.numbers.contains(b))
        return numbers.lookup(a) == other.numbers.lookup(b);
      return isScalar(a) ? a.getType() == b.getType() : a == b;
    };
    auto sameOp = [&](Operation *a, Operation *b) {
      return a->getName() == b->getName() && a->getAttrDictionary() == b->getAttrDictionary() &&
             llvm::equal(a->getResultTypes(), b->getResultTypes()) &&
             std::ranges::equal(llvm::to_vector(a->getOperands()),
                                llvm::to_vector(b->getOperands()), sameOperand);
    };
    return std::ranges::equal(ops, other.ops, sameOp);
  }

  bool isParameter(Value value) const { return isScalar(value) && !numbers.contains(value); }

  scf::ForOp loop;
  /// Each after those that it uses.
  SmallVector<Operation *> ops;

private:
  void number(Value value) { numbers.try_emplace(value, numbers.size() + 1); }

  void add(Operation *op) {
    for (Value operand : op->getOperands())
      if (Operation *earlier = operand.getDefiningOp(); earlier && !isScalar(operand) &&
                                                        !numbers.contains(operand) &&
                                                        earlier->getNumRegions() == 0)
        add(earlier);
    ops.push_back(op);
    for (Value result : op->getResults())
      number(result);
    for (Region &region : op->getRegions())
      for (Value argument : region.getArguments())
        number(argument);
  }

  DenseMap<Value, size_t> numbers;
};

// Each loop starts just before the workgroups of the one before it. So with the last one first, and
// its start, every item stays with the workgroup that had it.
void roll(ArrayRef<Body> bodies) {
  const Body &last = bodies.back();
  scf::ForOp loop = last.loop;
  ImplicitLocOpBuilder b(loop.getLoc(), loop);
  auto map = [&](MapKind kind, ValueRange inputs) -> Value {
    Type type = kind == MapKind::Ge ? b.getI1Type() : inputs.back().getType();
    return tile::MapOp::create(b, type, kind, inputs);
  };
  SmallVector<Value> starts{arith::ConstantIntOp::create(b, 0, 32)};
  for (const Body &body : llvm::reverse(bodies))
    starts.push_back(map(MapKind::Add, {starts.back(), scf::ForOp(body.loop).getUpperBound()}));
  loop.setUpperBound(starts.pop_back_val());

  b.setInsertionPointToStart(loop.getBody());
  auto hasStarted = llvm::map_to_vector(
      starts, [&](Value start) { return map(MapKind::Ge, {loop.getInductionVar(), start}); });
  std::map<SmallVector<void *>, Value> selected;
  auto select = [&](ArrayRef<Value> choices) {
    Value &chosen = selected[llvm::map_to_vector(choices, std::mem_fn(&Value::getAsOpaquePointer))];
    if (!chosen) {
      chosen = choices.front();
      for (size_t turn : llvm::seq<size_t>(1, choices.size()))
        if (choices[turn] != choices[turn - 1])
          chosen = map(MapKind::Select, {hasStarted[turn], choices[turn], chosen});
    }
    return chosen;
  };
  auto parameter = [&](size_t position, unsigned operand) {
    return select(llvm::map_to_vector(llvm::reverse(bodies), [&](const Body &body) {
      return body.ops[position]->getOperand(operand);
    }));
  };

  IRMapping inside;
  inside.map(loop.getInductionVar(), map(MapKind::Sub, {loop.getInductionVar(), select(starts)}));
  for (auto [position, op] : llvm::enumerate(last.ops)) {
    SmallVector<Value> operands;
    for (OpOperand &use : op->getOpOperands())
      operands.push_back(last.isParameter(use.get()) ? parameter(position, use.getOperandNumber())
                                                     : inside.lookupOrDefault(use.get()));
    if (loop->isAncestor(op))
      op->setOperands(operands);
    else if (!llvm::equal(operands, op->getOperands()))
      b.clone(*op, inside)->setOperands(operands);
  }
  for (const Body &body : bodies.drop_back())
    scf::ForOp(body.loop).erase();
}

} // namespace

void rollLoops(thread::KernelOp kernel) {
  // Such a kernel takes as long as one item, to which choosing its offsets would add.
  if (sharedBudgetOf(kernel))
    return;
  // The counter must not wrap as it steps past the end.
  constexpr int64_t kMostItems = INT32_MAX / 2;
  SmallVector<Body, 0> alike;
  int64_t items = 0;
  auto finish = [&] {
    if (alike.size() > 1)
      roll(alike);
    alike.clear();
    items = 0;
  };
  for (scf::ForOp loop : llvm::to_vector(kernel.getOps<scf::ForOp>())) {
    if (!loop.getStep().getDefiningOp<thread::WorkgroupsOp>() || loop.getNumResults() != 0)
      continue;
    Body body(loop);
    int64_t own = rangeOf(loop.getUpperBound()).most;
    if (!alike.empty() && (items + own > kMostItems || !alike.front().isLike(body)))
      finish();
    items += own;
    alike.push_back(std::move(body));
  }
  finish();
  eraseDeadOps(*kernel.getBody());
}

} // namespace nnc
