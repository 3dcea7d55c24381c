// With cooperative matrices a barrier stands before each matmul, and the driver moves no load over
// one. So the weights are loaded just ahead of the barrier, and arrive while the threads wait.
// Needs: thread code. In a kernel with a shared budget, the loads are clustered already.

#include "passes/schedule/Latency.h"

#include "llvm/ADT/SetVector.h"

namespace nnc {
namespace {

/// The most registers that wait across one barrier.
constexpr int64_t kMostRegisters = 32;

/// The registers that `op` fills from a buffer that the kernel never writes; 0 for any other op.
int64_t registersLoadedBy(Operation *op, thread::KernelOp kernel, const Device &device) {
  if (!isa<thread::LoadOp, thread::LoadMatrixOp>(op))
    return 0;
  auto buffer = dyn_cast<BlockArgument>(op->getOperand(0));
  if (!buffer || kernel.getWritable()[buffer.getArgNumber()])
    return 0;
  Type type = op->getResult(0).getType();
  int64_t bytes = 4;
  if (auto matrix = dyn_cast<thread::CooperativeType>(type))
    bytes =
        matrix.getRows() * matrix.getCols() * bytesOf(matrix.getElement()) / device.subgroupSize;
  else if (auto vector = dyn_cast<VectorType>(type))
    bytes = vector.getNumElements() * bytesOf(vector.getElementType());
  return ceilDiv(bytes, 4);
}

/// Takes along the arithmetic that `load` needs. False if it needs anything else.
bool moveAbove(Operation *load, Operation *barrier) {
  SetVector<Operation *> ops;
  ops.insert(load);
  for (size_t next = 0; next < ops.size(); ++next) {
    for (Value operand : ops[next]->getOperands()) {
      Operation *op = operand.getDefiningOp();
      if (!op || op->getBlock() != barrier->getBlock() || op->isBeforeInBlock(barrier))
        continue;
      if (!isa<arith::ArithDialect>(op->getDialect()))
        return false;
      ops.insert(op);
    }
  }
  SmallVector<Operation *> ordered = ops.takeVector();
  llvm::sort(ordered, [](Operation *a, Operation *b) { return a->isBeforeInBlock(b); });
  for (Operation *op : ordered)
    op->moveBefore(barrier);
  return true;
}

} // namespace

bool hoistLoads(thread::KernelOp kernel, const Device &device) {
  if (device.matrixUnits.empty() || device.chainsInRegisters() || sharedBudgetOf(kernel))
    return false;
  bool changed = false;
  kernel.walk([&](Block *block) {
    Operation *barrier = nullptr;
    int64_t budget = 0;
    for (Operation &op : llvm::make_early_inc_range(*block)) {
      int64_t registers = registersLoadedBy(&op, kernel, device);
      if (isa<thread::BarrierOp>(op))
        std::tie(barrier, budget) = std::pair(&op, kMostRegisters);
      else if (registers != 0 && registers <= budget && moveAbove(&op, barrier)) {
        budget -= registers;
        changed = true;
      }
    }
  });
  return changed;
}

} // namespace nnc
