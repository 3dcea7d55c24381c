// Reads the parts of a manifest that say what lies in memory.
#pragma once

#include "runtime/core/Manifest.h"

namespace nnc::runtime {

BufferSpec readBuffer(const Field &field, size_t buffers, const Formulas &formulas);

/// Into a variant that has its buffers.
void readTensors(const Field &list, const Formulas &formulas, uint64_t initialBytes,
                 Variant &variant);

/// Into a variant that has its tensors.
void readBounds(const Field &list, Variant &variant);

} // namespace nnc::runtime
