#include "runtime/metal/Driver.h"

namespace nnc::runtime {
namespace {

#ifdef __APPLE__
std::unique_ptr<Driver> (*chosen)(const DriverOptions &) = metal::loadFrameworkDriver;
#else
std::unique_ptr<Driver> (*chosen)(const DriverOptions &) = nullptr;
#endif

} // namespace

void metal::substituteDriver(std::unique_ptr<Driver> (*load)(const DriverOptions &)) {
  chosen = load;
}

std::unique_ptr<Driver> loadMetalDriver(const DriverOptions &options) {
  if (!chosen)
    fail(NNC_NO_DEVICE, "Metal needs macOS, and this runtime was built for another system");
  return chosen(options);
}

} // namespace nnc::runtime
