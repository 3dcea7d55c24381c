// The keys of `train` that say how a run is judged: `validation`, `keep_best` and `patience`.
#pragma once

#include "compiler/frontend/Sections.h"

namespace nnc::frontend {

/// Adds them to the manifest's `train`.
void readValidation(Settings &settings, const Node &train, llvm::json::Object &manifest);

} // namespace nnc::frontend
