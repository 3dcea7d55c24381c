#include "runtime/vulkan/Adapter.h"

#include "runtime/core/GpuModels.h"
#include "runtime/vulkan/Features.h"

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <set>

namespace nnc::runtime::vulkan {
namespace {

/// For drivers that do not count their multiprocessors. Too many costs less than too few.
constexpr uint32_t kGpuUnits = 32;
constexpr uint32_t kSoftwareUnits = 4;
/// Its macro is among the provisional ones, which the core header leaves out.
constexpr const char *kPortabilitySubset = "VK_KHR_portability_subset";

template <typename Extension>
Extension queryProperties(const Instance &vk, VkPhysicalDevice device, VkStructureType type) {
  // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): the driver fills it in.
  Extension extension{.sType = type};
  VkPhysicalDeviceProperties2 all{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                  .pNext = &extension};
  vk.vkGetPhysicalDeviceProperties2(device, &all);
  return extension;
}

using Extensions = std::set<std::string>;

Extensions findExtensions(const Instance &vk, VkPhysicalDevice device) {
  Extensions names;
  for (const auto &extension : enumerate<VkExtensionProperties>([&](auto... list) {
         check(vk.vkEnumerateDeviceExtensionProperties(device, nullptr, list...),
               "list extensions");
       }))
    names.insert(extension.extensionName);
  return names;
}

std::vector<VkQueueFamilyProperties> findFamilies(const Instance &vk, VkPhysicalDevice device) {
  return enumerate<VkQueueFamilyProperties>(
      [&](auto... list) { vk.vkGetPhysicalDeviceQueueFamilyProperties(device, list...); });
}

/// A family without graphics is best: NVIDIA's driver then gives workgroups over twice the shared
/// memory of a multiprocessor, so more of them run at once.
std::optional<uint32_t> findComputeFamily(const Instance &vk, VkPhysicalDevice device) {
  constexpr VkQueueFlags kCompute = VK_QUEUE_COMPUTE_BIT, kBoth = kCompute | VK_QUEUE_GRAPHICS_BIT;
  const char *forced = std::getenv("NNC_VULKAN_GRAPHICS_QUEUE");
  bool prefersGraphics = forced && std::string_view(forced) == "1";
  auto families = findFamilies(vk, device);
  for (VkQueueFlags wanted : {prefersGraphics ? kBoth : kCompute, kBoth, kCompute})
    for (uint32_t family = 0; family < families.size(); ++family)
      if ((families[family].queueFlags & kBoth) == wanted)
        return family;
  return std::nullopt;
}

void takeFamily(const Instance &vk, Adapter &adapter, uint32_t family) {
  adapter.queueFamily = family;
  adapter.facts.computeQueue =
      !(findFamilies(vk, adapter.handle)[family].queueFlags & VK_QUEUE_GRAPHICS_BIT);
}

uint32_t countUnits(const Instance &vk, const Adapter &adapter, const Extensions &extensions) {
  if (extensions.contains(VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME))
    return queryProperties<VkPhysicalDeviceShaderSMBuiltinsPropertiesNV>(
               vk, adapter.handle,
               VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV)
        .shaderSMCount;
  if (extensions.contains(VK_AMD_SHADER_CORE_PROPERTIES_EXTENSION_NAME)) {
    auto cores = queryProperties<VkPhysicalDeviceShaderCorePropertiesAMD>(
        vk, adapter.handle, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_AMD);
    return cores.shaderEngineCount * cores.shaderArraysPerEngineCount *
           cores.computeUnitsPerShaderArray;
  }
  if (extensions.contains(VK_ARM_SHADER_CORE_BUILTINS_EXTENSION_NAME))
    return queryProperties<VkPhysicalDeviceShaderCoreBuiltinsPropertiesARM>(
               vk, adapter.handle,
               VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_BUILTINS_PROPERTIES_ARM)
        .shaderCoreCount;
  if (adapter.facts.kind == NNC_DEVICE_SOFTWARE)
    return kSoftwareUnits;
  return unitsByName(adapter.facts.name).value_or(kGpuUnits);
}

/// For a device with Vulkan 1.2.
VkDriverId driverOf(const Instance &vk, VkPhysicalDevice device) {
  return queryProperties<VkPhysicalDeviceDriverProperties>(
             vk, device, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES)
      .driverID;
}

/// AMD's own driver lists matrices for GPUs that have no unit for them. That unit came with RDNA3,
/// and so did the instruction for dot products of mixed signs.
bool claimsMatricesFalsely(VkDriverId driver, const VkPhysicalDeviceVulkan13Properties &limits) {
  return (driver == VK_DRIVER_ID_AMD_PROPRIETARY || driver == VK_DRIVER_ID_AMD_OPEN_SOURCE) &&
         !limits.integerDotProduct4x8BitPackedMixedSignednessAccelerated;
}

bool canKeepStatistics(const Instance &vk, VkPhysicalDevice device, const Extensions &extensions) {
  if (!extensions.contains(VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME))
    return false;
  VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR has{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR};
  VkPhysicalDeviceFeatures2 all{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
                                .pNext = &has};
  vk.vkGetPhysicalDeviceFeatures2(device, &all);
  return has.pipelineExecutableInfo;
}

/// Each M and N with M x N x N products of f16 matrices, into both f16 and f32, and those of them
/// with products of bf16 into f32.
void findMatrixShapes(const Instance &vk, VkPhysicalDevice device, DeviceFacts &facts) {
  auto query = vk.find<PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR>(
      "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR");
  if (!query)
    return;
  std::set<MatrixShape> intoHalf, intoFloat, fromBfloat;
  for (const auto &shape : enumerate<VkCooperativeMatrixPropertiesKHR>(
           [&](auto... list) { check(query(device, list...), "list matrix shapes"); },
           {.sType = VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR,
            .scope = VK_SCOPE_SUBGROUP_KHR})) {
    if (shape.scope != VK_SCOPE_SUBGROUP_KHR || shape.NSize != shape.KSize ||
        shape.BType != shape.AType || shape.CType != shape.ResultType)
      continue;
    auto is = [&](int32_t operand, int32_t sum) {
      return shape.AType == operand && shape.CType == sum;
    };
    if (is(VK_COMPONENT_TYPE_FLOAT16_KHR, VK_COMPONENT_TYPE_FLOAT16_KHR))
      intoHalf.insert({shape.MSize, shape.NSize});
    if (is(VK_COMPONENT_TYPE_FLOAT16_KHR, VK_COMPONENT_TYPE_FLOAT32_KHR))
      intoFloat.insert({shape.MSize, shape.NSize});
    if (is(BfloatFeatures::kComponentType, VK_COMPONENT_TYPE_FLOAT32_KHR))
      fromBfloat.insert({shape.MSize, shape.NSize});
  }
  std::ranges::set_intersection(intoHalf, intoFloat, std::back_inserter(facts.halfMatrices));
  std::ranges::set_intersection(facts.halfMatrices, fromBfloat,
                                std::back_inserter(facts.bfloatMatrices));
}

Level levelOf(bool halves, bool matrices, bool bfloat) {
  if (matrices)
    return bfloat ? Level::BfloatMatrices : Level::HalfMatrices;
  return halves ? Level::Halves : Level::Subgroups;
}

/// For a device with Vulkan 1.3.
void describeSubgroups(const Instance &vk, Adapter &adapter, const Extensions &extensions) {
  Features has(levelOf(true, extensions.contains(VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME),
                       extensions.contains(BfloatFeatures::kExtension)),
               extensions.contains(VK_EXT_PIPELINE_ROBUSTNESS_EXTENSION_NAME));
  vk.vkGetPhysicalDeviceFeatures2(adapter.handle, &has.all);
  if (!has.v13.subgroupSizeControl || !has.v13.computeFullSubgroups)
    return;

  auto limits = queryProperties<VkPhysicalDeviceVulkan13Properties>(
      vk, adapter.handle, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES);
  adapter.choosesSubgroupSize = limits.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT;
  if (adapter.choosesSubgroupSize)
    adapter.facts.maxSubgroups = limits.maxComputeWorkgroupSubgroups;
  if (adapter.choosesSubgroupSize || limits.minSubgroupSize == limits.maxSubgroupSize)
    for (uint32_t size = limits.minSubgroupSize; size && size <= limits.maxSubgroupSize; size *= 2)
      adapter.facts.subgroupSizes.push_back(size);
  // MoltenVK's least size is that of a quad, but Apple's GPUs have no other width than 32.
  if (!adapter.choosesSubgroupSize)
    adapter.facts.minSubgroupSize =
        adapter.facts.vendor == "apple" ? limits.maxSubgroupSize : limits.minSubgroupSize;
  adapter.maxSubgroupSize = limits.maxSubgroupSize;

  adapter.skipsChecks = has.robustness.pipelineRobustness && adapter.hasFullSubgroups();
  adapter.hasDeviceScope = has.v12.vulkanMemoryModelDeviceScope;
  adapter.facts.shaderF16 = has.v12.shaderFloat16 && has.v11.storageBuffer16BitAccess;
  if (has.matrices.cooperativeMatrix && has.v12.vulkanMemoryModel && adapter.facts.shaderF16 &&
      !claimsMatricesFalsely(driverOf(vk, adapter.handle), limits))
    findMatrixShapes(vk, adapter.handle, adapter.facts);
  if (!has.bfloat.shaderBFloat16Type || !has.bfloat.shaderBFloat16CooperativeMatrix)
    adapter.facts.bfloatMatrices.clear();
}

std::optional<Adapter> describe(const Instance &vk, VkPhysicalDevice device) {
  VkPhysicalDeviceProperties properties;
  vk.vkGetPhysicalDeviceProperties(device, &properties);
  std::optional<uint32_t> family = findComputeFamily(vk, device);
  if (properties.apiVersion < VK_API_VERSION_1_1 || !family)
    return std::nullopt;

  const VkPhysicalDeviceLimits &limits = properties.limits;
  bool software = properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
  Adapter adapter{
      .handle = device,
      .compiler =
          concat(properties.vendorID, " ", properties.deviceID, " ", properties.driverVersion, " ",
                 std::string(std::begin(properties.pipelineCacheUUID),
                             std::end(properties.pipelineCacheUUID))),
      .facts = {.name = properties.deviceName,
                .kind = software ? NNC_DEVICE_SOFTWARE : NNC_DEVICE_GPU,
                .integrated = properties.deviceType != VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU,
                .maxThreads = std::min(limits.maxComputeWorkGroupInvocations,
                                       limits.maxComputeWorkGroupSize[0]),
                .maxSharedBytes = limits.maxComputeSharedMemorySize,
                .maxBindings = std::min(limits.maxPerStageDescriptorStorageBuffers,
                                        limits.maxDescriptorSetStorageBuffers),
                .maxBufferBytes = limits.maxStorageBufferRange,
                .maxWorkgroups = limits.maxComputeWorkGroupCount[0],
                .bufferAlignment =
                    std::max<uint32_t>(limits.minStorageBufferOffsetAlignment, kBufferAlignment),
                .bindsOverlaps = true}};
  takeFamily(vk, adapter, *family);
  Extensions extensions = findExtensions(vk, device);
  adapter.facts.units = std::max(countUnits(vk, adapter, extensions), 1U);
  adapter.facts.vendor = vendorById(properties.vendorID);
  adapter.isPortabilitySubset = extensions.contains(kPortabilitySubset);
  adapter.keepsStatistics = canKeepStatistics(vk, device, extensions);
  uint32_t version = std::min(vk.version, properties.apiVersion);
  if (version < VK_API_VERSION_1_2)
    return adapter;
  // Asahi's driver gives Mesa's number for the maker's. Older headers lack its name,
  // MESA_HONEYKRISP.
  if (constexpr int32_t kHoneykrisp = 26; driverOf(vk, device) == kHoneykrisp)
    adapter.facts.vendor = "apple";
  auto floats = queryProperties<VkPhysicalDeviceFloatControlsProperties>(
      vk, device, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FLOAT_CONTROLS_PROPERTIES);
  adapter.keepsInfinities = floats.shaderSignedZeroInfNanPreserveFloat32;
  adapter.keepsHalfSubnormals =
      floats.shaderDenormPreserveFloat16 && adapter.facts.vendor != "nvidia" &&
      floats.denormBehaviorIndependence == VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL;
  if (version >= VK_API_VERSION_1_3 && adapter.keepsInfinities)
    describeSubgroups(vk, adapter, extensions);
  if (!floats.shaderSignedZeroInfNanPreserveFloat16 || !floats.shaderRoundingModeRTEFloat16) {
    adapter.facts.shaderF16 = false;
    adapter.facts.halfMatrices.clear();
    adapter.facts.bfloatMatrices.clear();
  }
  adapter.facts.matrixUnit =
      !adapter.facts.halfMatrices.empty() && !isTuringWithoutTensorCores(adapter.facts.name);
  return adapter;
}

} // namespace

std::vector<Adapter> findAdapters(const Instance &vk) {
  std::vector<Adapter> adapters;
  for (VkPhysicalDevice device : enumerate<VkPhysicalDevice>([&](auto... list) {
         check(vk.vkEnumeratePhysicalDevices(vk.handle, list...), "find a device");
       }))
    if (std::optional<Adapter> adapter = describe(vk, device))
      adapters.push_back(std::move(*adapter));
  return adapters;
}

Adapter findHostAdapter(const Instance &vk, const nnc_host_desc &host) {
  auto *physical = static_cast<VkPhysicalDevice>(required(host.adapter, "adapter"));
  std::optional<Adapter> adapter = describe(vk, physical);
  if (!adapter)
    fail(NNC_NO_DEVICE, "it lacks Vulkan 1.1, or a compute queue");
  adapter->keepsStatistics = false;
  if (!host.device)
    return *adapter;

  auto families = findFamilies(vk, physical);
  if (host.queue_family >= families.size() ||
      !(families[host.queue_family].queueFlags & VK_QUEUE_COMPUTE_BIT))
    fail(NNC_INVALID_ARGUMENT, "its queue family ", host.queue_family,
         " cannot run compute shaders");
  takeFamily(vk, *adapter, host.queue_family);

  auto isEnabled = [&](Level level, bool unchecked = false) {
    Features features(level, unchecked);
    features.enable(adapter->hasDeviceScope);
    return host.create_info &&
           features.areEnabledBy(*static_cast<const VkDeviceCreateInfo *>(host.create_info));
  };
  adapter->skipsChecks &= isEnabled(Level::Subgroups, true);
  if (!isEnabled(Level::Subgroups)) {
    adapter->facts.subgroupSizes.clear();
    adapter->facts.minSubgroupSize = 0;
  }
  if (!isEnabled(Level::Halves))
    adapter->facts.shaderF16 = false;
  if (!isEnabled(Level::HalfMatrices))
    adapter->facts.halfMatrices.clear();
  if (!isEnabled(Level::BfloatMatrices))
    adapter->facts.bfloatMatrices.clear();
  return *adapter;
}

Needs needsOf(const Adapter &adapter, const Requirements &requirements) {
  bool matrices = requirements.cooperativeMatrix != 0;
  Needs needs;
  if (adapter.isPortabilitySubset)
    needs.extensions.push_back(kPortabilitySubset);
  if (!matrices && !requirements.shaderF16 && !requirements.subgroupSize &&
      !requirements.minSubgroupSize)
    return needs;
  auto features = std::make_shared<Features>(
      levelOf(requirements.shaderF16, matrices, requirements.cooperativeBf16), adapter.skipsChecks);
  features->enable(adapter.hasDeviceScope);
  needs.features = features->enabledNames();
  // Without VkPhysicalDeviceFeatures2, which would forbid the host's pEnabledFeatures.
  needs.nativeFeatures = {features, &features->v11};
  std::ranges::copy(features->extensions(), std::back_inserter(needs.extensions));
  return needs;
}

/// Enables nothing that a variant cannot ask for, so that validation catches a kernel that uses it.
VkDevice createDevice(const Instance &vk, const Adapter &adapter) {
  Features features(levelOf(adapter.facts.shaderF16, !adapter.facts.halfMatrices.empty(),
                            !adapter.facts.bfloatMatrices.empty()),
                    adapter.skipsChecks);
  features.enable(adapter.hasDeviceScope);

  float priority = 1;
  VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                .queueFamilyIndex = adapter.queueFamily,
                                .queueCount = 1,
                                .pQueuePriorities = &priority};
  std::vector<const char *> extensions = features.extensions();
  if (adapter.isPortabilitySubset)
    extensions.push_back(kPortabilitySubset);
  void *chain = adapter.hasFullSubgroups() || adapter.facts.shaderF16 ? &features.all : nullptr;
  VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR statistics{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR,
      .pNext = chain,
      .pipelineExecutableInfo = VK_TRUE};
  if (adapter.keepsStatistics) {
    extensions.push_back(VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME);
    chain = &statistics;
  }
  VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                          .pNext = chain,
                          .queueCreateInfoCount = 1,
                          .pQueueCreateInfos = &queue,
                          .enabledExtensionCount = static_cast<uint32_t>(extensions.size()),
                          .ppEnabledExtensionNames = extensions.data()};
  VkDevice device = VK_NULL_HANDLE;
  check(vk.vkCreateDevice(adapter.handle, &info, nullptr, &device), "open the device");
  return device;
}

} // namespace nnc::runtime::vulkan
