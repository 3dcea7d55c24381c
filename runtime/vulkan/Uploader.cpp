#include "runtime/vulkan/Uploader.h"

#include <cstring>
#include <list>

namespace nnc::runtime::vulkan {
namespace {

class Fence {
public:
  explicit Fence(const Context &context) : context(context), fence(context) {
    VkFenceCreateInfo info{.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    check(context.vk->vkCreateFence(context.device, &info, nullptr, &fence.handle),
          "create a fence");
  }

  bool isPending() const {
    return submitted && context.vk->vkGetFenceStatus(context.device, fence.handle) == VK_NOT_READY;
  }

  void wait() const {
    if (submitted)
      check(context.vk->vkWaitForFences(context.device, 1, &fence.handle, VK_TRUE, UINT64_MAX),
            "finish the work");
  }

  /// `submit` takes the fence, and gives it to the queue.
  template <typename Submit>
  void signalAfter(Submit &&submit) {
    wait();
    submitted = false;
    check(context.vk->vkResetFences(context.device, 1, &fence.handle), "reset a fence");
    submit(fence.handle);
    submitted = true;
  }

private:
  const Context &context;
  Owned<VkFence, &Instance::vkDestroyFence> fence;
  bool submitted = false;
};

/// Holds the whole of one write, since reusing a smaller window would wait for the queue.
struct Parcel {
  Parcel(const Context &context, uint64_t bytes)
      : bytes(bytes),
        allocation(context, bytes,
                   VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
                   VK_MEMORY_PROPERTY_HOST_CACHED_BIT),
        commands(context), delivered(context) {
    check(context.vk->vkMapMemory(context.device, allocation.memory.handle, 0, bytes, 0, &mapped),
          "map memory");
  }

  uint64_t bytes;
  Allocation allocation;
  void *mapped = nullptr;
  CommandBuffer commands;
  Fence delivered;
};

class VulkanUploader final : public Uploader {
public:
  explicit VulkanUploader(const Context &context) : context(context), retired(context) {}

  void retire() override {
    retired.signalAfter([&](VkFence fence) {
      check(context.vk->vkQueueSubmit(context.queue, 0, nullptr, fence), "submit work");
    });
  }

  void write(Buffer &buffer, uint64_t offset, std::span<const std::byte> data) override {
    retired.wait();
    Parcel &parcel = freeParcel(data.size());
    std::memcpy(parcel.mapped, data.data(), data.size());
    // The first barrier leaves kernels out, so the copy may run beside them.
    parcel.commands.begin(VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT);
    parcel.commands.barrier(kCopies, kCopies);
    VkBufferCopy range{.dstOffset = offset, .size = data.size()};
    context.vk->vkCmdCopyBuffer(parcel.commands.handle, parcel.allocation.buffer.handle,
                                handleOf<VkBuffer>(buffer.place), 1, &range);
    parcel.commands.barrier(kCopies, kKernelsAndCopies);
    parcel.commands.end();
    parcel.delivered.signalAfter([&](VkFence fence) { parcel.commands.submit(fence); });
  }

private:
  /// The smallest that fits. If none does, those that are too small make way for a new one.
  Parcel &freeParcel(uint64_t bytes) {
    Parcel *best = nullptr;
    for (Parcel &parcel : parcels)
      if (parcel.bytes >= bytes && (!best || parcel.bytes < best->bytes) &&
          !parcel.delivered.isPending())
        best = &parcel;
    if (best)
      return *best;
    parcels.remove_if([](const Parcel &parcel) { return !parcel.delivered.isPending(); });
    return parcels.emplace_back(context, bytes);
  }

  const Context &context;
  Fence retired;
  std::list<Parcel> parcels;
};

} // namespace

std::unique_ptr<Uploader> makeUploader(const Context &context) {
  return std::make_unique<VulkanUploader>(context);
}

} // namespace nnc::runtime::vulkan
