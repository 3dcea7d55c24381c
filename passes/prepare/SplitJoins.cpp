// A join moves the columns of its parts, so in a fused group they would pass through shared memory.
// Where a layer reads a join with an earlier layer's result, as behind a skip connection, each part
// gets its own share of the matrix instead:
//
//     [a b] W = a W1 + b W2        d^T [a b] = [d^T a  d^T b]        (d W^T)[:k] = d W1^T
//
// So does a convolution of a join along run-time sizes. Its parts lie in different buffers, and one
// copy to shared memory reads from one.

#include "dialects/Device.h"
#include "dialects/nn/Expr.h"
#include "passes/analysis/Operands.h"
#include "passes/graph/Batches.h"
#include "passes/plan/GroupLimits.h"
#include "passes/prepare/Passes.h"

#include <numeric>

namespace nnc {
#define GEN_PASS_DEF_SPLITJOINSPASS
#include "passes/prepare/Passes.h.inc"

using namespace nn;
namespace {

int64_t lastAxisOf(Value value) { return typeOf(value).getRank() - 1; }

/// Whether `op` multiplies the last axis of its rows by a matrix.
bool isLayer(Operation *op) {
  auto layer = dyn_cast<ContractOp>(op);
  return layer && layer.getGroups() == 0 &&
         layer.getLhsAxes() == ArrayRef(lastAxisOf(layer.getLhs())) &&
         hasBatch(shapeOf(layer.getLhs())) && !hasBatch(shapeOf(layer.getRhs())) &&
         typeOf(layer.getRhs()).getRank() == 2;
}

bool isLayersGradient(Operation *op) {
  return isa<ContractOp>(op) && isAccumulation(op) && typeOf(op->getResult(0)).getRank() == 2 &&
         op->getOperand(0) != op->getOperand(1) &&
         lastAxisOf(op->getOperand(0)) == lastAxisOf(op->getOperand(1));
}

bool joinsWindows(ConcatOp join) {
  auto readsWindows = [&](Operation *user) {
    auto reader = dyn_cast<ContractOp>(user);
    if (!reader || reader.getGroups() != 0 || reader.getLhsAxes().empty())
      return false;
    return isAccumulation(reader) ? reader.getLhs() != join
                                  : reader.getLhsAxes().back() == lastAxisOf(join) &&
                                        !hasBatch(shapeOf(reader.getRhs()));
  };
  return lastAxisOf(join) > 1 && hasRunTimeSize(shapeOf(join)) &&
         llvm::all_of(join.getInputs(), [](Value part) { return part.getDefiningOp<PickOp>(); }) &&
         llvm::all_of(join->getUsers(), readsWindows);
}

bool followsLayer(Value value) {
  bool found = false;
  walkOperands(value, [&](Value part) {
    found |= isLayer(part.getDefiningOp());
    return isa<MapOp>(part.getDefiningOp());
  });
  return found;
}

class Splitter {
public:
  explicit Splitter(EntryOp entry)
      : device(Device::of(entry)), batch(tunedBatchOf(entry->getParentOfType<ModuleOp>())) {}

  void splitReaders(ConcatOp join);
  void splitForSlices(ContractOp layer) const;

private:
  bool joinsLayers(ConcatOp join) const {
    return device.chainsInRegisters() && suits(join, join.getInputs()) &&
           llvm::any_of(join.getInputs(), followsLayer) &&
           llvm::all_of(join->getUsers(),
                        [](Operation *user) { return isLayer(user) || isLayersGradient(user); });
  }

  // The shares of a matrix are packed by a launch of their own, which many rows pay for.
  bool suits(Value whole, ValueRange parts) const {
    constexpr int64_t kManyRows = 256;
    constexpr size_t kMostParts = 3;
    return hasBatch(shapeOf(whole)) &&
           Rows::of(shapeOf(whole).drop_back()).at(batch) >= kManyRows * device.multiprocessors &&
           parts.size() <= kMostParts && llvm::all_of(parts, [&](Value part) {
             return shapeOf(part).back() <= fusion::widestRow(device);
           });
  }

  Device device;
  int64_t batch;
  DenseSet<Value> splitMatrices;
};

Expr shareOf(ContractOp layer, int64_t axis, int64_t start, int64_t count,
             ImplicitLocOpBuilder &builder) {
  return slice({builder, layer.getRhs()}, axis, start, count);
}

/// Each with its first column. Fusion brings the convolutions of earlier pictures to the first one.
SmallVector<std::pair<Value, int64_t>> partsOf(ConcatOp join, bool latestFirst) {
  SmallVector<std::pair<Value, int64_t>> parts;
  int64_t start = 0;
  for (Value part : join.getInputs())
    parts.emplace_back(part, std::exchange(start, start + shapeOf(part).back()));
  auto pictureOf = [](auto part) {
    return part.first.getDefiningOp()->getOperand(0).getDefiningOp();
  };
  if (latestFirst)
    llvm::stable_sort(parts,
                      [&](auto a, auto b) { return pictureOf(b)->isBeforeInBlock(pictureOf(a)); });
  return parts;
}

// A check of the gradient looks at the parts, which are sums.
void replaceGradient(ContractOp gradient, ArrayRef<Expr> parts, int64_t axis) {
  for (Operation *user : llvm::to_vector(gradient->getUsers())) {
    auto check = dyn_cast<AllFiniteOp>(user);
    if (!check)
      continue;
    auto inputs = llvm::filter_to_vector(check.getInputs(), [&](Value v) { return v != gradient; });
    llvm::append_range(inputs, llvm::map_range(parts, std::mem_fn(&Expr::value)));
    check.getInputsMutable().assign(inputs);
  }
  gradient.replaceAllUsesWith(concat(parts, axis).value());
}

void Splitter::splitReaders(ConcatOp join) {
  bool areWindows = joinsWindows(join);
  if (int64_t(join.getAxis()) != lastAxisOf(join) || !(areWindows || joinsLayers(join)))
    return;
  for (Operation *user : llvm::to_vector(join->getUsers())) {
    auto reader = cast<ContractOp>(user);
    ImplicitLocOpBuilder builder(reader.getLoc(), reader);
    SmallVector<Expr> results;
    for (auto [part, start] :
         partsOf(join, /*latestFirst=*/areWindows && !isAccumulation(reader))) {
      auto operand = [&](Value old) { return Expr(builder, old == join ? part : old); };
      int64_t width = shapeOf(part).back();
      Expr right = isAccumulation(reader)
                       ? operand(reader.getRhs())
                       : shareOf(reader, reader.getRhsAxes().back(), start, width, builder);
      results.push_back(
          contract(operand(reader.getLhs()), reader.getLhsAxes(), right, reader.getRhsAxes()));
    }
    if (!isAccumulation(reader)) {
      splitMatrices.insert(reader.getRhs());
      reader.replaceAllUsesWith(
          std::accumulate(results.begin() + 1, results.end(), results.front()).value());
    } else {
      replaceGradient(reader, results, reader.getRhs() == join ? lastAxisOf(reader) : 0);
    }
    reader.erase();
  }
  join.erase();
}

void Splitter::splitForSlices(ContractOp layer) const {
  SmallVector<Value> parts;
  for (Operation *user : layer->getUsers()) {
    auto part = dyn_cast<SliceOp>(user);
    if (!part || int64_t(part.getAxis()) != lastAxisOf(layer) || part.getStep() != 1)
      return;
    parts.push_back(part);
  }
  if (!isLayer(layer) || !splitMatrices.contains(layer.getRhs()) || parts.empty() ||
      !suits(layer, parts))
    return;
  ImplicitLocOpBuilder builder(layer.getLoc(), layer);
  for (Value part : parts) {
    auto op = part.getDefiningOp<SliceOp>();
    Expr share = shareOf(layer, 1 - layer.getRhsAxes().front(), int64_t(op.getStart()),
                         shapeOf(part).back(), builder);
    op.replaceAllUsesWith(
        contract({builder, layer.getLhs()}, layer.getLhsAxes(), share, layer.getRhsAxes()).value());
    op.erase();
  }
  layer.erase();
}

struct SplitJoinsPass : impl::SplitJoinsPassBase<SplitJoinsPass> {
  void runOnOperation() override {
    EntryOp entry = getOperation();
    Splitter splitter(entry);
    for (ConcatOp join : llvm::to_vector(entry.getOps<ConcatOp>()))
      splitter.splitReaders(join);
    for (ContractOp layer : llvm::to_vector(entry.getOps<ContractOp>()))
      splitter.splitForSlices(layer);
  }
};

} // namespace
} // namespace nnc
