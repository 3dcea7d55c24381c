// The `sample` dialect. Ops.td describes it.
#pragma once

#include "dialects/thread/Ops.h"

#include "dialects/sample/Dialect.h.inc"
#define GET_OP_CLASSES
#include "dialects/sample/Ops.h.inc"

namespace nnc::sample {

/// The attribute that names the table which an `nn.constant` becomes.
constexpr StringLiteral kLabel = "sample.label";
/// The scalar that holds the sample's position in its batch.
constexpr StringLiteral kRow = "row";

/// The bytes of one of a function's local arrays, whose elements each take a register's 32 bits.
inline int64_t localBytesOf(thread::SharedOp array) { return int64_t(array.getCount()) * 4; }

} // namespace nnc::sample
