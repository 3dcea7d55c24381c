#include "layers/Graph.h"

#include "dialects/nn/Random.h"
#include "layers/Shapes.h"

namespace nnc::layers {

Graph::Graph(nn::Globals &globals, Block &body, Location loc)
    : builder(loc, loc.getContext()), body(body), globals(globals) {
  builder.setInsertionPointToEnd(&body);
}

Expr Graph::read(nn::GlobalOp global) {
  Value &value = reads[global];
  if (!value)
    value = nn::read(builder, global).value();
  return {builder, value};
}

nn::GlobalOp Graph::globalOf(Expr value) const {
  auto op = value.value().getDefiningOp<nn::ReadOp>();
  return op ? globals.lookup(op.getGlobal()) : nullptr;
}

Expr Graph::count(ArrayRef<int64_t> sizes) {
  double fixed = approximateElements(sizes);
  if (!hasBatch(sizes))
    return nn::scalar(builder, builder.getF32Type(), fixed);
  Expr rows = toFloat(control("batch"));
  return fixed == 1 ? rows : rows * fixed;
}

// nn-build-entries makes each run of an entry that reads `draws` advance it.
Expr Graph::nextKey() {
  // Keeps these keys apart from those of the initial weights and of the shuffle.
  constexpr double kDrawStream = 0x64726177;
  Expr seed = control("seed"), stream = seed ^ kDrawStream;
  Expr run = nn::hashBits(stream, control("draws"));
  return nn::hashBits(run, seed.scalar(keysTaken++));
}

void Graph::removeDeadOps() {
  reads.clear();
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(body)))
    if (isOpTriviallyDead(&op))
      op.erase();
}

llvm::SetVector<Value> sourcesOf(Value value) {
  llvm::SetVector<Value> sources;
  sources.insert(value);
  for (size_t next = 0; next < sources.size(); ++next)
    sources.insert_range(sources[next].getDefiningOp()->getOperands());
  return sources;
}

} // namespace nnc::layers
