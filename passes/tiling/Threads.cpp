#include "passes/tiling/Threads.h"

#include "passes/schedule/MatrixUnit.h"
#include "passes/tiling/Candidates.h"

namespace nnc::fusion {
namespace {

// Layers on a unit with an opaque layout pass through shared memory, and more threads hide those
// waits. But each needs registers for the driver's matrices, so the gradients must be small.
bool waitsForSharedMemory(const Group &group, const Setting &setting) {
  constexpr int64_t kFewRegisters = 32;
  int64_t accumulators = 0;
  for (Operation *op : llvm::make_filter_range(group.roots, isWeightGradient))
    accumulators += accumulatorsOf(op, group.rows);
  return isLongOn(tile::LayoutKind::Opaque, group, setting) && !group.rowsPerMatrix &&
         accumulators <= 2 * kMatmulThreads * kFewRegisters;
}

// Whether a gradient would fill half of the registers that the usual threads have for gradients.
bool hasLargeGradient(const Group &group, const Setting &setting) {
  return isLongOn(tile::LayoutKind::Fragments, group, setting) &&
         llvm::any_of(group.roots, [&](Operation *op) {
           return isWeightGradient(op) &&
                  accumulatorsOf(op, group.rows) > kMatmulThreads * setting.device.registers / 4;
         });
}

// Such a view of rows, like a convolution's windows, is read again where it is needed.
bool isRearranged(Value value) {
  Operation *op = value.getDefiningOp();
  if (isa<nn::ReshapeOp>(op))
    return isRearranged(op->getOperand(0));
  return isView(op) && hasBatch(shapeOf(op->getOperand(0)));
}

} // namespace

int64_t accumulatorsOf(Operation *gradient, Rows rows) {
  return roundUp(rows.widthOf(gradient->getOperand(0)), 16) *
         roundUp(rows.widthOf(gradient->getOperand(1)), 8);
}

bool isLongOn(tile::LayoutKind layout, const Group &group, const Setting &setting) {
  constexpr int64_t kManyRows = 256;
  auto usesUnit = [&](Operation *op) {
    Type element = nn::typeOf(op->getOperand(0)).getElementType();
    return matrixUnitFor(setting.device, element, false) == layout;
  };
  return group.kind == Group::WholeRows && llvm::any_of(group.matmuls, usesUnit) &&
         group.rows.at(setting.batch) >= kManyRows * setting.device.multiprocessors;
}

bool prefersLateCopies(const Group &group, const Setting &setting) {
  int64_t registerFileBytes = 4 * setting.device.registersPerMultiprocessor;
  auto gradients = llvm::make_filter_range(group.roots, isWeightGradient);
  auto canWait = [](Operation *op) { return llvm::none_of(op->getOperands(), isRearranged); };
  return 4 * setting.device.sharedBytes < registerFileBytes &&
         isLongOn(tile::LayoutKind::Fragments, group, setting) && !group.rowsPerMatrix &&
         !gradients.empty() && llvm::all_of(gradients, canWait);
}

int64_t threadsFor(const Group &group, const Setting &setting, bool mayCopyLate) {
  bool wantsMore = isBulkMatmul(group, setting) || waitsForSharedMemory(group, setting) ||
                   hasLargeGradient(group, setting) ||
                   (mayCopyLate && prefersLateCopies(group, setting));
  return wantsMore ? 2 * kMatmulThreads : kMatmulThreads;
}

} // namespace nnc::fusion
