// Checks on the device that cooperative matrices have the layout that a variant's kernels assume.
#pragma once

#include "dialects/Device.h"

namespace nnc {

/// Adds the entry `nnc/probe`, if a unit of `device` has a probed layout.
void addLayoutProbe(ModuleOp module, const Device &device);

} // namespace nnc
