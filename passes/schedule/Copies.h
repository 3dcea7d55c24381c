// Direct copies. A matmul operand that is contiguous in device memory goes to shared memory 16
// bytes at a time, and is never a tile in registers.
#pragma once

#include "passes/schedule/MatrixUnit.h"

namespace nnc {

/// The bytes that a thread copies at once.
constexpr int64_t kCopyBytes = 16;

/// Whether `tile` is a load, perhaps zeroed in places, whose runs can be copied.
bool isCopyable(Value tile);

/// Copies such a tile right where it is defined, from a load of its own that has all the masks.
tile::ToSharedOp copyAtDefinition(const Device &device, Value tile);

/// Whether `op` is a load that stands only for the source of a copy.
bool isCopied(Operation *op);
/// Lays out a direct copy so that each cache line lands in one line of shared memory, and a
/// warpgroup MMA still reads it without bank conflicts. Nothing else can read it then.
void swizzle(tile::ToSharedOp copy, const Device &device);

} // namespace nnc
