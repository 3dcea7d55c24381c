// Floats added in no order give other bits on each run, and WGSL cannot add them atomically at all.
// So a scatter of floats becomes a sum with a fixed order where the table is small, and otherwise a
// sum of fixed-point integers, which has no order: in slices of the table, or in device memory.
// Leaves: bins, scatters of integers, and of floats with a `Slicing`, all into tables of zeros.

#include "dialects/nn/Evaluate.h"
#include "dialects/nn/Expr.h"
#include "dialects/nn/Globals.h"
#include "dialects/nnc/Dialect.h"
#include "passes/analysis/Operands.h"
#include "passes/analysis/Rows.h"
#include "passes/graph/Batches.h"
#include "passes/prepare/Binning.h"
#include "passes/prepare/Passes.h"
#include "passes/prepare/Slicing.h"

namespace nnc {
#define GEN_PASS_DEF_EXPANDSCATTERSPASS
#include "passes/prepare/Passes.h.inc"

using namespace nn;
namespace {

/// The most rows for which a matmul with one-hot rows beats atomics, which collide the more the
/// fewer rows there are.
constexpr int64_t kFewRows = 256;
/// The most updates of a group that each element of its table looks through.
constexpr int64_t kFewUpdates = 64;

/// Updates of one shape, and where they go. Any batch among the indices stands first.
struct Terms {
  SmallVector<Expr> updates, indices;
};

Expr sumOfMagnitudes(ArrayRef<Expr> terms) {
  Expr sum = map(MapKind::Abs, terms.front());
  for (Expr term : terms.drop_front())
    sum = sum + map(MapKind::Abs, term);
  return sum;
}

/// The unit of fixed point in which `magnitude` fills half a limb.
Expr unitFor(Expr magnitude) {
  constexpr double kHalfLimb = 0x1p30 * (1 - 0x1p-8), kLeastMagnitude = 0x1p-90;
  return map(MapKind::Max, {magnitude, magnitude.scalar(kLeastMagnitude)}) * (1 / kHalfLimb);
}

class Expansion {
public:
  Expansion(ScatterOp op, bool isExact)
      : builder(op.getLoc(), op), shape(typeOf(op).getShape()), groups(int64_t(op.getGroups())),
        span(int64_t(op.getSpan())), module(op->getParentOfType<ModuleOp>()), isExact(isExact) {
    if (repeatedConstant(op.getTable()) != 0)
      add({builder, op.getTable()}, {builder, op.getTable()});
    llvm::MapVector<Type, Terms> byShape;
    for (auto [updates, indices] : llvm::zip(op.getUpdates(), op.getIndices())) {
      Terms &terms = byShape[updates.getType()];
      terms.updates.push_back(batchFirst({builder, updates}));
      terms.indices.push_back(batchFirst({builder, indices}));
    }
    for (const Terms &terms : llvm::make_second_range(byShape))
      expand(terms);
  }

  Expr result;
  /// Values that are all finite if the result is.
  SmallVector<Value> witnesses;
  /// Whether one update that is not finite spoils many rows, so that no mask could make up for it.
  bool spoilsOthers = false;

private:
  void add(Expr part, Expr witness) {
    result = result ? result + part : part;
    witnesses.push_back(witness.value());
  }

  Expr batchFirst(Expr x) const {
    Shape order = otherAxes(x.rank(), {});
    std::stable_partition(order.begin() + groups, order.end(),
                          [&](int64_t axis) { return isDynamic(x.shape()[axis]); });
    return permute(x, order);
  }

  void expand(const Terms &terms) {
    ArrayRef<int64_t> sizes = terms.indices.front().shape().drop_front(groups);
    if (isDynamic(shape[groups]))
      return addInFixedPoint(terms);
    bool fewUpdates = !hasBatch(sizes) && llvm::product_of(sizes) <= kFewUpdates;
    bool byMatmul = groups == 0 && !sizes.empty() && shape[groups] <= kFewRows;
    if (!byMatmul && !(fewUpdates && (groups != 0 || sizes.empty())))
      return addInSlices(terms) ? void() : addInFixedPoint(terms);
    for (auto [updates, indices] : llvm::zip(terms.updates, terms.indices)) {
      Expr sum = byMatmul ? sumByMatmul(updates, indices) : sumBySelecting(updates, indices);
      add(sum, sum);
    }
  }

  /// [axes of `indices`, rows]: whether each index names each row.
  Expr hits(Expr indices) {
    Shape extended(indices.shape());
    extended.push_back(shape[groups]);
    return broadcast(indices, extended, otherAxes(indices.rank(), {})) ==
           iota(builder, shape[groups]);
  }

  Expr sumByMatmul(Expr updates, Expr indices) {
    Shape axes = otherAxes(indices.rank(), {});
    Expr sum = contract(convert(hits(indices), updates.element()), axes, updates, axes);
    if (isExact)
      attr::Exact::set(sum.value().getDefiningOp(), builder.getUnitAttr());
    return sum;
  }

  Expr sumBySelecting(Expr updates, Expr indices) {
    int64_t rowAxis = indices.rank();
    Shape all(updates.shape());
    all.insert(all.begin() + rowAxis, shape[groups]);
    Expr terms =
        select(broadcast(hits(indices), all, otherAxes(rowAxis + 1, {})),
               broadcast(updates, all, otherAxes(std::ssize(all), rowAxis)), updates.scalar(0));
    return reduce(ReduceKind::Sum, terms, otherAxes(rowAxis, {}, groups));
  }

  // What comes out of a narrow matmul has fewer good bits than one limb keeps.
  int64_t limbsFor(Expr updates) const {
    StringAttr precision = attr::Precision::of(module);
    SetVector<Value> factors;
    factors.insert(updates.value());
    for (size_t next = 0; next < factors.size(); ++next)
      if (Operation *op = factors[next].getDefiningOp(); isa<MapOp>(op) || op->hasTrait<View>())
        factors.insert_range(op->getOperands());
    bool multiplied = llvm::any_of(factors, [](Value v) { return v.getDefiningOp<ContractOp>(); });
    return precision && precision != "f32" && multiplied && !isExact ? 1 : 2;
  }

  bool addInSlices(const Terms &terms) {
    Device device = Device::of(module);
    if (groups != 0 || !hasBatch(terms.indices.front().shape()) || hasBatch(shape))
      return false;
    auto indices = llvm::map_to_vector(terms.indices, [](Expr x) { return x.value(); });
    int64_t limbs = limbsFor(terms.updates.front()), batch = tunedBatchOf(module);
    std::optional<Slicing> slicing = Slicing::choose(shape, indices, limbs, device, batch);
    double cycles = slicing ? slicing->cycles : cyclesInDeviceMemory(shape, indices, device, batch);
    if (auto binning = Binning::choose(shape, indices, limbs == 1, device, batch, cycles)) {
      auto [sum, witness] = binning->sum(shape, terms.updates, terms.indices);
      add(sum, witness);
      return spoilsOthers = true;
    }
    if (!slicing)
      return false;
    Expr sum =
        scatter(nn::expand(terms.updates.front().scalar(0), shape), terms.updates, terms.indices);
    slicing->attachTo(sum.value().getDefiningOp<ScatterOp>());
    add(sum, sum);
    return true;
  }

  // An element is two limbs. The first counts units so large that the magnitudes of all updates
  // together fill half of it; rounding at most doubles them. The second does the same for what
  // that rounding left. Where outliers leave far more than all other updates have, their rest is
  // dropped: they lose a last few bits, and the others get the limb.
  void addInFixedPoint(const Terms &terms) {
    constexpr double kOutlierUnits = 0x1p12, kFarMore = 0x1p10;
    Expr sizes = sumOfMagnitudes(terms.updates), magnitude = reduceAll(ReduceKind::Sum, sizes);
    Expr unit = unitFor(magnitude), scale = 1 / unit;
    auto coarseOf = [&](Expr updates) { return map(MapKind::Round, updates * scale); };
    auto restOf = [&](Expr updates) { return updates * scale - coarseOf(updates); };

    Expr rests = sumOfMagnitudes(llvm::map_to_vector(terms.updates, restOf));
    Expr isLarge = sizes * scale >= kOutlierUnits, zero = sizes.scalar(0);
    Expr ofAll = reduceAll(ReduceKind::Sum, rests);
    Expr ofSmall = reduceAll(ReduceKind::Sum, select(isLarge, zero, rests));
    Expr hasOutliers = (ofSmall > 0) & (ofSmall * kFarMore < ofAll);
    Expr fineUnit = unitFor(select(hasOutliers, ofSmall, ofAll)), fineScale = 1 / fineUnit;

    auto inLimbs = [&](Expr x) {
      Shape extended(x.shape());
      extended.push_back(2);
      return broadcast(x, extended, otherAxes(x.rank(), {}));
    };
    auto limbs = llvm::map_to_vector(terms.updates, [&](Expr updates) {
      Expr rest = select(hasOutliers & isLarge, zero, restOf(updates));
      Expr coarse = coarseOf(updates), fine = map(MapKind::Round, rest * fineScale);
      return convert(select(iota(builder, 2) == 0, inLimbs(coarse), inLimbs(fine)),
                     builder.getI32Type());
    });
    Expr table = scatter(inLimbs(nn::expand(limbs.front().scalar(0), shape)), limbs, terms.indices,
                         groups, span);
    auto limb = [&](int64_t number) {
      return convert(reshape(slice(table, table.rank() - 1, number, 1), shape), unit.element());
    };
    add((limb(0) + limb(1) * fineUnit) * unit, magnitude);
  }

  ImplicitLocOpBuilder builder;
  Shape shape;
  int64_t groups, span;
  ModuleOp module;
  /// Whether the sum keeps f32's digits under any precision.
  bool isExact;
};

// Makes a table's batch its first group, as scratch memory wants it.
ScatterOp withBatchAsFirstGroup(ScatterOp op) {
  ArrayRef<int64_t> shape = typeOf(op).getShape();
  int64_t axis = llvm::find(shape, kBatch) - shape.begin();
  if (axis == 0 || axis == std::ssize(shape))
    return op;
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  auto orderOf = [](Value x) {
    Shape order = otherAxes(typeOf(x).getRank(), {});
    std::ranges::stable_partition(order, [&](int64_t at) { return typeOf(x).isDynamicDim(at); });
    return order;
  };
  auto moved = [&](Value x) { return permute({builder, x}, orderOf(x)); };
  bool isGroup = axis < int64_t(op.getGroups());
  auto indices = llvm::map_to_vector(op.getIndices(), [&](Value x) {
    Shape repeated{kBatch};
    llvm::append_range(repeated, typeOf(x).getShape());
    return isGroup ? moved(x)
                   : broadcast({builder, x}, repeated, otherAxes(std::ssize(repeated), 0));
  });
  Expr table = scatter(moved(op.getTable()), llvm::map_to_vector(op.getUpdates(), moved), indices,
                       int64_t(op.getGroups()) + !isGroup);
  op.replaceAllUsesWith(permute(table, inverted(orderOf(op))).value());
  op.erase();
  return table.value().getDefiningOp<ScatterOp>();
}

/// The numbers by which `value` multiplies `table`, if all else that it does is to mask it.
std::optional<SmallVector<Value>> factorsOf(Value value, Value table) {
  SmallVector<Value> factors;
  while (value != table) {
    Operation *op = value.getDefiningOp();
    if (isa<ReshapeOp>(op)) {
      value = op->getOperand(0);
    } else if (isMap(op, MapKind::Select) && (repeatedConstant(op->getOperand(1)) == 0 ||
                                              repeatedConstant(op->getOperand(2)) == 0)) {
      value = op->getOperand(repeatedConstant(op->getOperand(1)) == 0 ? 2 : 1);
    } else if (Value factor =
                   isMap(op, MapKind::Mul) ? repeatedScalar(op->getOperand(1)) : nullptr) {
      factors.push_back(factor);
      value = op->getOperand(0);
    } else {
      return std::nullopt;
    }
  }
  return factors;
}

void expandScatter(ScatterOp op, bool isExact) {
  Expansion expansion(op, isExact);
  for (AllFiniteOp check : op->getBlock()->getOps<AllFiniteOp>()) {
    SmallVector<Value> judged;
    for (Value input : check.getInputs()) {
      auto factors = input == op || expansion.spoilsOthers ? factorsOf(input, op) : std::nullopt;
      if (factors)
        llvm::append_range(judged, llvm::concat<Value>(*factors, expansion.witnesses));
      else
        judged.push_back(input);
    }
    check.getInputsMutable().assign(judged);
  }
  op.replaceAllUsesWith(expansion.result.value());
  op.erase();
}

/// What leads to an output or to state. The gradient of a table does not, and may be narrowed.
DenseSet<Value> valuesOfModel(EntryOp entry) {
  Globals globals(entry->getParentOfType<ModuleOp>());
  SmallVector<Value> results;
  for (WriteOp write : entry.getOps<WriteOp>())
    if (llvm::is_contained({Role::Output, Role::State},
                           globals.lookup(write.getGlobal()).getRole()))
      results.push_back(write.getValue());
  for (CarryOp passed : entry.getOps<CarryOp>())
    results.push_back(passed.getNext());
  DenseSet<Value> found;
  walkOperands(results, [&](Value value) { return found.insert(value).second; });
  return found;
}

struct ExpandScattersPass : impl::ExpandScattersPassBase<ExpandScattersPass> {
  void runOnOperation() override {
    EntryOp entry = getOperation();
    auto scatters = llvm::filter_to_vector(entry.getOps<ScatterOp>(), [](ScatterOp op) {
      return typeOf(op).getElementType().isF32();
    });
    if (scatters.empty())
      return;
    DenseSet<Value> ofModel = valuesOfModel(entry);
    for (ScatterOp op : scatters) {
      bool isExact = ofModel.contains(op);
      expandScatter(withBatchAsFirstGroup(op), isExact);
    }
  }
};

} // namespace
} // namespace nnc
