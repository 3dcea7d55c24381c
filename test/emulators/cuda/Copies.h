#pragma once

#include "dialects/thread/Ops.h"

namespace nnc::emulated {

/// Turns each `thread.copy` into a load and a store. A copy thus lands as early as it may, which
/// shows a missing barrier before it, but not a missing wait after it.
void expandCopies(thread::KernelOp kernel);

} // namespace nnc::emulated
