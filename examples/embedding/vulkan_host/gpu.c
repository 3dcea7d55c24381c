#include "gpu.h"

#include <stdio.h>
#include <stdlib.h>

static void check(VkResult result, const char *call) {
  if (result < VK_SUCCESS) {
    fprintf(stderr, "%s: VkResult %d\n", call, result);
    exit(1);
  }
}

#define VK(call) check(call, #call)

void findGpu(Gpu *gpu) {
  VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                   .apiVersion = VK_API_VERSION_1_3};
  VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                               .pApplicationInfo = &application};
  VK(vkCreateInstance(&info, NULL, &gpu->instance));
  uint32_t count = 1;
  VK(vkEnumeratePhysicalDevices(gpu->instance, &count, &gpu->physical));

  VkQueueFamilyProperties families[16];
  uint32_t familyCount = count ? 16 : 0;
  if (count)
    vkGetPhysicalDeviceQueueFamilyProperties(gpu->physical, &familyCount, families);
  for (gpu->family = 0; gpu->family < familyCount; ++gpu->family)
    if (families[gpu->family].queueFlags & VK_QUEUE_COMPUTE_BIT)
      return;
  check(VK_ERROR_INITIALIZATION_FAILED, "no device has a compute queue");
}

void openGpu(Gpu *gpu, const VkDeviceCreateInfo *info) {
  VK(vkCreateDevice(gpu->physical, info, NULL, &gpu->device));
  vkGetDeviceQueue(gpu->device, gpu->family, 0, &gpu->queue);

  VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                  .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                  .queueFamilyIndex = gpu->family};
  VK(vkCreateCommandPool(gpu->device, &pool, NULL, &gpu->pool));
  VkCommandBufferAllocateInfo commands = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                          .commandPool = gpu->pool,
                                          .commandBufferCount = kFramesInFlight};
  VK(vkAllocateCommandBuffers(gpu->device, &commands, gpu->commands));
  VkFenceCreateInfo fence = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO,
                             .flags = VK_FENCE_CREATE_SIGNALED_BIT};
  for (int i = 0; i < kFramesInFlight; ++i)
    VK(vkCreateFence(gpu->device, &fence, NULL, &gpu->fences[i]));
}

void closeGpu(Gpu *gpu) {
  for (int i = 0; i < kFramesInFlight; ++i)
    vkDestroyFence(gpu->device, gpu->fences[i], NULL);
  vkDestroyCommandPool(gpu->device, gpu->pool, NULL);
  vkDestroyDevice(gpu->device, NULL);
  vkDestroyInstance(gpu->instance, NULL);
}

VkCommandBuffer beginFrame(const Gpu *gpu, uint32_t frame) {
  uint32_t slot = frame % kFramesInFlight;
  VK(vkWaitForFences(gpu->device, 1, &gpu->fences[slot], VK_TRUE, UINT64_MAX));
  VK(vkResetFences(gpu->device, 1, &gpu->fences[slot]));
  VkCommandBufferBeginInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                   .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
  VK(vkBeginCommandBuffer(gpu->commands[slot], &info));
  return gpu->commands[slot];
}

void submitFrame(const Gpu *gpu, uint32_t frame) {
  uint32_t slot = frame % kFramesInFlight;
  VK(vkEndCommandBuffer(gpu->commands[slot]));
  VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                       .commandBufferCount = 1,
                       .pCommandBuffers = &gpu->commands[slot]};
  VK(vkQueueSubmit(gpu->queue, 1, &info, gpu->fences[slot]));
}

Buffer createBuffer(const Gpu *gpu, VkDeviceSize bytes, VkMemoryPropertyFlags properties) {
  Buffer buffer;
  VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                             .size = bytes,
                             .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                      VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                      VK_BUFFER_USAGE_TRANSFER_DST_BIT};
  VK(vkCreateBuffer(gpu->device, &info, NULL, &buffer.handle));

  VkMemoryRequirements needs;
  vkGetBufferMemoryRequirements(gpu->device, buffer.handle, &needs);
  VkPhysicalDeviceMemoryProperties memory;
  vkGetPhysicalDeviceMemoryProperties(gpu->physical, &memory);
  uint32_t type = 0;
  while (!(needs.memoryTypeBits >> type & 1) ||
         (memory.memoryTypes[type].propertyFlags & properties) != properties)
    ++type;
  VkMemoryAllocateInfo request = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                  .allocationSize = needs.size,
                                  .memoryTypeIndex = type};
  VK(vkAllocateMemory(gpu->device, &request, NULL, &buffer.memory));
  VK(vkBindBufferMemory(gpu->device, buffer.handle, buffer.memory, 0));
  return buffer;
}

void destroyBuffer(const Gpu *gpu, Buffer buffer) {
  vkDestroyBuffer(gpu->device, buffer.handle, NULL);
  vkFreeMemory(gpu->device, buffer.memory, NULL);
}

static void createSet(const Gpu *gpu, const VkDescriptorBufferInfo *buffers, uint32_t count,
                      Shader *shader) {
  VkDescriptorSetLayoutBinding bindings[kMostBindings];
  for (uint32_t i = 0; i < count; ++i)
    bindings[i] =
        (VkDescriptorSetLayoutBinding){.binding = i,
                                       .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                       .descriptorCount = 1,
                                       .stageFlags = VK_SHADER_STAGE_COMPUTE_BIT};
  VkDescriptorSetLayoutCreateInfo layout = {.sType =
                                                VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                            .bindingCount = count,
                                            .pBindings = bindings};
  VK(vkCreateDescriptorSetLayout(gpu->device, &layout, NULL, &shader->setLayout));

  VkDescriptorPoolSize size = {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, count};
  VkDescriptorPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                     .maxSets = 1,
                                     .poolSizeCount = 1,
                                     .pPoolSizes = &size};
  VK(vkCreateDescriptorPool(gpu->device, &pool, NULL, &shader->pool));
  VkDescriptorSetAllocateInfo request = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                         .descriptorPool = shader->pool,
                                         .descriptorSetCount = 1,
                                         .pSetLayouts = &shader->setLayout};
  VK(vkAllocateDescriptorSets(gpu->device, &request, &shader->set));
  VkWriteDescriptorSet write = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                .dstSet = shader->set,
                                .descriptorCount = count,
                                .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                .pBufferInfo = buffers};
  vkUpdateDescriptorSets(gpu->device, 1, &write, 0, NULL);
}

Shader createShader(const Gpu *gpu, const uint32_t *code, size_t bytes,
                    const VkDescriptorBufferInfo *buffers, uint32_t count) {
  Shader shader;
  createSet(gpu, buffers, count, &shader);
  VkPushConstantRange constants = {.stageFlags = VK_SHADER_STAGE_COMPUTE_BIT, .size = 16};
  VkPipelineLayoutCreateInfo layout = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                       .setLayoutCount = 1,
                                       .pSetLayouts = &shader.setLayout,
                                       .pushConstantRangeCount = 1,
                                       .pPushConstantRanges = &constants};
  VK(vkCreatePipelineLayout(gpu->device, &layout, NULL, &shader.layout));

  VkShaderModule module;
  VkShaderModuleCreateInfo source = {
      .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = bytes, .pCode = code};
  VK(vkCreateShaderModule(gpu->device, &source, NULL, &module));
  VkComputePipelineCreateInfo pipeline = {
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = module,
                .pName = "main"},
      .layout = shader.layout};
  VK(vkCreateComputePipelines(gpu->device, VK_NULL_HANDLE, 1, &pipeline, NULL, &shader.pipeline));
  vkDestroyShaderModule(gpu->device, module, NULL);
  return shader;
}

void destroyShader(const Gpu *gpu, Shader shader) {
  vkDestroyPipeline(gpu->device, shader.pipeline, NULL);
  vkDestroyPipelineLayout(gpu->device, shader.layout, NULL);
  vkDestroyDescriptorPool(gpu->device, shader.pool, NULL);
  vkDestroyDescriptorSetLayout(gpu->device, shader.setLayout, NULL);
}
