// The Vulkan that any application has already. Nothing here calls nnc. A failure ends the program.
#pragma once

#include <stddef.h>
#include <vulkan/vulkan.h>

enum { kFramesInFlight = 2, kMostBindings = 4 };

typedef struct {
  VkInstance instance;
  VkPhysicalDevice physical;
  uint32_t family;
  VkDevice device;
  VkQueue queue;
  VkCommandPool pool;
  VkCommandBuffer commands[kFramesInFlight];
  VkFence fences[kFramesInFlight];
} Gpu;

typedef struct {
  VkBuffer handle;
  VkDeviceMemory memory;
} Buffer;

// A compute shader with its storage buffers, and up to 16 bytes of push constants.
typedef struct {
  VkDescriptorSetLayout setLayout;
  VkDescriptorPool pool;
  VkDescriptorSet set;
  VkPipelineLayout layout;
  VkPipeline pipeline;
} Shader;

// Makes an instance of Vulkan 1.3, and chooses a physical device and its queue family.
void findGpu(Gpu *gpu);
// Makes the device, which needs one queue of `family`, and what frames need.
void openGpu(Gpu *gpu, const VkDeviceCreateInfo *info);
void closeGpu(Gpu *gpu);

// Waits for the frame that last had this one's command buffer.
VkCommandBuffer beginFrame(const Gpu *gpu, uint32_t frame);
void submitFrame(const Gpu *gpu, uint32_t frame);

// For storage and copies. Vulkan promises memory that is device-local, and memory that is
// host-visible and coherent.
Buffer createBuffer(const Gpu *gpu, VkDeviceSize bytes, VkMemoryPropertyFlags properties);
void destroyBuffer(const Gpu *gpu, Buffer buffer);

Shader createShader(const Gpu *gpu, const uint32_t *code, size_t bytes,
                    const VkDescriptorBufferInfo *buffers, uint32_t count);
void destroyShader(const Gpu *gpu, Shader shader);
