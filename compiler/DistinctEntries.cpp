#include "compiler/DistinctEntries.h"

#include "passes/emit/KernelEmitter.h"

namespace nnc {

bool DistinctEntries::keepNew(ModuleOp module) {
  SymbolTable symbols(module);
  DenseSet<StringRef> used;
  for (auto entry : llvm::make_early_inc_range(module.getOps<thread::ProgramOp>())) {
    // Two entries with one hash but different code would only cost a candidate.
    llvm::hash_code hash = llvm::hash_value(entry.getLabel());
    for (auto launch : entry.getOps<thread::LaunchOp>())
      hash = llvm::hash_combine(
          hash, fusion::hashOf(symbols.lookup<thread::KernelOp>(launch.getKernel())),
          launch.getGrid(), launch.getConstants());
    if (entry.getLabel() == "init" || entry.getLabel() == "prepare" || !seen.insert(hash).second) {
      entry.erase();
      continue;
    }
    for (auto launch : entry.getOps<thread::LaunchOp>())
      used.insert(launch.getKernel());
  }
  for (auto kernel : llvm::make_early_inc_range(module.getOps<thread::KernelOp>()))
    if (!used.contains(kernel.getSymName()))
      kernel.erase();
  return !used.empty();
}

} // namespace nnc
