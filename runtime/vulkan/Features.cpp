#include "runtime/vulkan/Features.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>

namespace nnc::runtime::vulkan {
namespace {

struct Flag {
  int32_t structure;
  size_t offset;
};

/// A host can enable a feature in the structure of its Vulkan version, or in that of its extension.
struct Feature {
  const char *name;
  std::array<Flag, 2> flags;
};

#define NNC_FLAG(name, Structure, TYPE)                                                            \
  Flag { VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##TYPE, offsetof(VkPhysicalDevice##Structure, name) }
#define NNC_FEATURE(name, minor, Structure, TYPE)                                                  \
  Feature {                                                                                        \
    #name, {                                                                                       \
      NNC_FLAG(name, Vulkan1##minor##Features, VULKAN_1_##minor##_FEATURES),                       \
          NNC_FLAG(name, Structure##Features, TYPE##_FEATURES)                                     \
    }                                                                                              \
  }
constexpr Flag kMatrices =
    NNC_FLAG(cooperativeMatrix, CooperativeMatrixFeaturesKHR, COOPERATIVE_MATRIX_FEATURES_KHR);
constexpr Flag kRobustness =
    NNC_FLAG(pipelineRobustness, PipelineRobustnessFeaturesEXT, PIPELINE_ROBUSTNESS_FEATURES_EXT);
constexpr Flag kBfloat{BfloatFeatures::kStructureType,
                       offsetof(BfloatFeatures, shaderBFloat16Type)};
constexpr Flag kBfloatMatrices{BfloatFeatures::kStructureType,
                               offsetof(BfloatFeatures, shaderBFloat16CooperativeMatrix)};
constexpr std::array kFeatures{
    NNC_FEATURE(storageBuffer16BitAccess, 1, 16BitStorage, 16BIT_STORAGE),
    NNC_FEATURE(shaderFloat16, 2, ShaderFloat16Int8, SHADER_FLOAT16_INT8),
    NNC_FEATURE(shaderSubgroupExtendedTypes, 2, ShaderSubgroupExtendedTypes,
                SHADER_SUBGROUP_EXTENDED_TYPES),
    NNC_FEATURE(vulkanMemoryModel, 2, VulkanMemoryModel, VULKAN_MEMORY_MODEL),
    NNC_FEATURE(vulkanMemoryModelDeviceScope, 2, VulkanMemoryModel, VULKAN_MEMORY_MODEL),
    NNC_FEATURE(subgroupSizeControl, 3, SubgroupSizeControl, SUBGROUP_SIZE_CONTROL),
    NNC_FEATURE(computeFullSubgroups, 3, SubgroupSizeControl, SUBGROUP_SIZE_CONTROL),
    NNC_FEATURE(maintenance4, 3, Maintenance4, MAINTENANCE_4),
    Feature{"pipelineRobustness", {kRobustness, kRobustness}},
    Feature{"cooperativeMatrix", {kMatrices, kMatrices}},
    Feature{"shaderBFloat16Type", {kBfloat, kBfloat}},
    Feature{"shaderBFloat16CooperativeMatrix", {kBfloatMatrices, kBfloatMatrices}}};
#undef NNC_FEATURE
#undef NNC_FLAG

bool isEnabled(const Feature &feature, const void *chain) {
  while (chain) {
    VkBaseInStructure link{};
    std::memcpy(&link, chain, sizeof link);
    for (const Flag &flag : feature.flags) {
      VkBool32 enabled = VK_FALSE;
      if (link.sType == flag.structure)
        std::memcpy(&enabled, static_cast<const std::byte *>(chain) + flag.offset, sizeof enabled);
      if (enabled)
        return true;
    }
    chain = link.pNext;
  }
  return false;
}

} // namespace

void Features::enable(bool deviceScope) {
  v13.subgroupSizeControl = v13.computeFullSubgroups = VK_TRUE;
  // Every Vulkan 1.3 device has these, so a kernel for one may count on them.
  v12.shaderSubgroupExtendedTypes = v13.maintenance4 = VK_TRUE;
  robustness.pipelineRobustness = v11.pNext == &robustness;
  if (level < Level::Halves)
    return;
  v12.shaderFloat16 = v11.storageBuffer16BitAccess = VK_TRUE;
  if (level < Level::HalfMatrices)
    return;
  matrices.cooperativeMatrix = v12.vulkanMemoryModel = VK_TRUE;
  v12.vulkanMemoryModelDeviceScope = deviceScope;
  if (matrices.pNext)
    bfloat.shaderBFloat16Type = bfloat.shaderBFloat16CooperativeMatrix = VK_TRUE;
}

std::vector<const char *> Features::extensions() const {
  std::vector<const char *> names;
  if (v11.pNext == &robustness)
    names.push_back(VK_EXT_PIPELINE_ROBUSTNESS_EXTENSION_NAME);
  if (v13.pNext)
    names.push_back(VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME);
  if (matrices.pNext)
    names.push_back(BfloatFeatures::kExtension);
  return names;
}

std::vector<const char *> Features::enabledNames() const {
  std::vector<const char *> names;
  for (const Feature &feature : kFeatures)
    if (isEnabled(feature, &all))
      names.push_back(feature.name);
  return names;
}

bool Features::areEnabledBy(const VkDeviceCreateInfo &info) const {
  std::span enabled(info.ppEnabledExtensionNames, info.enabledExtensionCount);
  for (std::string_view name : extensions())
    if (!std::ranges::count(enabled, name))
      return false;
  return std::ranges::all_of(kFeatures, [&](const Feature &feature) {
    return !isEnabled(feature, &all) || isEnabled(feature, info.pNext);
  });
}

} // namespace nnc::runtime::vulkan
