// A probe is a kernel that the host runs as a model loads. It writes 0 if the device does not
// behave as the variant's kernels assume.
#pragma once

#include "dialects/Device.h"

namespace nnc {

/// Adds the entry `nnc/probe`, if `device` has a probed layout or packed f16 arithmetic.
void addProbe(ModuleOp module, const Device &device);

} // namespace nnc
