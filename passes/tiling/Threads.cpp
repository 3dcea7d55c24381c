#include "passes/tiling/Threads.h"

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
  return isLongOn(MatrixLayout::Opaque, group, setting) && !group.rowsPerMatrix &&
         accumulators <= 2 * kMatmulThreads * kFewRegisters;
}

// Whether a gradient would fill half of the registers that the usual threads have for gradients.
bool hasLargeGradient(const Group &group, const Setting &setting) {
  return isLongOn(MatrixLayout::Fragments, group, setting) &&
         llvm::any_of(group.roots, [&](Operation *op) {
           return isWeightGradient(op) &&
                  accumulatorsOf(op, group.rows) > kMatmulThreads * setting.device.registers / 4;
         });
}

} // namespace

int64_t accumulatorsOf(Operation *gradient, Rows rows) {
  return roundUp(rows.widthOf(gradient->getOperand(0)), 16) *
         roundUp(rows.widthOf(gradient->getOperand(1)), 8);
}

bool isLongOn(MatrixLayout layout, const Group &group, const Setting &setting) {
  constexpr int64_t kManyRows = 256;
  auto usesUnit = [&](Operation *op) {
    const MatrixUnit *unit =
        setting.device.subgroupUnitFor(nn::typeOf(op->getOperand(0)).getElementType());
    return unit && unit->layout == layout;
  };
  return group.kind == Group::WholeRows && llvm::any_of(group.matmuls, usesUnit) &&
         group.rows.at(setting.batch) >= kManyRows * setting.device.multiprocessors;
}

int64_t threadsFor(const Group &group, const Setting &setting) {
  bool wantsMore = isBulkMatmul(group, setting) || waitsForSharedMemory(group, setting) ||
                   hasLargeGradient(group, setting);
  return wantsMore ? 2 * kMatmulThreads : kMatmulThreads;
}

} // namespace nnc::fusion
