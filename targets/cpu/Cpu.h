// The `cpu` target: ELF objects for x86-64 and AArch64.
#pragma once

#include "targets/Target.h"

namespace nnc {

Target cpuTarget();

} // namespace nnc
