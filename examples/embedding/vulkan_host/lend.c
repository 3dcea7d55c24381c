#include "lend.h"

#include <stdio.h>
#include <stdlib.h>

void check(nnc_error *error) {
  if (error) {
    fprintf(stderr, "%s\n", nnc_error_message(error));
    exit(1);
  }
}

nnc_device *createDevice(Gpu *gpu, const nnc_bundle *bundle, const nnc_model_desc *model) {
  findGpu(gpu);
  nnc_host_desc host = {.size = sizeof host,
                        .api = "vulkan",
                        .instance = gpu->instance,
                        .adapter = gpu->physical,
                        .api_version = VK_API_VERSION_1_3,
                        .get_proc_address = (nnc_get_proc_address)vkGetInstanceProcAddr};
  nnc_needs *needs;
  check(nnc_needs_create(&host, bundle, model, &needs));
  const nnc_needs_info *enable = nnc_needs_describe(needs);

  float priority = 1;
  VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                   .queueFamilyIndex = gpu->family,
                                   .queueCount = 1,
                                   .pQueuePriorities = &priority};
  VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                             .pNext = enable->native_features,
                             .queueCreateInfoCount = 1,
                             .pQueueCreateInfos = &queue,
                             .enabledExtensionCount = enable->extension_count,
                             .ppEnabledExtensionNames = enable->extensions};
  openGpu(gpu, &info);

  host.device = gpu->device;
  host.create_info = &info;
  host.queue = gpu->queue;
  host.queue_family = gpu->family;
  nnc_device *device;
  check(nnc_device_adopt(&host, &device));
  nnc_needs_destroy(needs);
  return device;
}

void bindRange(nnc_model *model, nnc_role role, const char *name, VkDescriptorBufferInfo range) {
  check(nnc_model_bind(model, role, name,
                       &(nnc_buffer){(uint64_t)range.buffer, range.offset, range.range}));
}
