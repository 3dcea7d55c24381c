// The WebGPU back end: finds wgpu-native's adapters, and opens them.
#include "runtime/webgpu/Device.h"

#include <algorithm>

namespace nnc::runtime::webgpu {
namespace {

/// wgpu-native changes its structures' layouts between major versions.
constexpr uint32_t kMajorVersion = 27;

// WebGPU does not count multiprocessors. Too many costs less than too few.
constexpr uint32_t kDiscreteUnits = 128;
constexpr uint32_t kIntegratedUnits = 32;
constexpr uint32_t kSoftwareUnits = 4;

// PCI vendors.
constexpr uint32_t kNvidia = 0x10de;
constexpr uint32_t kApple = 0x106b;
constexpr uint32_t kAmd = 0x1002;

constexpr auto kSubgroups = static_cast<WGPUFeatureName>(WGPUNativeFeature_Subgroup);

/// wgpu-native does not pass on the adapter's `subgroupMinSize`.
uint32_t minSubgroupSizeOf(const WGPUAdapterInfo &info) {
  constexpr uint32_t kLeastInWebGpu = 4;
  if (info.vendorID == kNvidia || info.vendorID == kApple || info.vendorID == kAmd)
    return 32;
  // Lavapipe's subgroup is a vector of floats, and its name is like "llvmpipe (LLVM 21.1, 256
  // bits)".
  std::string name = textOf(info.device);
  for (uint32_t lanes : {8, 16})
    if (name.starts_with("llvmpipe") && name.ends_with(concat(" ", 32 * lanes, " bits)")))
      return lanes;
  return kLeastInWebGpu;
}

std::shared_ptr<const Api> loadApi() {
  try {
    return std::make_shared<Api>();
  } catch (const Error &error) {
    fail(error.code, error.what(), "; NNC_WGPU_LIBRARY can name the library of wgpu-native ",
         kMajorVersion);
  }
}

class WebGpuDriver final : public Driver {
public:
  WebGpuDriver() {
    // A build from source has no version.
    if (uint32_t major = api->GetVersion() >> 24; major != 0 && major != kMajorVersion)
      fail(NNC_NO_DEVICE, "wgpu-native is version ", major, ", not ", kMajorVersion);

    // OpenGL would add the same GPUs again, with lower limits.
    WGPUInstanceExtras extras{.chain = {.sType = static_cast<WGPUSType>(WGPUSType_InstanceExtras)},
                              .backends = WGPUInstanceBackend_Primary};
    WGPUInstanceDescriptor descriptor{.nextInChain = &extras.chain};
    instance.reset(api->CreateInstance(&descriptor));
    if (!instance)
      fail(NNC_NO_DEVICE, "wgpu-native does not start");

    std::vector<WGPUAdapter> found(
        api->InstanceEnumerateAdapters(instance.get(), nullptr, nullptr));
    if (found.empty())
      fail(NNC_NO_DEVICE, "wgpu-native finds no adapter; on Linux it needs a Vulkan driver");
    api->InstanceEnumerateAdapters(instance.get(), nullptr, found.data());
    for (WGPUAdapter adapter : found)
      adapters.emplace_back(adapter, api->AdapterRelease);
  }

  std::vector<DeviceFacts> devices() override {
    std::vector<DeviceFacts> list;
    list.reserve(adapters.size());
    for (const auto &adapter : adapters)
      list.push_back(describe(adapter.get()));
    return list;
  }

  /// One device serves many bundles, so it gets all that a variant could need of this adapter.
  std::unique_ptr<Device> open(size_t index) override {
    WGPUAdapter adapter = adapters[index].get();
    DeviceFacts facts = describe(adapter);
    std::vector<WGPUFeatureName> features;
    if (facts.shaderF16)
      features.push_back(WGPUFeatureName_ShaderF16);
    if (facts.minSubgroupSize)
      features.push_back(kSubgroups);
    return makeDevice(std::make_unique<Context>(api, adapter, limitsOf(adapter), features));
  }

private:
  WGPULimits limitsOf(WGPUAdapter adapter) const {
    WGPULimits limits{};
    api->AdapterGetLimits(adapter, &limits);
    return limits;
  }

  DeviceFacts describe(WGPUAdapter adapter) const {
    WGPUAdapterInfo info{.adapterType = WGPUAdapterType_Unknown};
    api->AdapterGetInfo(adapter, &info);
    bool software = info.adapterType == WGPUAdapterType_CPU;
    bool discrete = info.adapterType == WGPUAdapterType_DiscreteGPU;
    WGPULimits limits = limitsOf(adapter);
    DeviceFacts facts{
        .name = textOf(info.device),
        .kind = software ? NNC_DEVICE_SOFTWARE : NNC_DEVICE_GPU,
        .integrated = !discrete,
        .units = discrete   ? kDiscreteUnits
                 : software ? kSoftwareUnits
                            : kIntegratedUnits,
        .maxThreads =
            std::min(limits.maxComputeInvocationsPerWorkgroup, limits.maxComputeWorkgroupSizeX),
        .maxSharedBytes = limits.maxComputeWorkgroupStorageSize,
        .maxBindings =
            std::min(limits.maxStorageBuffersPerShaderStage, limits.maxBindingsPerBindGroup - 1),
        .maxBufferBytes = std::min(limits.maxStorageBufferBindingSize, limits.maxBufferSize),
        .maxWorkgroups = limits.maxComputeWorkgroupsPerDimension};
    facts.shaderF16 = api->AdapterHasFeature(adapter, WGPUFeatureName_ShaderF16);
    if (api->AdapterHasFeature(adapter, kSubgroups))
      facts.minSubgroupSize = minSubgroupSizeOf(info);
    api->AdapterInfoFreeMembers(info);
    return facts;
  }

  std::shared_ptr<const Api> api = loadApi();
  std::unique_ptr<WGPUInstanceImpl, void (*)(WGPUInstance)> instance{nullptr, api->InstanceRelease};
  std::vector<std::unique_ptr<WGPUAdapterImpl, void (*)(WGPUAdapter)>> adapters;
};

} // namespace
} // namespace nnc::runtime::webgpu

std::unique_ptr<nnc::runtime::Driver> nnc::runtime::loadWebGpuDriver(const DriverOptions &) {
  return std::make_unique<webgpu::WebGpuDriver>();
}
