// Any device with OpenCL 1.2, as OpenCL C.
#pragma once

#include "targets/Target.h"

namespace nnc {

Target openClTarget();

} // namespace nnc
