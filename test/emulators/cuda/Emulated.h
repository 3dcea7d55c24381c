// The `cuda-emulated` target: the thread code made for CUDA, as objects that a CPU runs. It lets
// tests check the schedule of a GPU without one.
#pragma once

#include "targets/Target.h"

namespace nnc {

Target emulatedTarget(const Target &cuda);

} // namespace nnc
