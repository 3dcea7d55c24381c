#include "passes/plan/Cost.h"

#include "dialects/nn/Expr.h"
#include "passes/plan/Plan.h"

namespace nnc::fusion {
namespace {

/// `count` for each of the dynamic rows of `shape`, at the tuned sizes.
Amount forRowsOf(ArrayRef<int64_t> shape, int64_t count) {
  Rows rows = Rows::of(shape);
  count *= nn::tunedSize(rows.size);
  return rows.batched && nn::followsBatch(rows.size) ? Amount{.perRow = count}
                                                     : Amount{.fixed = count};
}

Amount elementsOf(Value value) { return forRowsOf(shapeOf(value), staticSize(shapeOf(value))); }

Amount multiplyAddsOf(Operation *op) {
  Value left = op->getOperand(0), result = op->getResult(0);
  auto layer = dyn_cast<nn::MatmulOp>(op);
  int64_t depth =
      layer ? staticSize(shapeOf(left).drop_front(layer.getRowAxes())) / int64_t(layer.getParts())
            : staticSize(nn::picked(shapeOf(left), cast<nn::ContractOp>(op).getLhsAxes()));
  int64_t count = depth * staticSize(shapeOf(result));
  return forRowsOf(shapeOf(hasBatch(shapeOf(left)) ? left : result), count);
}

class Counter {
public:
  Counter(const Plan &plan, int64_t batch) : plan(plan), batch(batch) {}

  Cost count(ArrayRef<Group *> groups) {
    for (const Group *group : groups) {
      trace(*group);
      for (Operation *matmul : group->matmuls)
        cost.flops += multiplyAddsOf(matmul) * 2;
    }
    for (Value value : loaded)
      cost.bytes += elementsRead(value) * bytesInMemory(value);
    return cost;
  }

private:
  void trace(const Group &group) {
    SmallVector<Value> inputs;
    for (Operation *root : group.roots) {
      computed.insert(root);
      if (!group.updatesFrom(root))
        cost.bytes += bytesWritten(root);
      // The copy of a global is a root with no operand.
      if (isa<nn::ReadOp>(root))
        loaded.insert(root->getResult(0));
      else if (!isWrite(root))
        cost.sources.insert(root->getLoc());
      // A scatter adds to its table where that lies.
      llvm::append_range(inputs, root->getOperands().drop_front(isa<nn::ScatterOp>(root)));
    }
    walkOperands(inputs, [&](Value value) {
      Operation *op = value.getDefiningOp();
      if (group.updatesFrom(op))
        return false;
      bool isStored = isAccumulation(op) || plan.loads(group, value);
      if (isStored || isa<nn::ReadOp, nn::ReadRowsOp>(op))
        loaded.insert(value);
      // A check reads only the largest magnitudes of its sums.
      if (isStored || isa<nn::AllFiniteOp>(op))
        return false;
      computed.insert(op);
      // Constants and scalars are shared by lines that have nothing else in common.
      if (isa<nn::MapOp, nn::GatherOp, nn::ContractOp>(op) && !shapeOf(value).empty())
        cost.sources.insert(op->getLoc());
      return true;
    });
  }

  int64_t bytesInMemory(Value value) const {
    Type element = nn::typeOf(value).getElementType();
    bool isGlobal = isa<nn::ReadOp, nn::ReadRowsOp>(value.getDefiningOp());
    return bytesOf(isGlobal ? element : scratchType(element));
  }

  Amount fewer(Amount a, Amount b) const { return a.at(batch) <= b.at(batch) ? a : b; }

  Amount bytesWritten(Operation *root) const {
    if (isWrite(root)) {
      Value value = root->getOperand(0);
      return elementsOf(value) * bytesOf(nn::typeOf(value).getElementType());
    }
    if (isa<nn::CarryOp>(root))
      return {};
    Value result = root->getResult(0);
    if (auto scatter = dyn_cast<nn::ScatterOp>(root)) {
      Amount updates;
      for (Value terms : scatter.getUpdates())
        updates += elementsOf(terms);
      return fewer(elementsOf(result), updates) * (2 * bytesInMemory(result));
    }
    if (auto zeros = dyn_cast<nn::ZerosAtOp>(root))
      return elementsOf(zeros.getIndices()) * bytesInMemory(result);
    bool leaves = isAccumulation(root) || plan.isStored(result);
    return leaves ? elementsOf(result) * bytesInMemory(result) : Amount();
  }

  Amount elementsRead(Value value) const {
    Amount parts;
    for (OpOperand &use : value.getUses()) {
      Operation *user = use.getOwner();
      if (!computed.contains(user))
        continue;
      bool picks = isa<nn::SliceOp, nn::ReshapeOp, nn::PermuteOp, nn::GatherOp, nn::PickOp>(user) &&
                   use.getOperandNumber() == 0 && !plan.groupOf(user);
      if (!picks)
        return elementsOf(value);
      parts += elementsRead(user->getResult(0));
    }
    return parts.at(1) == 0 ? elementsOf(value) : fewer(elementsOf(value), parts);
  }

  const Plan &plan;
  int64_t batch;
  DenseSet<Operation *> computed;
  DenseSet<Value> loaded;
  Cost cost;
};

} // namespace

void Cost::attachTo(thread::LaunchOp launch) const {
  Builder builder(launch);
  launch.setCostAttr(
      builder.getAttr<thread::CostAttr>(bytes.fixed, bytes.perRow, flops.fixed, flops.perRow));
  if (!sources.empty())
    launch->setLoc(builder.getFusedLoc(sources.getArrayRef()));
}

std::optional<Cost> Cost::of(thread::LaunchOp launch) {
  thread::CostAttr counts = launch.getCostAttr();
  if (!counts)
    return std::nullopt;
  Cost cost{.bytes = {counts.getBytes(), counts.getBytesPerRow()},
            .flops = {counts.getFlops(), counts.getFlopsPerRow()}};
  launch.getLoc()->walk([&](Location place) {
    if (isa<FileLineColLoc>(place))
      cost.sources.insert(place);
    return WalkResult::advance();
  });
  return cost;
}

Cost costOf(const Launch &launch, const Plan &plan, int64_t batch) {
  return Counter(plan, batch).count(launch.groups);
}

} // namespace nnc::fusion
