// Thread code as source text, in any language that Language.h describes.
#pragma once

#include "targets/Target.h"
#include "targets/source/Language.h"

namespace nnc::source {

/// Truncations that the language has no spelling for are first expanded in `kernel`.
FailureOr<KernelCode> printKernel(thread::KernelOp kernel, Language &language);

} // namespace nnc::source
