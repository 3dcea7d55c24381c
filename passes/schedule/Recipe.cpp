#include "passes/schedule/Recipe.h"

#include "mlir/IR/PatternMatch.h"

namespace nnc {

std::optional<Recipe> Recipe::of(Operation *source, scf::ForOp loop) {
  if (!source || source->getParentOp() != loop)
    return std::nullopt;
  SetVector<Operation *> found;
  found.insert(source);
  bool moves = false;
  for (size_t next = 0; next < found.size(); ++next) {
    for (Value operand : found[next]->getOperands()) {
      if (operand == loop.getInductionVar())
        moves = true;
      else if (loop.isDefinedOutsideOfLoop(operand))
        continue;
      else if (isa_and_present<tile::MapOp, tile::IotaOp, tile::BroadcastOp, tile::GatherOp>(
                   operand.getDefiningOp()))
        found.insert(operand.getDefiningOp());
      else
        return std::nullopt;
    }
  }
  Recipe recipe;
  recipe.ops = found.takeVector();
  llvm::sort(recipe.ops, [](Operation *a, Operation *b) { return a->isBeforeInBlock(b); });
  return moves ? std::optional(recipe) : std::nullopt;
}

Value Recipe::clone(OpBuilder &builder, IRMapping &values) const {
  for (Operation *op : ops)
    if (!values.contains(op->getResult(0)))
      builder.clone(*op, values);
  return values.lookup(result());
}

void Recipe::moveBefore(Operation *place) const {
  for (Operation *op : ops)
    if (place->isBeforeInBlock(op))
      op->moveBefore(place);
}

// A loop with no trip loads nothing, and the last trip loads its own tiles again.
void loadInTripBefore(scf::ForOp loop, ArrayRef<Recipe> loads, Operation *place) {
  using nn::MapKind;
  ImplicitLocOpBuilder b(loop.getLoc(), loop);
  auto map = [&](MapKind kind, ValueRange inputs) -> Value {
    Type type = kind == MapKind::Lt ? b.getI1Type() : inputs.back().getType();
    return tile::MapOp::create(b, type, kind, inputs);
  };
  auto loadFor = [&](Value counter) {
    IRMapping values;
    values.map(loop.getInductionVar(), counter);
    return llvm::map_to_vector(loads, [&](const Recipe &each) { return each.clone(b, values); });
  };

  Value runs = map(MapKind::Lt, {loop.getLowerBound(), loop.getUpperBound()});
  SmallVector<Value> first = loadFor(loop.getLowerBound());
  for (Value tile : first) {
    auto load = tile.getDefiningOp<tile::LoadOp>();
    b.setInsertionPoint(load);
    Value mask = load.getMask();
    load.getMaskMutable().assign(mask ? map(MapKind::And, {runs, mask}) : runs);
  }

  b.setInsertionPoint(place);
  Value now = loop.getInductionVar(), later = map(MapKind::Add, {now, loop.getStep()});
  Value comes = map(MapKind::Lt, {later, loop.getUpperBound()});
  SmallVector<Value> next = loadFor(map(MapKind::Select, {comes, later, now}));
  IRRewriter rewriter(b);
  auto yield = [&](OpBuilder &, Location, ArrayRef<BlockArgument>) { return next; };
  loop = cast<scf::ForOp>(*loop.replaceWithAdditionalYields(rewriter, first, false, yield));
  for (auto [recipe, carried] : llvm::zip(loads, loop.getRegionIterArgs().take_back(loads.size())))
    recipe.result().replaceAllUsesWith(carried);
}

} // namespace nnc
