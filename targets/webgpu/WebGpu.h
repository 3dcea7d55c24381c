// Any device with WebGPU, as WGSL.
#pragma once

#include "targets/Target.h"

namespace nnc {

Target webGpuTarget();

} // namespace nnc
