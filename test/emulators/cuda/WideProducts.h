#pragma once

#include "dialects/thread/Ops.h"

namespace nnc::emulated {

/// Replaces each wide product by the fragment ops that give each warp its rows. They stand where
/// the product is awaited, the latest that a GPU may read its operands.
void expandWideProducts(thread::KernelOp kernel);

} // namespace nnc::emulated
