/* Usage: host GROUPS GIVEN WEIGHTS RESULT_BYTES SHADER.spv...
   Prints the microseconds of each compute shader on the first Vulkan device, and writes its results
   to SHADER.spv.out. The bindings are the file GIVEN, the results, the compact buffer WEIGHTS, and
   its matrices for cooperative vectors. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vulkan.h>

#define CHECK(call) require((call) == VK_SUCCESS, #call)
#define INFO(type, ...) {VK_STRUCTURE_TYPE_##type, __VA_ARGS__}
enum { BINDINGS = 4, RUNS = 200 };

typedef struct {
  VkBuffer buffer;
  void *mapped;
} Buffer;

static VkPhysicalDevice gpu;
static VkDevice device;
static VkQueue queue;
static int hasVectors;
static VkCommandBuffer commands;

static void require(int holds, const char *what) {
  if (!holds) {
    fprintf(stderr, "failed: %s\n", what);
    exit(1);
  }
}

static Buffer allocate(size_t bytes, VkMemoryPropertyFlags wanted) {
  Buffer made = {0};
  VkBufferUsageFlags usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                             VK_BUFFER_USAGE_TRANSFER_DST_BIT;
  VkBufferCreateInfo info = INFO(BUFFER_CREATE_INFO, .size = bytes, .usage = usage);
  CHECK(vkCreateBuffer(device, &info, NULL, &made.buffer));
  VkMemoryRequirements needs;
  vkGetBufferMemoryRequirements(device, made.buffer, &needs);
  VkPhysicalDeviceMemoryProperties kinds;
  vkGetPhysicalDeviceMemoryProperties(gpu, &kinds);
  uint32_t kind = 0;
  while (!(needs.memoryTypeBits >> kind & 1) ||
         (kinds.memoryTypes[kind].propertyFlags & wanted) != wanted)
    require(++kind < kinds.memoryTypeCount, "finding memory");
  VkMemoryAllocateInfo asked =
      INFO(MEMORY_ALLOCATE_INFO, .allocationSize = needs.size, .memoryTypeIndex = kind);
  VkDeviceMemory memory;
  CHECK(vkAllocateMemory(device, &asked, NULL, &memory));
  CHECK(vkBindBufferMemory(device, made.buffer, memory, 0));
  if (wanted & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT)
    CHECK(vkMapMemory(device, memory, 0, bytes, 0, &made.mapped));
  return made;
}

static Buffer readFile(const char *path, size_t *bytes) {
  FILE *file = fopen(path, "rb");
  require(file && fseek(file, 0, SEEK_END) == 0, path);
  *bytes = (size_t)ftell(file);
  Buffer contents = allocate(*bytes, VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
  require(fseek(file, 0, SEEK_SET) == 0 && fread(contents.mapped, *bytes, 1, file) == 1, path);
  fclose(file);
  return contents;
}

static void begin(void) {
  VkCommandBufferBeginInfo info = INFO(COMMAND_BUFFER_BEGIN_INFO, NULL);
  CHECK(vkBeginCommandBuffer(commands, &info));
}

static void barrier(void) {
  VkMemoryBarrier all = INFO(MEMORY_BARRIER, NULL, VK_ACCESS_MEMORY_WRITE_BIT,
                             VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT);
  VkPipelineStageFlags stages =
      VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
  vkCmdPipelineBarrier(commands, stages, stages, 0, 1, &all, 0, NULL, 0, NULL);
}

static void finish(void) {
  CHECK(vkEndCommandBuffer(commands));
  VkSubmitInfo work = INFO(SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands);
  CHECK(vkQueueSubmit(queue, 1, &work, VK_NULL_HANDLE));
  CHECK(vkQueueWaitIdle(queue));
}

static void copy(Buffer from, Buffer to, size_t bytes) {
  begin();
  vkCmdCopyBuffer(commands, from.buffer, to.buffer, 1, &(VkBufferCopy){.size = bytes});
  barrier();
  finish();
}

static int hasExtension(const char *name) {
  static VkExtensionProperties all[1024];
  uint32_t count = sizeof all / sizeof *all;
  CHECK(vkEnumerateDeviceExtensionProperties(gpu, NULL, &count, all));
  while (count > 0 && strcmp(all[count - 1].extensionName, name) != 0)
    --count;
  return count > 0;
}

/* With every feature that it has, and its first queue, which is a renderer's. */
static void openDevice(void) {
  VkApplicationInfo application = INFO(APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_3);
  VkInstanceCreateInfo about = INFO(INSTANCE_CREATE_INFO, .pApplicationInfo = &application);
  VkInstance instance;
  CHECK(vkCreateInstance(&about, NULL, &instance));
  require(vkEnumeratePhysicalDevices(instance, &(uint32_t){1}, &gpu) >= 0 && gpu,
          "finding a device");

  const char *extensions[] = {VK_NV_COOPERATIVE_VECTOR_EXTENSION_NAME,
                              VK_EXT_SHADER_REPLICATED_COMPOSITES_EXTENSION_NAME};
  hasVectors = hasExtension(extensions[0]) && hasExtension(extensions[1]);
  VkPhysicalDeviceShaderReplicatedCompositesFeaturesEXT splats =
      INFO(PHYSICAL_DEVICE_SHADER_REPLICATED_COMPOSITES_FEATURES_EXT, NULL);
  VkPhysicalDeviceCooperativeVectorFeaturesNV vectors =
      INFO(PHYSICAL_DEVICE_COOPERATIVE_VECTOR_FEATURES_NV, &splats);
  VkPhysicalDeviceVulkan11Features older =
      INFO(PHYSICAL_DEVICE_VULKAN_1_1_FEATURES, hasVectors ? &vectors : NULL);
  VkPhysicalDeviceVulkan12Features newer = INFO(PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, &older);
  VkPhysicalDeviceFeatures2 features = INFO(PHYSICAL_DEVICE_FEATURES_2, &newer);
  vkGetPhysicalDeviceFeatures2(gpu, &features);
  features.features.robustBufferAccess = VK_FALSE;
  VkDeviceQueueCreateInfo queues =
      INFO(DEVICE_QUEUE_CREATE_INFO, .queueCount = 1, .pQueuePriorities = &(float){1});
  VkDeviceCreateInfo info =
      INFO(DEVICE_CREATE_INFO, &features, .queueCreateInfoCount = 1, .pQueueCreateInfos = &queues,
           .enabledExtensionCount = hasVectors ? 2 : 0, .ppEnabledExtensionNames = extensions);
  CHECK(vkCreateDevice(gpu, &info, NULL, &device));
  vkGetDeviceQueue(device, 0, 0, &queue);

  VkCommandPoolCreateInfo reusable =
      INFO(COMMAND_POOL_CREATE_INFO, .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT);
  VkCommandBufferAllocateInfo one = INFO(COMMAND_BUFFER_ALLOCATE_INFO, .commandBufferCount = 1);
  CHECK(vkCreateCommandPool(device, &reusable, NULL, &one.commandPool));
  CHECK(vkAllocateCommandBuffers(device, &one, &commands));
}

/* An item of the compact buffer's directory. */
typedef struct {
  uint32_t offset, inputs, outputs, stride, slot, room;
} Matrix;

static Buffer convertMatrices(const uint32_t *weights, size_t *bytes) {
  PFN_vkConvertCooperativeVectorMatrixNV convert =
      (PFN_vkConvertCooperativeVectorMatrixNV)vkGetDeviceProcAddr(
          device, "vkConvertCooperativeVectorMatrixNV");
  const Matrix *first = (const Matrix *)(weights + 1), *end = first + (hasVectors ? weights[0] : 0);
  *bytes = first == end ? 4 : end[-1].slot + end[-1].room;
  Buffer converted = allocate(*bytes, VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
  for (const Matrix *matrix = first; matrix != end; ++matrix) {
    size_t room = matrix->room;
    VkConvertCooperativeVectorMatrixInfoNV info =
        INFO(CONVERT_COOPERATIVE_VECTOR_MATRIX_INFO_NV,
             .srcSize = (size_t)matrix->inputs * matrix->stride,
             .srcData.hostAddress = (const char *)weights + matrix->offset, .pDstSize = &room,
             .dstData.hostAddress = (char *)converted.mapped + matrix->slot,
             .srcComponentType = VK_COMPONENT_TYPE_FLOAT16_KHR,
             .dstComponentType = VK_COMPONENT_TYPE_FLOAT16_KHR, .numRows = matrix->outputs,
             .numColumns = matrix->inputs,
             .srcLayout = VK_COOPERATIVE_VECTOR_MATRIX_LAYOUT_COLUMN_MAJOR_NV,
             .srcStride = matrix->stride,
             .dstLayout = VK_COOPERATIVE_VECTOR_MATRIX_LAYOUT_INFERENCING_OPTIMAL_NV);
    CHECK(convert(device, &info));
  }
  return converted;
}

static VkPipelineLayout bindAll(const Buffer *buffers, VkDescriptorSet *set) {
  VkDescriptorSetLayoutBinding bindings[BINDINGS];
  for (uint32_t i = 0; i < BINDINGS; ++i)
    bindings[i] = (VkDescriptorSetLayoutBinding){i, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1,
                                                 VK_SHADER_STAGE_COMPUTE_BIT, NULL};
  VkDescriptorSetLayoutCreateInfo listed =
      INFO(DESCRIPTOR_SET_LAYOUT_CREATE_INFO, .bindingCount = BINDINGS, .pBindings = bindings);
  VkDescriptorSetLayout setLayout;
  CHECK(vkCreateDescriptorSetLayout(device, &listed, NULL, &setLayout));
  VkDescriptorPoolSize room = {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, BINDINGS};
  VkDescriptorPoolCreateInfo pool =
      INFO(DESCRIPTOR_POOL_CREATE_INFO, .maxSets = 1, .poolSizeCount = 1, .pPoolSizes = &room);
  VkDescriptorSetAllocateInfo one =
      INFO(DESCRIPTOR_SET_ALLOCATE_INFO, .descriptorSetCount = 1, .pSetLayouts = &setLayout);
  CHECK(vkCreateDescriptorPool(device, &pool, NULL, &one.descriptorPool));
  CHECK(vkAllocateDescriptorSets(device, &one, set));
  for (uint32_t i = 0; i < BINDINGS; ++i) {
    VkDescriptorBufferInfo whole = {buffers[i].buffer, 0, VK_WHOLE_SIZE};
    VkWriteDescriptorSet write =
        INFO(WRITE_DESCRIPTOR_SET, .dstSet = *set, .dstBinding = i, .descriptorCount = 1,
             .descriptorType = bindings[i].descriptorType, .pBufferInfo = &whole);
    vkUpdateDescriptorSets(device, 1, &write, 0, NULL);
  }
  VkPipelineLayoutCreateInfo info =
      INFO(PIPELINE_LAYOUT_CREATE_INFO, .setLayoutCount = 1, .pSetLayouts = &setLayout);
  VkPipelineLayout layout;
  CHECK(vkCreatePipelineLayout(device, &info, NULL, &layout));
  return layout;
}

static double microsecondsOf(const char *path, const Buffer *buffers, uint32_t groups) {
  VkShaderModuleCreateInfo code = INFO(SHADER_MODULE_CREATE_INFO, NULL);
  code.pCode = readFile(path, &code.codeSize).mapped;
  VkDescriptorSet set;
  VkComputePipelineCreateInfo info =
      INFO(COMPUTE_PIPELINE_CREATE_INFO, .layout = bindAll(buffers, &set),
           .stage = INFO(PIPELINE_SHADER_STAGE_CREATE_INFO, .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                         .pName = "main"));
  CHECK(vkCreateShaderModule(device, &code, NULL, &info.stage.module));
  VkPipeline pipeline;
  CHECK(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, &info, NULL, &pipeline));
  VkQueryPoolCreateInfo two =
      INFO(QUERY_POOL_CREATE_INFO, .queryType = VK_QUERY_TYPE_TIMESTAMP, .queryCount = 2);
  VkQueryPool clock;
  CHECK(vkCreateQueryPool(device, &two, NULL, &clock));

  begin();
  vkCmdResetQueryPool(commands, clock, 0, 2);
  vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
  vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, info.layout, 0, 1, &set, 0,
                          NULL);
  /* The first half warms up. */
  for (uint32_t half = 0; half < 2; ++half) {
    for (int run = 0; run < RUNS; ++run) {
      vkCmdDispatch(commands, groups, 1, 1);
      barrier();
    }
    vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, clock, half);
  }
  finish();
  uint64_t ticks[2];
  CHECK(vkGetQueryPoolResults(device, clock, 0, 2, sizeof ticks, ticks, sizeof *ticks,
                              VK_QUERY_RESULT_64_BIT));
  VkPhysicalDeviceProperties facts;
  vkGetPhysicalDeviceProperties(gpu, &facts);
  return (double)(ticks[1] - ticks[0]) * facts.limits.timestampPeriod / RUNS / 1000;
}

int main(int argc, char **argv) {
  require(argc > 5, "usage: host GROUPS GIVEN WEIGHTS RESULT_BYTES SHADER.spv...");
  openDevice();
  size_t bytes[BINDINGS] = {0, strtoull(argv[4], NULL, 10), 0};
  Buffer staged[BINDINGS] = {readFile(argv[2], &bytes[0]),
                             allocate(bytes[1], VK_MEMORY_PROPERTY_HOST_COHERENT_BIT),
                             readFile(argv[3], &bytes[2])};
  staged[3] = convertMatrices(staged[2].mapped, &bytes[3]);
  Buffer buffers[BINDINGS];
  for (int i = 0; i < BINDINGS; ++i)
    copy(staged[i], buffers[i] = allocate(bytes[i], VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT), bytes[i]);
  for (int i = 5; i < argc; ++i) {
    memset(staged[1].mapped, 0xff, bytes[1]);
    copy(staged[1], buffers[1], bytes[1]);
    printf("%s %.1f\n", argv[i],
           microsecondsOf(argv[i], buffers, (uint32_t)strtoul(argv[1], NULL, 10)));
    fflush(stdout);
    copy(buffers[1], staged[1], bytes[1]);
    char path[4096];
    snprintf(path, sizeof path, "%s.out", argv[i]);
    FILE *file = fopen(path, "wb");
    require(file && fwrite(staged[1].mapped, bytes[1], 1, file) == 1 && fclose(file) == 0, path);
  }
}
