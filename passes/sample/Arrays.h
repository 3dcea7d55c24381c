// The arrays in which a thread keeps a sample's values.
#pragma once

#include "dialects/thread/Ops.h"

namespace nnc::sample {

/// Lets one array serve values that are not alive at the same time, and returns the bytes of those
/// that remain. Fails, with an error, if no thread has that many.
FailureOr<int64_t> reuseArrays(thread::KernelOp kernel);

} // namespace nnc::sample
