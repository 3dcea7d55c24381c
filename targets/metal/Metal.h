// Apple's GPUs and others on a Mac, as Metal Shading Language.
#pragma once

#include "targets/Target.h"

namespace nnc {

Target metalTarget();

} // namespace nnc
