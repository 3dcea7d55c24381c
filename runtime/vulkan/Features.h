// The optional features that variants can require.
#pragma once

#include "runtime/vulkan/Instance.h"

namespace nnc::runtime::vulkan {

/// The features beyond Vulkan 1.1, all off, for asking or for enabling.
struct Features {
  explicit Features(bool withMatrices) {
    all.pNext = &v11;
    v11.pNext = &v12;
    v12.pNext = &v13;
    v13.pNext = withMatrices ? &matrices : nullptr;
  }
  Features(const Features &) = delete;
  Features &operator=(const Features &) = delete;

  /// Turns on what variants with a subgroup size need and, if it was made with them, matrices.
  void enable(bool deviceScope);
  std::vector<const char *> enabledNames() const;
  /// Whether the host's device has all that is on here.
  bool areEnabledBy(const VkDeviceCreateInfo &info) const;

  VkPhysicalDeviceFeatures2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
  VkPhysicalDeviceVulkan11Features v11{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES};
  VkPhysicalDeviceVulkan12Features v12{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
  VkPhysicalDeviceVulkan13Features v13{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES};
  VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrices{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR};
};

} // namespace nnc::runtime::vulkan
