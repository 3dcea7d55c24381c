// Takes the place of the CPU back end on macOS, which has neither ELF nor Linux's calls.
#include "runtime/core/Backend.h"

#ifdef __APPLE__
std::unique_ptr<nnc::runtime::Driver> nnc::runtime::loadCpuDriver(const DriverOptions &) {
  fail(NNC_NO_DEVICE, "CPU kernels run only on Linux");
}
#endif
