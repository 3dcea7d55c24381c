// A compiler that runs a workgroup as loops over its threads, as PoCL does, copies all that follows
// a barrier for each path to it. Any of a kernel's loops may make no trip, so each one with a
// barrier would double the code behind it. They become the arms of one branch instead:
//
//     for each turn
//       if it is the first turn, the first loop; if the second, the second loop; ...
//
// Needs: thread code. Leaves: such a loop in place of the last ops, where two or more
// loops come before the last arm.

#include "passes/thread/Passes.h"

namespace nnc {

#define GEN_PASS_DEF_DISPATCHLOOPSPASS
#include "passes/thread/Passes.h.inc"

namespace {
using thread::Number;
using Arm = SmallVector<Operation *>;

bool isLoopWithBarrier(Operation *op) {
  return isa<scf::ForOp>(op) &&
         op->walk([](thread::BarrierOp) { return WalkResult::interrupt(); }).wasInterrupted();
}

bool mayRunEarly(Operation *op) {
  auto load = dyn_cast<thread::LoadOp>(op);
  auto binding = load ? dyn_cast<BlockArgument>(load.getMemory()) : nullptr;
  return binding ? !op->getParentOfType<thread::KernelOp>().getWritable()[binding.getArgNumber()]
                 : isMemoryEffectFree(op);
}

/// From the last, each such loop with the ops that lead up to it. What a later arm uses stays
/// outside, and so before all arms. That ends the list unless the op can move there.
SmallVector<Arm> findArms(Block &body) {
  SmallVector<Arm> arms(1);
  DenseMap<Operation *, size_t> armOf;
  bool hasLoop = false;
  for (Operation &op : llvm::reverse(body)) {
    if (isLoopWithBarrier(&op) && std::exchange(hasLoop, true))
      arms.emplace_back();
    bool escapes = llvm::any_of(op.getUsers(), [&](Operation *user) {
      return armOf.lookup(body.findAncestorOpInBlock(*user)) != arms.size();
    });
    if (isa<thread::SharedOp, thread::LaunchConstantOp>(op) || (escapes && mayRunEarly(&op)))
      continue;
    if (escapes)
      break;
    arms.back().push_back(&op);
    armOf[&op] = arms.size();
  }
  llvm::erase_if(arms, [](const Arm &arm) { return arm.empty(); });
  std::ranges::reverse(arms);
  return arms;
}

void branchTo(ImplicitLocOpBuilder &b, Value turn, ArrayRef<Arm> arms, size_t first) {
  if (arms.size() == 1) {
    for (Operation *op : llvm::reverse(arms.front()))
      op->moveBefore(b.getInsertionBlock(), b.getInsertionPoint());
    return;
  }
  size_t half = arms.size() / 2;
  auto branch = scf::IfOp::create(b, (Number(b, turn) < double(first + half)).value(), true);
  b.setInsertionPoint(branch.thenYield());
  branchTo(b, turn, arms.take_front(half), first);
  b.setInsertionPoint(branch.elseYield());
  branchTo(b, turn, arms.drop_front(half), first + half);
}

struct DispatchLoopsPass : impl::DispatchLoopsPassBase<DispatchLoopsPass> {
  void runOnOperation() override {
    getOperation()->walk<WalkOrder::PreOrder>([](thread::KernelOp kernel) {
      dispatchLoops(kernel);
      return WalkResult::skip();
    });
  }
};

} // namespace

void dispatchLoops(thread::KernelOp kernel) {
  constexpr int kLeastLoops = 2;
  SmallVector<Arm> arms = findArms(*kernel.getBody());
  int loops = 0;
  for (const Arm &arm : ArrayRef(arms).drop_back(!arms.empty()))
    for (Operation *outer : arm)
      outer->walk([&](Operation *op) { loops += isLoopWithBarrier(op); });
  if (loops < kLeastLoops)
    return;
  auto b = ImplicitLocOpBuilder::atBlockEnd(kernel.getLoc(), kernel.getBody());
  // A compiler cannot know that this is 0, and so does not unroll the loop.
  Number unknownZero = Number(b, thread::WorkgroupsOp::create(b, b.getI32Type())) >> 31;
  Value first = unknownZero.constant(0).value(), step = unknownZero.constant(1).value();
  auto loop = scf::ForOp::create(b, first, (unknownZero + double(arms.size())).value(), step);
  b.setInsertionPoint(loop.getBody()->getTerminator());
  branchTo(b, loop.getInductionVar(), arms, 0);
}

} // namespace nnc
