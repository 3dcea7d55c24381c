// An open Vulkan device with its queue, and the objects that all else is built from.
#pragma once

#include "runtime/core/KernelCache.h"
#include "runtime/vulkan/Adapter.h"

namespace nnc::runtime::vulkan {

/// One side of a barrier.
struct Access {
  VkPipelineStageFlags stages;
  VkAccessFlags kinds;
};

constexpr Access kKernels{VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                          VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT};
constexpr Access kKernelWrites{VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_ACCESS_SHADER_WRITE_BIT};
constexpr Access kCopies{VK_PIPELINE_STAGE_TRANSFER_BIT,
                         VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT};
constexpr Access kKernelsAndCopies{kKernels.stages | kCopies.stages,
                                   kKernels.kinds | kCopies.kinds};

class Context {
public:
  Context(std::shared_ptr<const Instance> instance, Adapter adapter);
  /// Uses the host's device, and leaves it alive.
  Context(std::shared_ptr<const Instance> instance, Adapter adapter, const nnc_host_desc &host);
  Context(const Context &) = delete;
  Context &operator=(const Context &) = delete;
  ~Context();

  void wait() const;
  void barrier(VkCommandBuffer commands, Access before, Access after) const;

  const std::shared_ptr<const Instance> vk;
  const Adapter adapter;
  VkDevice device;
  VkQueue queue = VK_NULL_HANDLE;
  const bool adopted = false;
  /// Where compiled pipelines are kept: in the host's cache if it has given one, or else on disk.
  const VkPipelineCache hostCache = VK_NULL_HANDLE;
  const std::optional<KernelCache> diskCache =
      KernelCache::fromEnvironment("NNC_VULKAN_CACHE", "vulkan", adapter.facts.kind);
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

class CommandBuffer {
public:
  explicit CommandBuffer(const Context &context);

  /// Drops what was recorded before.
  void begin(VkCommandBufferUsageFlags usage);
  void barrier(Access before, Access after) { context.barrier(handle, before, after); }
  void end();
  void submit(VkFence done = VK_NULL_HANDLE);

  VkCommandBuffer handle = VK_NULL_HANDLE;

private:
  const Context &context;
  Owned<VkCommandPool, &Instance::vkDestroyCommandPool> pool;
};

} // namespace nnc::runtime::vulkan
