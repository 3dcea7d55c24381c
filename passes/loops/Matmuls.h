// Matmuls as loops over blocks of the result that stay in registers.
#pragma once

#include "passes/loops/LoopBuilder.h"

namespace nnc::loops {

void lowerDot(LoopBuilder &builder, tile::DotOp op);

} // namespace nnc::loops
