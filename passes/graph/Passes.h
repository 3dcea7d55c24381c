// From `nn` to `nn`: entries, gradients, precision and simplification, as Passes.td describes.
#pragma once

#include "dialects/Support.h"

#include "mlir/Pass/Pass.h"

namespace nnc {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "passes/graph/Passes.h.inc"

/// Whether a host may divide a batch, into chunks or among ranks. For a function of one sample,
/// the axes stay as the model has them.
enum class Batches { Whole, Divisible, OneSample };

/// Adds the passes that are the same for every device: from the front end's module to simplified
/// entries with no objective and no gradient op. If `entries` is not empty, only those, `init` and
/// `prepare` are kept.
void addGraphPasses(OpPassManager &passes, ArrayRef<std::string> entries = {},
                    Batches batches = Batches::Whole, bool keepsInputs = false);

} // namespace nnc
