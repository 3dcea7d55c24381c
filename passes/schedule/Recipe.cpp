#include "passes/schedule/Recipe.h"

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

} // namespace nnc
