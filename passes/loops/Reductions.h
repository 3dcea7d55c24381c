// Reductions as loops. The last step of each combines the lanes of a vector, or is left out.
#pragma once

#include "passes/loops/LoopBuilder.h"

namespace nnc::loops {

void lowerReduce(LoopBuilder &builder, tile::ReduceOp op);
void lowerFold(LoopBuilder &builder, tile::FoldOp op);

} // namespace nnc::loops
