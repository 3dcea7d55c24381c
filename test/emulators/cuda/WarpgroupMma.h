#pragma once

#include "dialects/thread/Ops.h"

namespace nnc::emulated {

/// Replaces each warpgroup MMA by the fragment ops that give each warp its rows. They stand where
/// it is awaited, the latest that a GPU may read its operands.
void expandWarpgroupMmas(thread::KernelOp kernel);

} // namespace nnc::emulated
