// Layers and entries repeat each other but for where their tensors lie, and a kernel takes long to
// compile, here and in the driver.

#include "dialects/thread/Ops.h"
#include "dialects/tile/Ops.h"
#include "passes/emit/KernelEmitter.h"
#include "passes/emit/Passes.h"
#include "passes/schedule/Rewrites.h"

#include "mlir/IR/Matchers.h"
#include "llvm/ADT/MapVector.h"

namespace nnc {
#define GEN_PASS_DEF_MERGEKERNELSPASS
#include "passes/emit/Passes.h.inc"

namespace {

/// A kernel, and the launches that it serves.
struct Family {
  thread::KernelOp kernel;
  SmallVector<thread::LaunchOp> launches;
  /// The positions of the launch constants that they disagree on.
  SetVector<int64_t> varying;

  bool adopt(thread::KernelOp other, thread::LaunchOp launch) {
    if (launch.getLoop().has_value() != launches.front().getLoop().has_value() ||
        !kernel.hasCodeOf(other))
      return false;
    SetVector<int64_t> differing = varying;
    for (thread::LaunchConstantOp constant : kernel.getOps<thread::LaunchConstantOp>())
      if (auto at = int64_t(constant.getPosition());
          launch.getConstants()[at] != launches.front().getConstants()[at])
        differing.insert(at);
    if (std::ssize(differing) > thread::kMaxLaunchConstants)
      return false;
    varying = std::move(differing);
    launches.push_back(launch);
    launch.setKernel(kernel.getSymName());
    return true;
  }

  void foldSharedConstants();
};

// An offset that is a constant becomes an immediate of each access. One of 0 stays, so that its
// loop is still like those of other layers.
void foldOffsets(Operation *op) {
  auto map = dyn_cast<tile::MapOp>(op);
  APInt first, second;
  if (!map || map.getKind() != nn::MapKind::Add ||
      !matchPattern(map.getOperand(0), m_ConstantInt(&first)) ||
      !matchPattern(map.getOperand(1), m_ConstantInt(&second)))
    return;
  OpBuilder builder(op);
  map.replaceAllUsesWith(
      arith::ConstantIntOp::create(builder, op->getLoc(), map.getType(), first + second)
          .getResult());
}

void Family::foldSharedConstants() {
  for (thread::LaunchConstantOp constant : kernel.getOps<thread::LaunchConstantOp>()) {
    auto at = int64_t(constant.getPosition());
    OpBuilder builder(constant);
    if (varying.contains(at))
      constant.setPosition(llvm::find(varying, at) - varying.begin());
    else
      constant.replaceAllUsesWith(arith::ConstantIntOp::create(builder, constant.getLoc(),
                                                               launches.front().getConstants()[at],
                                                               32)
                                      .getResult());
  }
  kernel.walk(foldOffsets);
  eraseDeadOps(*kernel.getBody());
  for (thread::LaunchOp launch : launches)
    launch.setConstants(
        llvm::map_to_vector(varying, [&](int64_t at) { return launch.getConstants()[at]; }));
}

struct MergeKernelsPass : impl::MergeKernelsPassBase<MergeKernelsPass> {
  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    // A repeated launch gets its turn as the first constant.
    SetVector<int64_t> turn;
    turn.insert(0);
    llvm::MapVector<llvm::hash_code, SmallVector<Family, 1>> families;
    for (auto program : getOperation().getOps<thread::ProgramOp>()) {
      for (auto launch : program.getOps<thread::LaunchOp>()) {
        auto kernel = symbols.lookup<thread::KernelOp>(launch.getKernel());
        auto &alike = families[fusion::hashOf(kernel)];
        if (llvm::any_of(alike, [&](Family &family) { return family.adopt(kernel, launch); }))
          symbols.erase(kernel);
        else
          alike.push_back({kernel, {launch}, launch.getLoop() ? turn : SetVector<int64_t>()});
      }
    }
    for (auto &alike : llvm::make_second_range(families))
      for (Family &family : alike)
        family.foldSharedConstants();
  }
};

} // namespace
} // namespace nnc
