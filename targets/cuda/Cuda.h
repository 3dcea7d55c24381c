// NVIDIA GPUs, as PTX that the driver compiles. No toolkit is needed.
#pragma once

#include "targets/Target.h"

namespace nnc {

Target cudaTarget();

} // namespace nnc
