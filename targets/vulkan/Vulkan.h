// Any device with Vulkan 1.1, as SPIR-V.
#pragma once

#include "targets/Target.h"

namespace nnc {

Target vulkanTarget();

} // namespace nnc
