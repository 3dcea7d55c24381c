#include "passes/emit/RowTable.h"

namespace nnc::fusion {
using nn::MapKind;
using tile::kUniform;

RowTable::RowTable(KernelContext &kernel, Evaluator &evaluator, const Group &group)
    : kernel(kernel), evaluator(evaluator), tileRows(group.tiling.tileRows) {
  constexpr int64_t kFewMaps = 16;
  if (!group.tiling.prefetch || group.rows != Rows{1, true})
    return;
  SmallVector<Value> inputs;
  for (Operation *step : group.roots)
    llvm::append_range(inputs, step->getOperands());
  SetVector<Value> places;
  walkOperands(inputs, [&](Value value) {
    if (kernel.plan.loads(group, value) || isAccumulation(value.getDefiningOp()))
      return false;
    if (auto read = value.getDefiningOp<nn::ReadRowsOp>())
      places.insert(read.getRows());
    return true;
  });
  auto isScalar = [](Value value) { return shapeOf(value).empty(); };
  for (Value place : places)
    if (!kernel.plan.homeOf(place) && !kernel.plan.isStored(place) &&
        costExceeds(place, kFewMaps, isScalar))
      tables.emplace_back(place, nullptr);
}

void RowTable::fill(Value first, Value step, Value rowCount) {
  TileBuilder &b = kernel.b;
  Value tiles = b.add(first, b.map(MapKind::Mul, {b.iota({kUniform, length()}), step}));
  Value rows = b.add(b.times(tiles, tileRows), b.iota({tileRows, kUniform}));
  rows = b.map(MapKind::Min, {rows, b.map(MapKind::Sub, rowCount, 1)});
  for (auto &[place, table] : tables)
    table = evaluator.at(place, {kernel.accesses.variable(rows)});
}

void RowTable::lookUp(const Index &rows, Value number) {
  TileBuilder &b = kernel.b;
  for (auto [place, table] : tables) {
    Type type = tile::typeFor({tileRows, kUniform}, tile::elementOf(table.getType()));
    evaluator.assume(place, {rows},
                     tile::GatherOp::create(b.innermost(), b.loc, type, table, number));
  }
}

} // namespace nnc::fusion
