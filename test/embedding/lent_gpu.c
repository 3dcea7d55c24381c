// Lends the simulated GPU's graphics queue with a pipeline cache, and prints the variant that the
// needs name, the one that the model gets, and how many kernels it reports as loaded.
#include "checks.h"
#include "gpu.h"

static void count(void *calls, uint32_t loaded, uint32_t total) {
  CHECK(loaded >= 1 && loaded <= total);
  ++*(int *)calls;
}

int main(int argc, char **argv) {
  CHECK(argc == 2);
  nnc_bundle *bundle;
  succeed(nnc_bundle_open(argv[1], &bundle));
  int calls = 0;
  nnc_model_desc desc = {.size = sizeof desc, .on_kernel_loaded = count, .user = &calls};

  Gpu gpu = {0};
  findGpu(&gpu);
  nnc_host_desc host = {.size = sizeof host,
                        .api = "vulkan",
                        .instance = gpu.instance,
                        .adapter = gpu.physical,
                        .api_version = VK_API_VERSION_1_3};
  nnc_needs *needs;
  succeed(nnc_needs_create(&host, bundle, &desc, &needs));
  const nnc_needs_info *enable = nnc_needs_describe(needs);
  float priority = 1;
  VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                   .queueFamilyIndex = gpu.family,
                                   .queueCount = 1,
                                   .pQueuePriorities = &priority};
  VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                             .pNext = enable->native_features,
                             .queueCreateInfoCount = 1,
                             .pQueueCreateInfos = &queue,
                             .enabledExtensionCount = enable->extension_count,
                             .ppEnabledExtensionNames = enable->extensions};
  openGpu(&gpu, &info);
  VkPipelineCacheCreateInfo empty = {.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO};
  VkPipelineCache cache;
  CHECK(vkCreatePipelineCache(gpu.device, &empty, NULL, &cache) == VK_SUCCESS);

  host.device = gpu.device;
  host.create_info = &info;
  host.queue = gpu.queue;
  host.queue_family = gpu.family;
  host.pipeline_cache = (uint64_t)cache;
  nnc_device *device;
  succeed(nnc_device_adopt(&host, &device));
  nnc_model *model;
  succeed(nnc_model_create(device, bundle, &desc, &model));
  printf("needs %s, runs %s, loaded %d\n", enable->variant, nnc_model_describe(model)->variant,
         calls);

  nnc_model_destroy(model);
  nnc_device_destroy(device);
  nnc_needs_destroy(needs);
  nnc_bundle_destroy(bundle);
  vkDestroyPipelineCache(gpu.device, cache, NULL);
  closeGpu(&gpu);
}
