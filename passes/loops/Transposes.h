// Transposes a tile by shuffles, a square of vectors at a time.
#pragma once

#include "passes/loops/LoopBuilder.h"

namespace nnc::loops {

void lowerTranspose(LoopBuilder &builder, tile::TransposeOp op);

} // namespace nnc::loops
