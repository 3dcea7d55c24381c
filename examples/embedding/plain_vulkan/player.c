#include "player.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

/* Vulkan has no portable count of multiprocessors. Any number gives a right result. */
enum { UNITS = 32 };

static void fail(const char *message, const char *detail) {
  fprintf(stderr, "%s: %s\n", message, detail);
  exit(1);
}

void check(VkResult result, const char *call) {
  if (result < VK_SUCCESS)
    fail("Vulkan failed", call);
}

static void *allocate(size_t count, size_t size) {
  void *items = calloc(count + 1, size);
  if (!items)
    fail("calloc failed", "out of memory");
  return items;
}

/* This host enables no feature, so it passes over variants that ask for more than these limits. */
static bool meets(const VkPhysicalDeviceLimits *limits, const nnc_table_requirement *need) {
  if (strcmp(need->key, "format") == 0)
    return need->number <= 2;
  if (strcmp(need->key, "threads") == 0)
    return need->number <= limits->maxComputeWorkGroupInvocations &&
           need->number <= limits->maxComputeWorkGroupSize[0];
  if (strcmp(need->key, "shared_bytes") == 0)
    return need->number <= limits->maxComputeSharedMemorySize;
  if (strcmp(need->key, "bindings") == 0)
    return need->number <= limits->maxPerStageDescriptorStorageBuffers;
  return false;
}

static const nnc_table_variant *choose_variant(VkPhysicalDevice gpu, const nnc_tables *tables) {
  VkPhysicalDeviceProperties properties;
  vkGetPhysicalDeviceProperties(gpu, &properties);
  for (size_t i = 0; i < tables->variant_count; ++i) {
    const nnc_table_variant *variant = &tables->variants[i];
    bool met = true;
    for (size_t j = 0; j < variant->requirement_count; ++j)
      met = met && meets(&properties.limits, &variant->requirements[j]);
    if (met)
      return variant;
  }
  fail("no variant suits the device", properties.deviceName);
  return NULL;
}

static void open_device(Player *player, VkPhysicalDevice gpu) {
  VkQueueFamilyProperties families[16];
  uint32_t count = sizeof families / sizeof *families;
  vkGetPhysicalDeviceQueueFamilyProperties(gpu, &count, families);
  while (player->queue_family < count &&
         !(families[player->queue_family].queueFlags & VK_QUEUE_COMPUTE_BIT))
    ++player->queue_family;
  if (player->queue_family == count)
    fail("cannot open the device", "it has no compute queue");

  VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                   .queueFamilyIndex = player->queue_family,
                                   .queueCount = 1,
                                   .pQueuePriorities = &(float){1}};
  VkDeviceCreateInfo device = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                               .queueCreateInfoCount = 1,
                               .pQueueCreateInfos = &queue};
  CHECK(vkCreateDevice(gpu, &device, NULL, &player->device));
  vkGetDeviceQueue(player->device, player->queue_family, 0, &player->queue);
}

/* Mapped memory keeps the example short. A large model wants device-local memory, and copies. */
static Buffer create_buffer(VkPhysicalDevice gpu, VkDevice device, uint64_t bytes) {
  Buffer buffer;
  VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                             .size = bytes,
                             .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT};
  CHECK(vkCreateBuffer(device, &info, NULL, &buffer.handle));

  VkMemoryRequirements needs;
  vkGetBufferMemoryRequirements(device, buffer.handle, &needs);
  VkPhysicalDeviceMemoryProperties memory;
  vkGetPhysicalDeviceMemoryProperties(gpu, &memory);
  const VkFlags mapped = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  uint32_t type = 0; /* Vulkan promises that there is one. */
  while (!(needs.memoryTypeBits >> type & 1) ||
         (memory.memoryTypes[type].propertyFlags & mapped) != mapped)
    ++type;

  VkMemoryAllocateInfo allocation = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                     .allocationSize = needs.size,
                                     .memoryTypeIndex = type};
  CHECK(vkAllocateMemory(device, &allocation, NULL, &buffer.memory));
  CHECK(vkBindBufferMemory(device, buffer.handle, buffer.memory, 0));
  CHECK(vkMapMemory(device, buffer.memory, 0, VK_WHOLE_SIZE, 0, (void **)&buffer.bytes));
  return buffer;
}

/* Any dispatch of a kernel tells how many bindings and words it has. */
static Kernel create_kernel(VkDevice device, const nnc_table_kernel *source,
                            const nnc_table_dispatch *dispatch) {
  Kernel kernel;
  VkDescriptorSetLayoutBinding *bindings = allocate(dispatch->binding_count, sizeof *bindings);
  for (uint32_t i = 0; i < dispatch->binding_count; ++i)
    bindings[i] =
        (VkDescriptorSetLayoutBinding){.binding = i,
                                       .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                       .descriptorCount = 1,
                                       .stageFlags = VK_SHADER_STAGE_COMPUTE_BIT};
  VkDescriptorSetLayoutCreateInfo set = {.sType =
                                             VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                         .bindingCount = (uint32_t)dispatch->binding_count,
                                         .pBindings = bindings};
  CHECK(vkCreateDescriptorSetLayout(device, &set, NULL, &kernel.set_layout));
  free(bindings);

  VkPushConstantRange words = {.stageFlags = VK_SHADER_STAGE_COMPUTE_BIT,
                               .size = (uint32_t)(dispatch->word_count * sizeof(int32_t))};
  VkPipelineLayoutCreateInfo layout = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                       .setLayoutCount = 1,
                                       .pSetLayouts = &kernel.set_layout,
                                       .pushConstantRangeCount = words.size != 0,
                                       .pPushConstantRanges = &words};
  CHECK(vkCreatePipelineLayout(device, &layout, NULL, &kernel.layout));

  VkShaderModuleCreateInfo code = {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                   .codeSize = source->code_size,
                                   .pCode = (const void *)source->code};
  VkComputePipelineCreateInfo pipeline = {
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .pName = source->symbol},
      .layout = kernel.layout};
  CHECK(vkCreateShaderModule(device, &code, NULL, &pipeline.stage.module));
  CHECK(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, &pipeline, NULL, &kernel.pipeline));
  vkDestroyShaderModule(device, pipeline.stage.module, NULL);
  return kernel;
}

Player player_create(VkPhysicalDevice gpu, const nnc_tables *tables, uint32_t max_batch,
                     uint32_t rows) {
  const nnc_table_variant *variant = choose_variant(gpu, tables);
  Player player = {.variant = variant,
                   .max_batch = max_batch,
                   .buffers = allocate(variant->buffer_count, sizeof(Buffer)),
                   .kernels = allocate(variant->kernel_count, sizeof(Kernel))};
  open_device(&player, gpu);
  for (size_t i = 0; i < variant->buffer_count; ++i)
    player.buffers[i] = create_buffer(
        gpu, player.device, nnc_table_buffer_bytes(&variant->buffers[i], max_batch, rows));

  /* It keeps the tuned sizes. For others, it would start from what nnc_table_resize makes. */
  for (size_t i = 0; i < variant->tensor_count; ++i) {
    const nnc_table_size *size = nnc_table_size_for(variant, &variant->tensors[i]);
    if (size)
      memcpy(player_tensor(&player, "control", variant->tensors[i].name), &size->value,
             sizeof size->value);
  }
  return player;
}

void player_destroy(Player *player) {
  for (size_t i = 0; i < player->variant->kernel_count; ++i) {
    vkDestroyPipeline(player->device, player->kernels[i].pipeline, NULL);
    vkDestroyPipelineLayout(player->device, player->kernels[i].layout, NULL);
    vkDestroyDescriptorSetLayout(player->device, player->kernels[i].set_layout, NULL);
  }
  for (size_t i = 0; i < player->variant->buffer_count; ++i) {
    vkDestroyBuffer(player->device, player->buffers[i].handle, NULL);
    vkFreeMemory(player->device, player->buffers[i].memory, NULL);
  }
  vkDestroyDevice(player->device, NULL);
  free(player->kernels);
  free(player->buffers);
}

void *player_tensor(const Player *player, const char *role, const char *name) {
  const nnc_table_tensor *tensor = nnc_table_find_tensor(player->variant, role, name);
  return tensor ? player->buffers[tensor->buffer].bytes + tensor->offset : NULL;
}

static VkDescriptorSet bind_buffers(const Player *player, VkDescriptorPool pool,
                                    const nnc_table_dispatch *dispatch) {
  VkDescriptorSet set;
  VkDescriptorSetAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                      .descriptorPool = pool,
                                      .descriptorSetCount = 1,
                                      .pSetLayouts = &player->kernels[dispatch->kernel].set_layout};
  CHECK(vkAllocateDescriptorSets(player->device, &info, &set));
  for (uint32_t i = 0; i < dispatch->binding_count; ++i) {
    VkDescriptorBufferInfo buffer = {.buffer = player->buffers[dispatch->bindings[i].buffer].handle,
                                     .range = VK_WHOLE_SIZE};
    VkWriteDescriptorSet write = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                  .dstSet = set,
                                  .dstBinding = i,
                                  .descriptorCount = 1,
                                  .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                  .pBufferInfo = &buffer};
    vkUpdateDescriptorSets(player->device, 1, &write, 0, NULL);
  }
  return set;
}

static void record(Player *player, VkCommandBuffer commands, VkDescriptorPool pool,
                   const nnc_table_launch *launch) {
  const nnc_table_dispatch *dispatch = launch->dispatch;
  Kernel *kernel = &player->kernels[dispatch->kernel];
  if (!kernel->pipeline)
    *kernel = create_kernel(player->device, &player->variant->kernels[dispatch->kernel], dispatch);
  VkDescriptorSet set = bind_buffers(player, pool, dispatch);
  vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, kernel->pipeline);
  vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, kernel->layout, 0, 1, &set, 0,
                          NULL);
  if (dispatch->word_count)
    vkCmdPushConstants(commands, kernel->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                       (uint32_t)(dispatch->word_count * sizeof(int32_t)), launch->words);
  vkCmdDispatch(commands, nnc_table_workgroups(dispatch, player->max_batch, UNITS), 1, 1);

  /* The next dispatch, and the host, must see all that this one wrote. */
  VkMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                             .srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT,
                             .dstAccessMask = VK_ACCESS_SHADER_READ_BIT |
                                              VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_HOST_READ_BIT};
  vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                       VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 1,
                       &barrier, 0, NULL, 0, NULL);
}

static VkDescriptorPool create_descriptor_pool(VkDevice device, const nnc_table_entry *entry) {
  VkDescriptorPoolSize size = {.type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER};
  uint32_t sets = 0;
  for (nnc_table_launch launch = nnc_table_launches(entry); nnc_table_next_launch(&launch); ++sets)
    size.descriptorCount += (uint32_t)launch.dispatch->binding_count;
  VkDescriptorPoolCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                     .maxSets = sets,
                                     .poolSizeCount = 1,
                                     .pPoolSizes = &size};
  VkDescriptorPool pool;
  CHECK(vkCreateDescriptorPool(device, &info, NULL, &pool));
  return pool;
}

/* The step count and the shuffle live on the device, so one recording serves every run. */
void player_init(Player *player) {
  const nnc_table_variant *variant = player->variant;
  player_run(player, "init", 1);
  if (!variant->initial)
    return;
  if (!variant->initial->bytes)
    fail("this host takes only weights that are linked in", variant->initial->file);
  for (size_t i = 0; i < variant->tensor_count; ++i) {
    const nnc_table_tensor *tensor = &variant->tensors[i];
    if (tensor->initial >= 0)
      memcpy(player_tensor(player, tensor->role, tensor->name),
             variant->initial->bytes + tensor->initial, nnc_table_tensor_bytes(tensor));
  }
  if (nnc_table_find_entry(variant, "prepare"))
    player_run(player, "prepare", 1);
}

void player_run(Player *player, const char *name, uint64_t times) {
  const nnc_table_entry *entry = nnc_table_find_entry(player->variant, name);
  if (!entry)
    fail("the model has no such entry", name);
  if (entry->dispatch_count == 0)
    return;

  VkCommandPool pool;
  VkCommandPoolCreateInfo pool_info = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                       .queueFamilyIndex = player->queue_family};
  CHECK(vkCreateCommandPool(player->device, &pool_info, NULL, &pool));
  VkCommandBuffer commands;
  VkCommandBufferAllocateInfo one = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                     .commandPool = pool,
                                     .commandBufferCount = 1};
  CHECK(vkAllocateCommandBuffers(player->device, &one, &commands));

  VkDescriptorPool descriptors = create_descriptor_pool(player->device, entry);
  VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                    .flags = VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT};
  CHECK(vkBeginCommandBuffer(commands, &begin));
  for (nnc_table_launch launch = nnc_table_launches(entry); nnc_table_next_launch(&launch);)
    record(player, commands, descriptors, &launch);
  CHECK(vkEndCommandBuffer(commands));

  VkSubmitInfo submit = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                         .commandBufferCount = 1,
                         .pCommandBuffers = &commands};
  for (; times > 0; --times)
    CHECK(vkQueueSubmit(player->queue, 1, &submit, VK_NULL_HANDLE));
  CHECK(vkQueueWaitIdle(player->queue));
  vkDestroyDescriptorPool(player->device, descriptors, NULL);
  vkDestroyCommandPool(player->device, pool, NULL);
}
