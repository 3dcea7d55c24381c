// The part of a group's emitter for loops. A tile has rows of many sequences, all at one step.

#include "passes/emit/GroupEmitter.h"

#include "llvm/Support/SaveAndRestore.h"

namespace nnc::fusion {
using nn::MapKind;

namespace {

int64_t stepsOf(const Group &group) { return int64_t(nn::LoopOp(group.loop).getSteps()); }

/// The rows that a group has for each step of a sequence, as for the pixels of a picture.
int64_t rowsInStep(const Group &group) {
  return group.rows.count / staticSize(shapeOf(nn::LoopOp(group.loop)));
}

} // namespace

Value GroupEmitter::rowsOfStep() {
  Value samples = evaluator.countOf(group.rows.size);
  int64_t steps = stepsOf(group);
  if (!nn::isRunTime(steps) && staticSize(shapeOf(nn::LoopOp(group.loop))) % steps == 0)
    return b.times(samples, group.rows.count / steps);
  return b.times(b.map(MapKind::UnsignedDiv, {samples, evaluator.countOf(steps)}),
                 group.rows.count);
}

Index GroupEmitter::atStep(const Index &inStep) {
  int64_t steps = stepsOf(group), inner = rowsInStep(group);
  Index sequence = inStep / inner;
  if (!nn::isRunTime(steps))
    return (sequence * steps + accesses.variable(currentStep, steps)) * inner + inStep % inner;
  Value first = b.map(MapKind::Mul, {accesses.emit(sequence), evaluator.countOf(steps)});
  return accesses.variable(b.add(first, currentStep)) * inner + inStep % inner;
}

void GroupEmitter::emitSteps(Value tile) {
  Value steps = evaluator.countOf(stepsOf(group));
  auto takeTurn = [&](Value turn) {
    currentStep = nn::LoopOp(group.loop).getReverse()
                      ? b.map(MapKind::Sub, {b.map(MapKind::Sub, steps, 1), turn})
                      : turn;
    return emitTile(tile, nullptr, {});
  };
  if (group.repeated) {
    takeTurn(kernel.turn);
    return;
  }

  SmallVector<Value> carried, zeros;
  for (Operation *root : llvm::make_filter_range(group.roots, llvm::IsaPred<nn::CarryOp>)) {
    Value previous = carried.emplace_back(cast<nn::CarryOp>(root).getPrevious());
    zeros.push_back(b.broadcast(b.constant(b.innermost().getZeroAttr(tileElementOf(previous))),
                                {tileRows, columnsFor(group.rows.widthOf(previous)).count}));
  }
  llvm::SaveAndRestore home(b.iotaDepth, b.depth());
  b.loop(b.integer(0), steps, b.integer(1), zeros,
         [&](Value turn, ValueRange tiles) {
           for (auto [previous, held] : llvm::zip_equal(carried, tiles))
             evaluator.define(previous, held);
           return takeTurn(turn);
         },
         {.trips = group.steps(), .isRecurrence = true});
}

} // namespace nnc::fusion
