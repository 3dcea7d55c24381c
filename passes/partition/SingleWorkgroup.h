// A step that is very little work takes as long as its launches. One workgroup can instead repeat
// it without leaving its kernel.
#pragma once

#include "dialects/nn/Ops.h"

namespace nnc::fusion {

/// Gives the module a copy of `fit`, for a device with one multiprocessor, if that is worth it.
/// Only `fit` finds its own inputs, and so can be repeated without the host.
void addSingleWorkgroupLoop(ModuleOp module);

} // namespace nnc::fusion
