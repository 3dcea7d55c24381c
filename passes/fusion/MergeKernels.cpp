// Entries repeat each other (`forward` is often `infer`), and a kernel takes long to compile.

#include "dialects/thread/Ops.h"
#include "passes/fusion/Passes.h"

namespace nnc {
#define GEN_PASS_DEF_MERGEKERNELSPASS
#include "passes/fusion/Passes.h.inc"

namespace {

llvm::hash_code hashOf(thread::KernelOp kernel) {
  llvm::hash_code hash(0);
  kernel.getBody()->walk(
      [&](Operation *op) { hash = llvm::hash_combine(hash, op->getName(), op->hashProperties()); });
  return hash;
}

struct MergeKernelsPass : impl::MergeKernelsPassBase<MergeKernelsPass> {
  void runOnOperation() override {
    DenseMap<llvm::hash_code, SmallVector<thread::KernelOp>> kept;
    DenseMap<StringRef, StringRef> renamed;
    for (auto kernel : llvm::make_early_inc_range(getOperation().getOps<thread::KernelOp>())) {
      auto &alike = kept[hashOf(kernel)];
      auto *twin = llvm::find_if(alike, [&](thread::KernelOp k) { return k.hasCodeOf(kernel); });
      if (twin == alike.end()) {
        alike.push_back(kernel);
        continue;
      }
      renamed[kernel.getSymName()] = twin->getSymName();
      kernel.erase();
    }
    for (auto program : getOperation().getOps<thread::ProgramOp>())
      for (auto launch : program.getOps<thread::LaunchOp>())
        launch.setKernel(renamed.lookup_or(launch.getKernel(), launch.getKernel()));
  }
};

} // namespace
} // namespace nnc
