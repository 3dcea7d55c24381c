// A program that links this file has the target `cuda-emulated`.
#include "targets/cuda/Cuda.h"
#include "test/emulators/cuda/Emulated.h"

namespace nnc {

static const TargetRegistration kRegistration([] { return emulatedTarget(cudaTarget()); });

} // namespace nnc
