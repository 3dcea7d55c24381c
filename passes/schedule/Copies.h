// An operand of a matrix unit that lies in device memory as the unit wants it goes to shared memory
// 16 bytes at a time, and is never a tile in anyone's registers.
#pragma once

#include "passes/schedule/MatrixUnit.h"

namespace nnc {

/// The bytes that a thread copies at once.
constexpr int64_t kCopyBytes = 16;

/// On a `select`: its condition is the same within aligned runs of this many columns.
constexpr StringLiteral kSteadyRun = "nnc.steady";

/// On a loop: the trips for which each operand of its products has room in shared memory.
constexpr StringLiteral kSlots = "nnc.slots";

/// On a `thread.copy`: a cache line lands in pieces, or across two lines of shared memory.
constexpr StringLiteral kScattered = "nnc.scattered";

/// Whether `tile` is a load, perhaps zeroed in places, whose runs can be copied.
bool isCopyable(Value tile);

/// Stages such a tile right where it is defined, from a load of its own that has all the masks.
tile::StageOp copyAtDefinition(const Device &device, Value tile);

/// Whether `op` is a load that stands only for the source of a copy.
bool isCopied(Operation *op);

} // namespace nnc
