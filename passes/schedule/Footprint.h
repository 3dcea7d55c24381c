// What a kernel of tile code will take of a multiprocessor.
#pragma once

#include "passes/schedule/Storage.h"
#include "passes/schedule/Work.h"

namespace nnc {

/// Registers for addresses, fragments in flight and the like, which a footprint leaves out.
constexpr int64_t kSpareRegisters = 24;

struct Footprint {
  SharedArrays shared;
  /// The most registers that a thread's share of the live tiles fills.
  int64_t registers = 0;
  /// What a trip of a pipelined matmul takes with its operands, where those pass through registers.
  int64_t inPipeline = 0;
  /// Only `measure` counts this, and only for a device with rates.
  Demand demand;

  int64_t sharedBytes() const;
  int64_t mostRegisters() const { return std::max(registers, inPipeline); }
  /// The workgroups that a multiprocessor can run at once.
  int64_t occupancy(const Device &device, int64_t threads, int64_t spare = kSpareRegisters) const;
  /// The footprint of a kernel that runs this and `other` one after the other.
  Footprint with(Footprint other) const;
};

/// Schedules `kernel`, which is thereby used up, and measures it.
Footprint measure(thread::KernelOp kernel, const Device &device);
/// The same for a kernel that has layouts, which only gains offsets.
Footprint measureLaidOut(thread::KernelOp kernel, const Device &device);

} // namespace nnc
