// The sizes past which a file is refused, before any memory is spent on it. docs/data.md lists
// them.
#pragma once

#include "tools/data/Array.h"

namespace nnc::runtime {

/// Of a table, a picture or a pipe, which are read whole.
constexpr uint64_t kMaxWholeFileBytes = uint64_t{4} << 30;
constexpr size_t kMaxAxes = 32;
constexpr size_t kMaxColumns = 1 << 20;
constexpr int64_t kMaxPixels = 1 << 28;
/// A header that promises more than this is wrong.
constexpr uint64_t kBestDeflateRatio = 1032;

/// Fails if `packed` bytes are to become implausibly many.
void checkUnpackedSize(uint64_t packed, uint64_t unpacked);

/// Array::zeros, for a shape that a file has asked for. Fails if the machine's memory is too small.
Array allocate(Type type, Shape shape);

} // namespace nnc::runtime
