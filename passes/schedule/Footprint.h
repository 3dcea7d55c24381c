// What a kernel of tile code will take of a multiprocessor.
#pragma once

#include "passes/schedule/Storage.h"

namespace nnc {

struct Footprint {
  SharedArrays shared;
  /// The most registers that a thread's share of the live tiles fills.
  int64_t registers = 0;

  int64_t sharedBytes() const;
  /// The footprint of a kernel that runs this and `other` one after the other.
  Footprint with(Footprint other) const;
};

/// Schedules `kernel`, which is thereby used up, and measures it.
Footprint measure(thread::KernelOp kernel, const Device &device);
/// The same for a kernel that has layouts, which only gains offsets.
Footprint measureLaidOut(thread::KernelOp kernel, const Device &device);

} // namespace nnc
