// Tells whether a sample's results depend on that sample alone.
#pragma once

#include "dialects/nn/Ops.h"

namespace nnc::sample {

/// Reports the first of `ops` that combines rows of the batch.
LogicalResult checkRowWise(ArrayRef<Operation *> ops);

} // namespace nnc::sample
