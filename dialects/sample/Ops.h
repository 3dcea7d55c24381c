// The `sample` dialect. Ops.td describes it.
#pragma once

#include "dialects/thread/Ops.h"

#include "dialects/sample/Dialect.h.inc"
#define GET_OP_CLASSES
#include "dialects/sample/Ops.h.inc"

namespace nnc::sample {

/// The attribute that names the table which an `nn.constant` becomes.
constexpr StringLiteral kLabel = "sample.label";
/// Those of a global, which Ops.td describes.
constexpr StringLiteral kTexture = "sample.texture", kOffset = "sample.offset",
                        kColumns = "sample.columns", kSlot = "sample.slot";
/// The scalar that holds the sample's position in its batch.
constexpr StringLiteral kRow = "row";

/// The value of `kOffset`, `kColumns` or `kSlot`.
inline std::optional<int64_t> numberOn(Operation *global, StringRef attribute) {
  auto number = global->getAttrOfType<IntegerAttr>(attribute);
  return number ? std::optional(number.getInt()) : std::nullopt;
}

inline int64_t lengthOf(Value vector) { return cast<ShapedType>(vector.getType()).getDimSize(0); }

/// The bytes of one of a function's local arrays, whose elements each take a register's 32 bits.
inline int64_t localBytesOf(thread::SharedOp array) { return int64_t(array.getCount()) * 4; }

} // namespace nnc::sample
