// What an op or attribute can check alone. `readPlan` checks that a plan is whole.

#include "dialects/plan/Ops.h"

namespace nnc::plan {
namespace {

using EmitError = function_ref<InFlightDiagnostic()>;

LogicalResult verifyDefinedByOp(Operation *root, Value value) {
  Operation *op = value.getDefiningOp();
  if (!op || !isa<nn::NnDialect>(op->getDialect()))
    return root->emitOpError("needs the result of an nn op");
  return success();
}

} // namespace

LogicalResult PlanDialect::verifyOperationAttribute(Operation *op, NamedAttribute attribute) {
  StringAttr name = attribute.getName();
  Attribute value = attribute.getValue();
  auto require = [&](bool holds, StringRef what) -> LogicalResult {
    return holds ? success() : op->emitOpError() << "has " << name << ", which must be " << what;
  };
  if (name == getLoopAttrHelper().getName())
    return require(isa<nn::EntryOp>(op) && isa<thread::LoopAttr>(value),
                   "a #thread.loop on an entry");
  if (!isa_and_present<nn::EntryOp>(op->getParentOp()))
    return require(false, "on an op of an entry");
  if (name == getCutsAttrHelper().getName()) {
    auto cuts = dyn_cast<ArrayAttr>(value);
    return require(cuts && llvm::all_of(cuts, llvm::IsaPred<CutAttr>), "a list of #plan.cut");
  }
  if (name == getHomeAttrHelper().getName())
    return require(isa<HomeAttr>(value) && op->getNumResults() == 1, "a #plan.home on a value");
  if (name == getCheckedAttrHelper().getName() || name == getRecomputedAttrHelper().getName())
    return require(isa<UnitAttr>(value) && op->getNumResults() == 1, "a flag on a value");
  return op->emitOpError() << "has the unknown attribute " << name;
}

LogicalResult StripsAttr::verify(EmitError emitError, int64_t width, int64_t columns) {
  if (columns <= 0 || width <= 0 || width % columns != 0)
    return emitError() << "strips of " << columns << " columns do not divide a width of " << width;
  return success();
}

LogicalResult CutAttr::verify(EmitError emitError, CutKind kind, Reason /*reason*/, int64_t launch,
                              StripsAttr bands) {
  if (launch < 0 || launch > INT32_MAX / 2 || (launch != 0 && kind != CutKind::Delay))
    return emitError() << "only a delay has a launch, which counts from 0";
  if (bands && kind != CutKind::Store)
    return emitError() << "only a store has bands";
  return success();
}

LogicalResult TilingAttr::verify(EmitError emitError, int64_t threads, int64_t rows, int64_t cols,
                                 int64_t lhsCols, int64_t chunk, int64_t splits, int64_t occupancy,
                                 int64_t stages, bool /*resident*/, bool /*prefetch*/,
                                 bool /*adjacent*/, int64_t skipAbove, int64_t skipChunk,
                                 int64_t lateCopyRows) {
  if (std::min({threads, rows, cols, lhsCols, chunk, splits, occupancy, skipAbove, skipChunk}) < 1)
    return emitError() << "the sizes of a tiling must be positive";
  if (stages < 0)
    return emitError() << "a tiling cannot have " << stages << " pipeline stages";
  if (lateCopyRows != 0 && !llvm::isPowerOf2_64(lateCopyRows))
    return emitError() << "the rows of a late copy must be a power of two";
  return success();
}

LogicalResult LaunchOp::verify() {
  for (Operation &op : *getBody())
    if (!isa<GroupOp, ScalarsOp>(op))
      return op.emitOpError("cannot stand in a launch");
  auto groups = llvm::to_vector(getOps<GroupOp>());
  if (groups.empty())
    return emitOpError("needs a group");

  auto threadsOf = [](GroupOp group) {
    return group.getTiling() ? group.getTiling()->getThreads() : 0;
  };
  if (!llvm::all_equal(llvm::map_range(groups, threadsOf)))
    return emitOpError("needs a tiling with the same threads for each of its groups, or for none");
  if (getGrid() && !groups.front().getTiling())
    return emitOpError("has a grid, but its groups have no tiling");
  if (getOrder()) {
    auto sorted = llvm::to_vector(*getOrder());
    llvm::sort(sorted);
    if (!llvm::equal(sorted, llvm::seq(int32_t(groups.size()))))
      return emitOpError("needs an order that names each of its groups once");
  }
  return success();
}

LogicalResult GroupOp::verify() {
  size_t roots = 0;
  for (Operation &op : *getBody()) {
    if (!isa<ScalarsOp, ComputeOp, StoreOp, AccumulateOp, CarryOp, WriteOp>(op))
      return op.emitOpError("cannot stand in a group");
    roots += !isa<ScalarsOp>(op);
  }
  if (roots == 0)
    return emitOpError("needs a root");
  if ((getKind() == GroupKind::WholeRows) == getCols().has_value())
    return emitOpError("needs `cols` unless it holds whole rows, and none if it does");

  auto hasOnly = [&]<typename Root, typename... Ops>() {
    auto root = dyn_cast<Root>(getBody()->back());
    return roots == 1 && root && isa_and_present<Ops...>(root.getValue().getDefiningOp());
  };
  if (getKind() == GroupKind::SplitK && !hasOnly.operator()<AccumulateOp, nn::ContractOp>())
    return emitOpError("of kind split_k must accumulate one contraction");
  auto sums = getOps<AccumulateOp>();
  bool endsInWrites = llvm::hasSingleElement(sums) &&
                      (*sums.begin()).getValue().getDefiningOp<nn::SumBinsOp>() &&
                      llvm::range_size(getOps<WriteOp>()) == roots - 1;
  if (getKind() == GroupKind::Slices && !hasOnly.operator()<AccumulateOp, nn::ScatterOp>() &&
      !endsInWrites)
    return emitOpError("of kind slices must accumulate one scatter");
  if (getKind() == GroupKind::Bins && !hasOnly.operator()<StoreOp, nn::ScatterOp, nn::BinOp>())
    return emitOpError("of kind bins must store one count or one sorting");
  if (getKind() == GroupKind::Bands && !(roots == 1 && isa<StoreOp>(getBody()->back()) &&
                                         cast<StoreOp>(getBody()->back()).getStrips()))
    return emitOpError("of kind bands must store one value in strips");
  return success();
}

LogicalResult ComputeOp::verify() {
  if (!isa_and_present<nn::MatmulOp, nn::ContractOp, nn::ReduceOp, nn::ReduceRunsOp>(
          getValue().getDefiningOp()))
    return emitOpError("needs a matmul or a reduction; maps and views are computed by readers");
  return success();
}

LogicalResult StoreOp::verify() { return verifyDefinedByOp(*this, getValue()); }

LogicalResult AccumulateOp::verify() {
  if (!isa_and_present<nn::ContractOp, nn::ReduceOp, nn::ScatterOp, nn::SumBinsOp>(
          getValue().getDefiningOp()))
    return emitOpError("needs a contraction, a reduction or a scatter");
  return success();
}

} // namespace nnc::plan
