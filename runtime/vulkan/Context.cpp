#include "runtime/vulkan/Context.h"

namespace nnc::runtime::vulkan {
namespace {

uint32_t chooseMemoryType(const Context &context, uint32_t allowed, VkMemoryPropertyFlags required,
                          VkMemoryPropertyFlags preferred) {
  VkPhysicalDeviceMemoryProperties memory;
  context.vk->vkGetPhysicalDeviceMemoryProperties(context.adapter.handle, &memory);
  for (VkMemoryPropertyFlags wanted : {required | preferred, required})
    for (uint32_t type = 0; type < memory.memoryTypeCount; ++type)
      if ((allowed >> type & 1) && (memory.memoryTypes[type].propertyFlags & wanted) == wanted)
        return type;
  fail(NNC_DEVICE_FAILED, "the device has no memory for storage buffers");
}

} // namespace

Context::Context(std::shared_ptr<const Instance> instance, Adapter chosen)
    : vk(std::move(instance)), adapter(std::move(chosen)), device(createDevice(*vk, adapter)) {
  vk->vkGetDeviceQueue(device, adapter.queueFamily, 0, &queue);
}

Context::Context(std::shared_ptr<const Instance> instance, Adapter chosen,
                 const nnc_host_desc &host)
    : vk(std::move(instance)), adapter(std::move(chosen)),
      device(static_cast<VkDevice>(required(host.device, "device"))),
      queue(static_cast<VkQueue>(required(host.queue, "queue"))), adopted(true),
      hostCache(handleOf<VkPipelineCache>({.handle = host.pipeline_cache})) {}

Context::~Context() {
  if (!adopted)
    vk->vkDestroyDevice(device, nullptr);
}

void Context::wait() const {
  check(vk->vkQueueWaitIdle(queue), "finish the work");
  vk->checkValidation();
}

void Context::barrier(VkCommandBuffer commands, Access before, Access after) const {
  VkMemoryBarrier barrier{.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                          .srcAccessMask = before.kinds,
                          .dstAccessMask = after.kinds};
  vk->vkCmdPipelineBarrier(commands, before.stages, after.stages, 0, 1, &barrier, 0, nullptr, 0,
                           nullptr);
}

Allocation::Allocation(const Context &context, uint64_t bytes, VkMemoryPropertyFlags required,
                       VkMemoryPropertyFlags preferred)
    : memory(context), buffer(context) {
  const Instance &vk = *context.vk;
  VkBufferCreateInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                          .size = bytes,
                          .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                   VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                   VK_BUFFER_USAGE_TRANSFER_DST_BIT};
  check(vk.vkCreateBuffer(context.device, &info, nullptr, &buffer.handle), "create a buffer");
  VkMemoryRequirements needs;
  vk.vkGetBufferMemoryRequirements(context.device, buffer.handle, &needs);
  VkMemoryAllocateInfo request{
      .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
      .allocationSize = needs.size,
      .memoryTypeIndex = chooseMemoryType(context, needs.memoryTypeBits, required, preferred)};
  check(vk.vkAllocateMemory(context.device, &request, nullptr, &memory.handle), "get memory");
  check(vk.vkBindBufferMemory(context.device, buffer.handle, memory.handle, 0), "bind memory");
}

CommandBuffer::CommandBuffer(const Context &context) : context(context), pool(context) {
  VkCommandPoolCreateInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                               .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                               .queueFamilyIndex = context.adapter.queueFamily};
  check(context.vk->vkCreateCommandPool(context.device, &info, nullptr, &pool.handle),
        "create a command pool");
  VkCommandBufferAllocateInfo request{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                      .commandPool = pool.handle,
                                      .level = VK_COMMAND_BUFFER_LEVEL_PRIMARY,
                                      .commandBufferCount = 1};
  check(context.vk->vkAllocateCommandBuffers(context.device, &request, &handle),
        "create a command buffer");
}

void CommandBuffer::begin(VkCommandBufferUsageFlags usage) {
  VkCommandBufferBeginInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                .flags = usage};
  check(context.vk->vkBeginCommandBuffer(handle, &info), "record commands");
}

void CommandBuffer::end() {
  check(context.vk->vkEndCommandBuffer(handle), "record commands");
  context.vk->checkValidation();
}

void CommandBuffer::submit(VkFence done) {
  VkSubmitInfo info{
      .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &handle};
  check(context.vk->vkQueueSubmit(context.queue, 1, &info, done), "submit work");
}

} // namespace nnc::runtime::vulkan
