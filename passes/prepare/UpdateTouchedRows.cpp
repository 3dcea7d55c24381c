// Where a batch looks up few rows of a table, and the others stay as they are, the step need not
// visit those. The last lookup of each row becomes its *owner*:
//
//     owners = zeros_at(indices); owners[indices] = max(owners[indices], number of the lookup)
//     gradient[owners[indices]] += updates                  a row for each lookup
//     table[indices of the owners] = step(table[indices], gradient)
//
// Needs: scatters as autodiff leaves them. Leaves: writes with `rows`.

#include "dialects/Device.h"
#include "dialects/nn/Evaluate.h"
#include "dialects/nn/Expr.h"
#include "passes/analysis/TableRows.h"
#include "passes/graph/Batches.h"
#include "passes/prepare/Passes.h"

#include "llvm/ADT/TypeSwitch.h"

namespace nnc {
#define GEN_PASS_DEF_UPDATETOUCHEDROWSPASS
#include "passes/prepare/Passes.h.inc"

using namespace nn;
namespace {

/// The ops that are computed from a gradient, and what they give in a row that is not looked up.
class Step {
public:
  explicit Step(ScatterOp gradient) : rows(shapeOf(gradient).front()) {
    members.insert(gradient);
    zeros.insert(gradient);
    for (Operation *op = gradient->getNextNode(); op && isConfined; op = op->getNextNode())
      if (llvm::any_of(op->getOperands(), [&](Value value) { return members.contains(value); }))
        add(op);
  }

  int64_t rows;
  DenseSet<Value> members;
  /// The writes, checks and norms in which it ends.
  SmallVector<Operation *> ends;
  /// Whether those need only the rows that are looked up.
  bool isConfined = true;

private:
  bool isZero(Value value) const { return zeros.contains(value) || repeatedConstant(value) == 0; }

  bool givesZero(Operation *op) const {
    using enum MapKind;
    auto areZeros = [&](ValueRange values) {
      return llvm::all_of(values, [&](Value value) { return isZero(value); });
    };
    // A factor that is not finite has the whole step skipped.
    if (isMap(op, {Mul, And}))
      return isZero(op->getOperand(0)) || isZero(op->getOperand(1));
    if (isMap(op, Select))
      return isZero(op->getOperand(2)) && (isZero(op->getOperand(0)) || isZero(op->getOperand(1)));
    return (!isa<MapOp>(op) || isMap(op, {Add, Sub, Neg, Abs, Max, Or, Ne, Gt, Cast})) &&
           areZeros(op->getOperands());
  }

  bool isUnchanged(Value value, StringRef global) const {
    Operation *op = value.getDefiningOp();
    if (auto read = dyn_cast<ReadOp>(op))
      return read.getGlobal() == global;
    auto holds = [&](unsigned operand) { return isUnchanged(op->getOperand(operand), global); };
    if (isMap(op, MapKind::Select))
      return holds(2) && (isZero(op->getOperand(0)) || holds(1));
    return isMap(op, {MapKind::Add, MapKind::Sub}) && isZero(op->getOperand(1)) && holds(0);
  }

  void add(Operation *op) {
    if (staysInRows(op, rows)) {
      members.insert(op->getResult(0));
      if (givesZero(op))
        zeros.insert(op->getResult(0));
      return;
    }
    ends.push_back(op);
    isConfined =
        TypeSwitch<Operation *, bool>(op)
            .Case([&](WriteOp write) { return isUnchanged(write.getValue(), write.getGlobal()); })
            .Case([&](ReduceOp norm) {
              return norm.getKind() == ReduceKind::Sum && shapeOf(norm).empty() &&
                     isZero(norm.getInput());
            })
            .Case([&](AllFiniteOp check) {
              return llvm::all_of(check.getInputs(), [&](Value value) {
                return !members.contains(value) || isZero(value);
              });
            })
            .Default(false);
  }

  DenseSet<Value> zeros;
};

/// The lookups for each row of the batch; 0 if they don't all have one batch, as their first axis.
int64_t lookupsPerSample(ScatterOp op) {
  ArrayRef<int64_t> batch = shapeOf(op.getIndices().front()).take_front(1);
  int64_t count = 0;
  for (Value indices : op.getIndices()) {
    if (!hasBatch(batch) || shapeOf(indices).take_front(1) != batch)
      return 0;
    count += staticSize(shapeOf(indices));
  }
  return count;
}

// Both ways are counted in bytes, or in the bytes that take as long as an atomic access or a
// launch.
bool isWorthConfining(ScatterOp op) {
  constexpr int64_t kPerElement = 32, kPerTouchedElement = 128, kSectorElements = 8, kLaunches = 3;
  Device device = Device::of(op);
  int64_t batch = tunedBatchOf(op->getParentOfType<ModuleOp>());
  int64_t lookups =
      lookupsPerSample(op) * Rows::of(shapeOf(op.getIndices().front()).take_front(1)).at(batch);
  int64_t width = std::max(staticSize(shapeOf(op).drop_front()), kSectorElements);
  int64_t launches = kLaunches * device.launchNanoseconds * device.gigabytesPerSecond;
  return lookups != 0 && double(lookups) * double(width * kPerTouchedElement) + double(launches) <
                             double(staticSize(shapeOf(op)) * kPerElement);
}

/// Rewrites a step for tensors of the shape [batch, lookups, width of a row].
class Confinement {
public:
  Confinement(ScatterOp gradient, const Step &step)
      : builder(gradient.getLoc(), gradient), step(step) {
    int64_t batch = shapeOf(gradient.getIndices().front()).front();
    SmallVector<Expr> indices, updates;
    for (auto [terms, rows] : llvm::zip(gradient.getUpdates(), gradient.getIndices())) {
      indices.push_back(reshape({builder, rows}, {batch, staticSize(shapeOf(rows))}));
      updates.push_back(
          reshape({builder, terms}, {batch, staticSize(shapeOf(rows)), widthOf(gradient)}));
    }
    Expr all = concat(indices, 1);
    lookups = Shape(all.shape());
    Expr numbers = broadcast(iota(builder, batch), lookups, 0) * double(lookups.back()) +
                   iota(builder, lookups.back());
    // Counted from 1, so that an index outside the table finds no owner.
    Value cleared = ZerosAtOp::create(builder, all.type().clone({step.rows}), all.value());
    Expr owners = scatter({builder, cleared}, numbers + 1, all);
    owners.value().getDefiningOp<ScatterOp>().setTakesLargest(true);
    auto ownerOf = [&](Expr rows) { return gather(owners, rows) - 1; };

    owned = select(ownerOf(all) == numbers, all, all.scalar(-1));
    known[gradient] =
        scatter(expand(updates.front().scalar(0), shapeWith(widthOf(gradient))), updates,
                llvm::map_to_vector(indices, ownerOf), 0, std::ssize(lookups));
  }

  void confine(Operation *end) {
    builder.setInsertionPoint(end);
    for (OpOperand &operand : end->getOpOperands())
      if (step.members.contains(operand.get()))
        operand.set(rowsOf(operand.get()).value());
    if (auto write = dyn_cast<WriteOp>(end))
      write.getRowsMutable().assign(owned.value());
    if (auto norm = dyn_cast<ReduceOp>(end))
      norm.setAxes(axisRange(0, typeOf(norm.getInput()).getRank()));
  }

private:
  int64_t widthOf(Value value) const { return staticSize(shapeOf(value)) / step.rows; }
  Shape shapeWith(ArrayRef<int64_t> row) const {
    return llvm::to_vector(llvm::concat<const int64_t>(lookups, row));
  }

  Expr rowsOf(Value value) {
    if (Expr found = known.lookup(value))
      return found;
    Expr rows = reshape(compute(value), shapeWith(widthOf(value)));
    return known[value] = rows;
  }

  Expr compute(Value value) {
    Operation *op = value.getDefiningOp();
    builder.setLoc(op->getLoc());
    if (Value scalar = repeatedScalar(value))
      return expand({builder, scalar}, shapeWith(widthOf(value)));
    if (isa<ReshapeOp>(op))
      return rowsOf(op->getOperand(0));
    if (auto each = dyn_cast<MapOp>(op)) {
      auto inputs =
          llvm::map_to_vector(each.getInputs(), [&](Value x) { return rowsOf(x).value(); });
      Operation *copy = builder.clone(*op);
      copy->setOperands(inputs);
      copy->getResult(0).setType(typeOf(value).clone(shapeWith(widthOf(value))));
      return {builder, copy->getResult(0)};
    }
    if (step.members.contains(value))
      return withinRows(op);
    return gather(reshape({builder, value}, {step.rows, widthOf(value)}), owned);
  }

  Expr withinRows(Operation *op) {
    Value input = op->getOperand(0);
    size_t leading = Rows{step.rows}.axesIn(shapeOf(input)).value();
    Expr rows = reshape(rowsOf(input), shapeWith(shapeOf(input).drop_front(leading)));
    auto moved = [&](int64_t axis) { return axis - int64_t(leading) + std::ssize(lookups); };
    if (auto sum = dyn_cast<ReduceOp>(op))
      return reduce(sum.getKind(), rows, llvm::map_to_vector(sum.getAxes(), moved));
    if (auto view = dyn_cast<SliceOp>(op))
      return slice(rows, moved(int64_t(view.getAxis())), int64_t(view.getStart()),
                   shapeOf(view)[view.getAxis()], int64_t(view.getStep()));
    auto view = cast<BroadcastOp>(op);
    Shape axes = axisRange(0, std::ssize(lookups));
    llvm::append_range(axes, llvm::map_range(view.getAxes().drop_front(leading), moved));
    return broadcast(rows, shapeWith(shapeOf(view).drop_front(leading)), axes);
  }

  ImplicitLocOpBuilder builder;
  const Step &step;
  Shape lookups;
  /// The row that each lookup owns, or -1.
  Expr owned;
  DenseMap<Value, Expr> known;
};

struct UpdateTouchedRowsPass : impl::UpdateTouchedRowsPassBase<UpdateTouchedRowsPass> {
  void runOnOperation() override {
    for (ScatterOp op : llvm::to_vector(getOperation().getOps<ScatterOp>())) {
      if (!typeOf(op).getElementType().isF32() || op.getGroups() != 0 || hasBatch(shapeOf(op)) ||
          repeatedConstant(op.getTable()) != 0 || !isWorthConfining(op))
        continue;
      Step step(op);
      if (!step.isConfined)
        continue;
      Confinement confinement(op, step);
      for (Operation *end : step.ends)
        confinement.confine(end);
      for (Operation &each : llvm::make_early_inc_range(llvm::reverse(*getOperation().getBody())))
        if (isOpTriviallyDead(&each))
          each.erase();
    }
  }
};

} // namespace
} // namespace nnc
