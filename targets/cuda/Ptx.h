// Thread code to PTX, through LLVM's NVPTX back end.
#pragma once

#include "targets/Target.h"

namespace nnc::cuda {

/// `capability` is the least compute capability to run on, as major * 10 + minor.
FailureOr<KernelCode> emitPtx(thread::KernelOp kernel, int capability);

} // namespace nnc::cuda
