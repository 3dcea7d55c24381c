// Unlike the example, it enables features by name.
#include "gpu.h"
#include "host.h"

#include <string.h>

#define TYPE(name) VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##name

static Gpu gpu;
static Buffer buffer;
static char *mapped;
static uint32_t frame;
static VkCommandBuffer commands;
static VkSemaphore gate;
static uint64_t holds;

void findDevice(nnc_host_desc *host) {
  findGpu(&gpu);
  host->api = "vulkan";
  host->instance = gpu.instance;
  host->adapter = gpu.physical;
  host->api_version = VK_API_VERSION_1_3;
}

static VkBool32 lists(const nnc_needs_info *needs, const char *name) {
  for (size_t i = 0; i < needs->feature_count; ++i)
    if (strcmp(needs->features[i], name) == 0)
      return VK_TRUE;
  return VK_FALSE;
}

static const void *chainFeatures(const nnc_needs_info *needs) {
  static VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrices = {
      TYPE(COOPERATIVE_MATRIX_FEATURES_KHR)};
  static VkPhysicalDevice16BitStorageFeatures storage = {TYPE(16BIT_STORAGE_FEATURES)};
  static VkPhysicalDeviceVulkan12Features v12 = {TYPE(VULKAN_1_2_FEATURES), &storage,
                                                 .timelineSemaphore = VK_TRUE};
  static VkPhysicalDeviceSubgroupSizeControlFeatures sizes = {TYPE(SUBGROUP_SIZE_CONTROL_FEATURES),
                                                              &v12};
  static VkPhysicalDeviceMaintenance4Features four = {TYPE(MAINTENANCE_4_FEATURES), &sizes};
#define ENABLE(structure, name) structure.name = lists(needs, #name)
  ENABLE(matrices, cooperativeMatrix);
  ENABLE(storage, storageBuffer16BitAccess);
  ENABLE(v12, shaderFloat16);
  ENABLE(v12, shaderSubgroupExtendedTypes);
  ENABLE(v12, vulkanMemoryModel);
  ENABLE(v12, vulkanMemoryModelDeviceScope);
  ENABLE(sizes, subgroupSizeControl);
  ENABLE(sizes, computeFullSubgroups);
  ENABLE(four, maintenance4);
  storage.pNext = matrices.cooperativeMatrix ? &matrices : NULL;
  return &four;
}

uint64_t openDevice(nnc_host_desc *host, const nnc_needs_info *needs) {
  static const float priority = 1;
  static VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                          .queueCount = 1,
                                          .pQueuePriorities = &priority};
  static VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                    .queueCreateInfoCount = 1,
                                    .pQueueCreateInfos = &queue};
  queue.queueFamilyIndex = gpu.family;
  info.pNext = chainFeatures(needs);
  info.enabledExtensionCount = needs->extension_count;
  info.ppEnabledExtensionNames = needs->extensions;
  openGpu(&gpu, &info);
  host->device = gpu.device;
  host->create_info = &info;
  host->queue = gpu.queue;
  host->queue_family = gpu.family;

  VkSemaphoreTypeCreateInfo type = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                    .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
  VkSemaphoreCreateInfo semaphore = {VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type};
  CHECK(vkCreateSemaphore(gpu.device, &semaphore, NULL, &gate) == VK_SUCCESS);
  holds = 0;
  buffer = createBuffer(&gpu, kHostBytes,
                        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
  CHECK(vkMapMemory(gpu.device, buffer.memory, 0, kHostBytes, 0, (void **)&mapped) == VK_SUCCESS);
  return (uint64_t)buffer.handle;
}

void closeDevice(void) {
  vkQueueWaitIdle(gpu.queue);
  vkDestroySemaphore(gpu.device, gate, NULL);
  destroyBuffer(&gpu, buffer);
  closeGpu(&gpu);
}

void writeBuffer(uint64_t offset, const void *data, size_t bytes) {
  vkQueueWaitIdle(gpu.queue);
  memcpy(mapped + offset, data, bytes);
}

void readBuffer(uint64_t offset, void *data, size_t bytes) {
  vkQueueWaitIdle(gpu.queue);
  memcpy(data, mapped + offset, bytes);
}

void *beginCommands(void) { return commands = beginFrame(&gpu, ++frame); }

// With the barriers that the header asks for, and no wider ones.
void recordCopy(nnc_buffer from, uint64_t offset) {
  VkPipelineStageFlags compute = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                       transfer = VK_PIPELINE_STAGE_TRANSFER_BIT;
  VkMemoryBarrier before = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_SHADER_WRITE_BIT,
                            VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT};
  VkMemoryBarrier after = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_TRANSFER_WRITE_BIT,
                           VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
  vkCmdPipelineBarrier(commands, compute, transfer, 0, 1, &before, 0, NULL, 0, NULL);
  VkBuffer source = (VkBuffer)from.handle; // NOLINT(performance-no-int-to-ptr)
  vkCmdCopyBuffer(commands, source, buffer.handle, 1,
                  &(VkBufferCopy){from.offset, offset, from.size});
  vkCmdPipelineBarrier(commands, transfer, compute | transfer, 0, 1, &after, 0, NULL, 0, NULL);
}

void submitCommands(void) { submitFrame(&gpu, frame); }

void holdQueue(void) {
  ++holds;
  VkPipelineStageFlags all = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
  VkTimelineSemaphoreSubmitInfo value = {.sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                         .waitSemaphoreValueCount = 1,
                                         .pWaitSemaphoreValues = &holds};
  VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                       .pNext = &value,
                       .waitSemaphoreCount = 1,
                       .pWaitSemaphores = &gate,
                       .pWaitDstStageMask = &all};
  CHECK(vkQueueSubmit(gpu.queue, 1, &info, VK_NULL_HANDLE) == VK_SUCCESS);
}

void releaseQueue(void) {
  VkSemaphoreSignalInfo info = {VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO, NULL, gate, holds};
  CHECK(vkSignalSemaphore(gpu.device, &info) == VK_SUCCESS);
}
