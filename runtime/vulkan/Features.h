// The optional features that variants can require.
#pragma once

#include "runtime/vulkan/Instance.h"

namespace nnc::runtime::vulkan {

/// From VK_KHR_shader_bfloat16, which is younger than the headers that most systems have.
struct BfloatFeatures {
  static constexpr const char *kExtension = "VK_KHR_shader_bfloat16";
  static constexpr int32_t kStructureType = 1000141000, kComponentType = 1000141000;

  int32_t sType = kStructureType;
  void *pNext = nullptr;
  VkBool32 shaderBFloat16Type = VK_FALSE;
  VkBool32 shaderBFloat16DotProduct = VK_FALSE;
  VkBool32 shaderBFloat16CooperativeMatrix = VK_FALSE;
};

/// What a variant for Vulkan 1.3 can need. Each level includes the one before it.
enum class Level : uint8_t { Subgroups, Halves, HalfMatrices, BfloatMatrices };

/// The features beyond Vulkan 1.1, all off, for asking or for enabling.
struct Features {
  /// `unchecked` adds the feature with which a pipeline can decline checks of bounds.
  explicit Features(Level level, bool unchecked = false) : level(level) {
    all.pNext = &v11;
    v11.pNext = unchecked ? static_cast<void *>(&robustness) : &v12;
    robustness.pNext = &v12;
    v12.pNext = &v13;
    v13.pNext = level >= Level::HalfMatrices ? &matrices : nullptr;
    matrices.pNext = level >= Level::BfloatMatrices ? &bfloat : nullptr;
  }
  Features(const Features &) = delete;
  Features &operator=(const Features &) = delete;

  /// Turns on what its level needs.
  void enable(bool deviceScope);
  std::vector<const char *> enabledNames() const;
  std::vector<const char *> extensions() const;
  /// Whether the host's device has all that is on here.
  bool areEnabledBy(const VkDeviceCreateInfo &info) const;

  Level level;
  VkPhysicalDeviceFeatures2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
  VkPhysicalDeviceVulkan11Features v11{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES};
  VkPhysicalDeviceVulkan12Features v12{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
  VkPhysicalDeviceVulkan13Features v13{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES};
  VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrices{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR};
  BfloatFeatures bfloat;
  VkPhysicalDevicePipelineRobustnessFeaturesEXT robustness{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_ROBUSTNESS_FEATURES_EXT};
};

} // namespace nnc::runtime::vulkan
