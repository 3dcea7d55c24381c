// The part of a plan that follows values from one launch to another.

#include "passes/fusion/Plan.h"

#include "passes/graph/Slicing.h"

#include "llvm/ADT/MapVector.h"

#include <numeric>

namespace nnc::fusion {
namespace {

int64_t bytesPerSample(Value value) {
  return staticSize(shapeOf(value)) * bytesOf(nn::typeOf(value).getElementType());
}

bool isOperand(Value value) {
  return isNarrowing(value.getDefiningOp()) &&
         hasReader(value, llvm::IsaPred<nn::ProductOp, nn::ContractOp>);
}

/// Keeps each tile of `region` within one group of `product`, unless tiles would be mostly empty.
void alignToGroups(Region &region, nn::ContractOp product) {
  constexpr int64_t kLeastRows = 4;
  Rows groups = Rows::of(shapeOf(product).take_front(product.getGroups()));
  if (groups.batched != region.rows.batched || region.rows.count % groups.count != 0)
    return;
  if (int64_t rows = std::gcd(region.groupRows, region.rows.count / groups.count);
      rows >= kLeastRows)
    region.groupRows = rows;
}

} // namespace

// The values that leave their home, in order. Where many of them are maps of one smaller value, as
// the updates of a cell's corners are, that one stands for them.
SmallVector<Value> Plan::crossingValues() const {
  SetVector<Value> crossing;
  DenseSet<std::pair<const Region *, Value>> seen;
  auto need = [&](const Region *region, ValueRange inputs) {
    walkOperands(inputs, [&](Value value) {
      Operation *op = value.getDefiningOp();
      const Region *home = homeOf(value);
      if (home && home != region && !looksThrough(op) && !recomputation.isDerived(value)) {
        crossing.insert(value);
        return false;
      }
      return !stepRegions.contains(op) && seen.insert({region, value}).second;
    });
  };
  for (const Region &region : storage)
    for (Operation *step : region.steps)
      need(&region, step->getOperands());
  // A value that only other regions use makes its home need more.
  for (size_t next = 0; next < crossing.size(); ++next)
    need(homeOf(crossing[next]), Value(crossing[next]));

  llvm::MapVector<Value, SmallVector<Value>> families;
  for (Value value : crossing)
    families[origins.lookup_or(value, value)].push_back(value);
  SmallVector<Value> values;
  for (auto &[origin, family] : families) {
    constexpr size_t kMany = 3;
    if (family.size() >= kMany &&
        bytesPerSample(origin) < llvm::sum_of(llvm::map_range(family, bytesPerSample)))
      values.push_back(origin);
    else
      values.append(family);
  }
  llvm::sort(values, [&](Value a, Value b) {
    return positions.at(a.getDefiningOp()) < positions.at(b.getDefiningOp());
  });
  return values;
}

// What a few maps make `value` of, beside stored values, if that is at most half of its bytes: the
// narrow copy under an activation, or what is spread over a window.
std::optional<SmallVector<Value>> Plan::smallerSourcesOf(Value value) const {
  constexpr int kCheapMaps = 4;
  int maps = 0;
  int64_t room = bytesPerSample(value) / 2;
  SmallVector<Value> sources;
  walkOperands(value, [&](Value part) {
    Operation *op = part.getDefiningOp();
    if (!homeOf(part) || stored.contains(part))
      return false;
    bool isSource = stepRegions.contains(op) || isNarrowing(op);
    if (isSource && hasBatch(shapeOf(part)) && bytesPerSample(part) <= room) {
      room -= bytesPerSample(part);
      sources.push_back(part);
      return false;
    }
    maps += stepRegions.contains(op) ? kCheapMaps + 1 : !isView(op);
    return maps <= kCheapMaps;
  });
  return maps <= kCheapMaps ? std::optional(sources) : std::nullopt;
}

// Stores what leaves its home, or its smaller sources. A product wants to copy its operand as it
// is.
void Plan::storeCrossingValues() {
  for (Value crossing : crossingValues()) {
    auto sources = isOperand(crossing) ? std::nullopt : smallerSourcesOf(crossing);
    for (Value value : sources.value_or(SmallVector<Value>{crossing})) {
      stored.insert(value);
      if (Operation *op = value.getDefiningOp(); !stepRegions.contains(op))
        addStep(op, *places[value].home, places[value].after);
    }
  }
}

// Each slice reads all rows, and a few columns of each. So shuffled rows are stored in order, and
// a slice's columns are kept together.
void Plan::storeForSlices(const Region &region) {
  constexpr int64_t kWideStrip = 16;
  Slicing slicing = Slicing::of(cast<nn::ScatterOp>(region.steps.front()));
  walkOperands(region.steps.front()->getOperands(), [&](Value value) {
    Operation *op = value.getDefiningOp();
    if (stored.contains(value) && !isa<nn::ScatterOp, nn::ReadRowsOp>(op) &&
        region.rows.axesIn(shapeOf(value))) {
      int64_t width = region.rows.widthOf(value);
      if (width == slicing.bandCount())
        strips.try_emplace(value, Strips{width, 1});
      else if (width == slicing.bandCount() * slicing.width && slicing.columns < kWideStrip)
        strips.try_emplace(value, Strips{width, slicing.columns});
    }
    int ready = places.lookup(value).ready;
    if (isa<nn::ReadRowsOp>(op) && region.width > 1 && ready < region.stage &&
        stored.insert(value).second)
      addStep(op, forElements(ready, value), -1);
    return !stepRegions.contains(op);
  });
}

// A sweep could not copy such an operand ahead if it had to compute it. So the launch before
// stores it, if a region there has its rows.
void Plan::storeForSweeps(const Region &region) {
  SmallVector<Value> inputs;
  for (Operation *step : llvm::make_filter_range(region.steps, isGroupedProduct))
    if (recomputation.isDerived(step->getOperand(0)))
      llvm::append_range(inputs, step->getOperands());
  walkOperands(inputs, [&](Value value) {
    Operation *op = value.getDefiningOp();
    if (!isNarrowing(op) || recomputation.isDerived(value) || stored.contains(value))
      return recomputation.isDerived(value);
    auto earlier = sharedRegions.find(
        {Region::WholeRows, region.stage - 1, Rows::of(shapeOf(value).drop_back()), 0});
    if (earlier != sharedRegions.end() && places.lookup(value).ready < region.stage &&
        shapeOf(value).back() <= cuts.maxWidth) {
      stored.insert(value);
      addStep(op, *earlier->second, -1);
    }
    return false;
  });
}

// Finds what a region takes from memory.
void Plan::traceInputs(Region &region) {
  SmallVector<Value> inputs, reordered;
  if (region.rows.batched)
    inputs.push_back(batchSize);
  for (Operation *step : region.steps) {
    llvm::append_range(isWrite(step) ? inputs : reordered, step->getOperands());
    if (isa<nn::ProductOp, nn::ContractOp>(step))
      region.products.insert(step);
  }

  auto trace = [&](Value value, bool inOrder) {
    Operation *op = value.getDefiningOp();
    if (shapeOf(value).empty() && !homeOf(value))
      region.scalars.insert(value);
    if (isa<nn::ReadOp>(op)) {
      // A thread may overwrite the element that it alone has read.
      Region *writer = writers.lookup(globalOf(op));
      bool inPlace = inOrder && writer == &region && region.width > 1;
      if (writer && writer->stage <= region.stage && !inPlace)
        endangered.insert(value);
    }
    if (isa<nn::ReadOp>(op) || isAccumulation(op) || loads(region, value)) {
      lastUses[value] = std::max(lastUses[value], region.stage);
      if (isAccumulation(op) && !shapeOf(value).empty())
        region.sources.insert(regionOf(op));
      return false;
    }
    // A check reads only the magnitudes of its sums.
    if (isa<nn::AllFiniteOp>(op)) {
      for (Value sum : op->getOperands())
        lastUses[sum] = std::max(lastUses[sum], region.stage);
      return false;
    }
    if (isGroupedProduct(op))
      region.products.insert(op);
    return true;
  };
  walkOperands(inputs, [&](Value value) {
    Operation *op = value.getDefiningOp();
    if (!trace(value, true))
      return false;
    if (!keepsOrder(op))
      llvm::append_range(reordered, op->getOperands());
    return keepsOrder(op);
  });
  walkOperands(reordered, [&](Value value) { return trace(value, false); });
  for (Operation *product : llvm::make_filter_range(region.products, isGroupedProduct))
    alignToGroups(region, cast<nn::ContractOp>(product));
}

// In a long program, the first launch leaves the size of the batch for the others, which are then
// the same however an entry came by it.
void Plan::copyBatchSize() {
  constexpr int kManyLaunches = 6;
  auto isLate = [](const Region &region) { return region.stage >= kManyLaunches; };
  if (batchSize && llvm::any_of(storage, isLate) && stored.insert(batchSize).second)
    addStep(batchSize.getDefiningOp(), forElements(0, batchSize), -1);
}

// The workgroups of a launch run in no order, so one that advances a counter must not race with
// those that read it: they read a copy that the first launch makes.
void Plan::copyOverwrittenGlobals() {
  for (Value value : endangered) {
    stored.insert(value);
    addStep(value.getDefiningOp(), forElements(0, value), -1);
  }
}

} // namespace nnc::fusion
