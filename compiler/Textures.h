// Makes some of a function's tensors textures, and leaves their `grid_sample` to the hardware.
#pragma once

#include "dialects/nn/Ops.h"

namespace nnc {

/// Takes a module at Phase::Nn. `labels` name inputs, parameters or state that the entry reads.
LogicalResult useTextures(ModuleOp module, StringRef entry, ArrayRef<std::string> labels);

} // namespace nnc
