// The CUDA back end: finds the driver's devices, or the one of a host's context.
#include "runtime/core/GpuModels.h"
#include "runtime/cuda/Device.h"

namespace nnc::runtime::cuda {
namespace {

/// The most that a kernel's arguments can take.
constexpr size_t kArgumentBytes = 4096;

class CudaDriver final : public Driver {
public:
  explicit CudaDriver(const nnc_host_desc *desc) {
    api->init(0);
    if (desc)
      host = Queue{.api = api,
                   .context = static_cast<Context>(required(desc->device, "device")),
                   .stream = static_cast<Stream>(desc->queue)};
  }

  std::vector<DeviceFacts> devices() override {
    if (host) {
      Ordinal ordinal = 0;
      Current(*host)->contextGetDevice(&ordinal);
      return {describe(ordinal)};
    }
    int count = 0;
    api->deviceGetCount(&count);
    std::vector<DeviceFacts> list;
    list.reserve(count);
    for (int index = 0; index < count; ++index)
      list.push_back(describe(ordinalOf(index)));
    return list;
  }

  std::unique_ptr<Device> open(size_t index) override {
    return host ? adoptDevice(*host) : openDevice(api, ordinalOf(static_cast<int>(index)));
  }

private:
  Ordinal ordinalOf(int index) const {
    Ordinal ordinal = 0;
    api->deviceGet(&ordinal, index);
    return ordinal;
  }

  DeviceFacts describe(Ordinal ordinal) const {
    auto attribute = [&](int which) {
      int value = 0;
      api->deviceGetAttribute(&value, which, ordinal);
      return static_cast<uint32_t>(value);
    };
    std::array<char, 256> name{};
    api->deviceGetName(name.data(), name.size() - 1, ordinal);
    uint32_t capability =
        attribute(kComputeCapabilityMajor) * 10 + attribute(kComputeCapabilityMinor);
    return {.name = name.data(),
            .kind = NNC_DEVICE_GPU,
            .units = attribute(kMultiprocessorCount),
            .maxThreads = attribute(kMaxThreadsPerBlock),
            .maxSharedBytes = attribute(kMaxSharedMemoryPerBlockOptIn),
            .maxBindings = (kArgumentBytes - kMaxWords * sizeof(int32_t)) / sizeof(Address),
            .maxWorkgroups = attribute(kMaxGridDimX),
            .bindsOverlaps = true,
            .computeCapability = capability,
            .subgroupSizes = {kWarpSize},
            .vendor = "nvidia",
            .matrixUnit = capability >= 70 && !isTuringWithoutTensorCores(name.data())};
  }

  std::shared_ptr<const Api> api = std::make_shared<Api>();
  std::optional<Queue> host;
};

} // namespace
} // namespace nnc::runtime::cuda

std::unique_ptr<nnc::runtime::Driver> nnc::runtime::loadCudaDriver(const DriverOptions &options) {
  return std::make_unique<cuda::CudaDriver>(options.host);
}
