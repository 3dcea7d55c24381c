// The passes that shorten waits. Where a launch has fewer workgroups than the device has
// multiprocessors, nothing else runs while a workgroup waits. Its time is then the longest chain of
// loads, barriers and instructions, and registers and shared memory may be spent on shortening
// that. Passes.td describes each pass.
#pragma once

#include "dialects/Device.h"
#include "dialects/tile/Ops.h"

namespace nnc {

inline std::optional<int64_t> sharedBudgetOf(thread::KernelOp kernel) {
  return kernel.getSharedBudget();
}

void joinLaunches(ModuleOp module, const Device &device);
void clusterMemoryOps(thread::KernelOp kernel, const Device &device);

// These return whether they changed the kernel.
bool keepInShared(thread::KernelOp kernel);
bool branchOnSelects(thread::KernelOp kernel);
bool hoistLoads(thread::KernelOp kernel, const Device &device);

/// The shared memory that `keepInShared` takes for these.
int64_t residentBytes(ArrayRef<thread::ResidentAttr> residents);

} // namespace nnc
