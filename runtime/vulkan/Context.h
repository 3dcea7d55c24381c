// An open Vulkan device with its queue, and the objects that all else is built from.
#pragma once

#include "runtime/vulkan/Adapter.h"

namespace nnc::runtime::vulkan {

class Context {
public:
  Context(std::shared_ptr<const Instance> instance, Adapter adapter);
  Context(const Context &) = delete;
  Context &operator=(const Context &) = delete;
  ~Context() { vk->vkDestroyDevice(device, nullptr); }

  void wait() const;

  const std::shared_ptr<const Instance> vk;
  const Adapter adapter;
  VkDevice device;
  VkQueue queue = VK_NULL_HANDLE;
};

/// Owns a handle, which the instance's function `Destroy` frees.
template <typename Handle, auto Destroy>
struct Owned {
  explicit Owned(const Context &context) : context(context) {}
  Owned(const Owned &) = delete;
  Owned &operator=(const Owned &) = delete;
  ~Owned() { (*context.vk.*Destroy)(context.device, handle, nullptr); }

  const Context &context;
  Handle handle = VK_NULL_HANDLE;
};

/// A buffer with memory of its own.
struct Allocation {
  /// The memory has all the `required` properties, and the `preferred` ones where it can.
  Allocation(const Context &context, uint64_t bytes, VkMemoryPropertyFlags required,
             VkMemoryPropertyFlags preferred);

  Owned<VkDeviceMemory, &Instance::vkFreeMemory> memory;
  Owned<VkBuffer, &Instance::vkDestroyBuffer> buffer;
};

/// One side of a barrier.
struct Access {
  VkPipelineStageFlags stages;
  VkAccessFlags kinds;
};

class CommandBuffer {
public:
  explicit CommandBuffer(const Context &context);

  /// Drops what was recorded before.
  void begin(VkCommandBufferUsageFlags usage);
  void barrier(Access before, Access after);
  void end();
  void submit();

  VkCommandBuffer handle = VK_NULL_HANDLE;

private:
  const Context &context;
  Owned<VkCommandPool, &Instance::vkDestroyCommandPool> pool;
};

} // namespace nnc::runtime::vulkan
