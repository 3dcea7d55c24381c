// Finds devices, opens them, and matches them with variants.
#pragma once

#include "runtime/core/Backend.h"

#include <functional>

namespace nnc::runtime {

struct FoundDevice {
  const char *api;
  /// Its position in its driver's list.
  size_t index;
  DeviceFacts facts;
};

struct MissingApi {
  const char *api;
  std::string reason;
};

struct Survey {
  /// Best first.
  std::vector<FoundDevice> devices;
  std::vector<MissingApi> missing;
};

Survey surveyDevices();

struct OpenDevice : FoundDevice {
  std::unique_ptr<Device> device;
  bool adopted = false;
};

/// `name` is as in nnc_device_desc, or empty.
OpenDevice openDevice(const std::string &api, const std::string &name,
                      const DriverOptions &options);

struct HostDevice : FoundDevice {
  std::unique_ptr<Driver> driver;
};

/// `host` must outlive the result.
HostDevice findHostDevice(const nnc_host_desc &host);

/// Each as it would follow "needs".
std::vector<std::string> unmetRequirements(const Schedule &schedule, const DeviceFacts &facts);

/// The first variant that the device can run; if `name` is not empty, only that one is tried. One
/// that has a probe is taken if `passesProbe`.
const Variant &chooseVariant(const Manifest &manifest, const FoundDevice &device,
                             const std::string &name,
                             const std::function<bool(const Variant &)> &passesProbe);

/// The same by running the probes. The result has its `specialization`.
Variant probeVariants(const Manifest &manifest, const OpenDevice &device, const std::string &name);

} // namespace nnc::runtime
