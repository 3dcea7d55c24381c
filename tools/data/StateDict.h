// Reads what `torch.save` writes.
#pragma once

#include "tools/data/Safetensors.h"
#include "tools/data/Zip.h"

namespace nnc::runtime {

bool isFromPyTorch(const Zip &zip);

/// The file holds a state dict, or a dict of which one value is one, as a checkpoint does.
NamedArrays readStateDict(const Zip &zip);

} // namespace nnc::runtime
