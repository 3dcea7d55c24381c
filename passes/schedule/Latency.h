// Where a launch has fewer workgroups than the device has multiprocessors, nothing else runs while
// a workgroup waits. Its time is then the longest chain of loads, barriers and instructions, and
// registers and shared memory are there to be spent on shortening that. Passes.td describes each
// pass.
#pragma once

#include "dialects/Device.h"
#include "dialects/tile/Ops.h"

namespace nnc {

inline std::optional<int64_t> sharedBudgetOf(thread::KernelOp kernel) {
  return kernel.getSharedBudget();
}

void joinLaunches(ModuleOp module, const Device &device);
void orderByWaits(thread::KernelOp kernel, const Device &device);
void keepInShared(thread::KernelOp kernel);
void branchOnSelects(thread::KernelOp kernel);

/// The shared memory that `keepInShared` takes for these.
int64_t residentBytes(ArrayRef<thread::ResidentAttr> residents);

} // namespace nnc
