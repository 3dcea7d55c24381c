// A radiance cache that learns inside a path tracer. In each frame the tracer makes samples, the
// model takes a step on them and packs its weights, and the tracer ends its paths in those.
//
//   nnc cache.yaml --target=vulkan --entries=train,infer.pack -o cache
//   radiance_cache cache picture.ppm [SIDE [FRAMES]]
//
// The picture has three panels: one bounce, one bounce and the cache, and 24 bounces.
#include "lend.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

// Defines kTraceCode.
#include "trace.comp.h"

enum { kSamples = 4096, kGroupThreads = 64, kMostSide = 2048 };
enum { kSurfaces, kEstimates, kPicture, kWeights, kBuffers };
enum { kShort, kCached, kReference, kTraining };

typedef struct {
  uint32_t job, frame, side, firstFrame;
} Settings;

static void trace(VkCommandBuffer commands, const Shader *shader, Settings settings) {
  VkMemoryBarrier written = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                             .srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT,
                             .dstAccessMask =
                                 VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT};
  vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                       VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, 0, 1, &written, 0, NULL, 0, NULL);
  vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, shader->pipeline);
  vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, shader->layout, 0, 1,
                          &shader->set, 0, NULL);
  vkCmdPushConstants(commands, shader->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof settings,
                     &settings);
  uint32_t threads = settings.job == kTraining ? kSamples : settings.side * settings.side;
  vkCmdDispatch(commands, (threads + kGroupThreads - 1) / kGroupThreads, 1, 1);
}

static double now(void) {
  struct timespec time;
  timespec_get(&time, TIME_UTC);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static void savePicture(const Gpu *gpu, VkDescriptorBufferInfo sums, uint32_t side,
                        const char *path) {
  Buffer staging = createBuffer(
      gpu, sums.range, VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
  VkCommandBuffer commands = beginFrame(gpu, 0);
  VkMemoryBarrier written = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                             .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                             .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT};
  vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                       VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 1, &written, 0, NULL, 0, NULL);
  vkCmdCopyBuffer(commands, sums.buffer, staging.handle, 1, &(VkBufferCopy){.size = sums.range});
  vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0, 1,
                       &written, 0, NULL, 0, NULL);
  submitFrame(gpu, 0);
  vkQueueWaitIdle(gpu->queue);

  void *mapped = NULL;
  FILE *file = fopen(path, "wb");
  if (!file || vkMapMemory(gpu->device, staging.memory, 0, sums.range, 0, &mapped) != VK_SUCCESS) {
    perror(path);
    exit(1);
  }
  fprintf(file, "P6 %u %u 255\n", 3 * side, side);
  const float (*pixels)[4] = mapped;
  for (uint32_t i = 0; i < 3 * side * side; ++i)
    for (int channel = 0; channel < 3; ++channel) {
      float light = pixels[i][channel] / pixels[i][3];
      fputc((int)(255 * light / (light + 0.25f) + 0.5f), file);
    }
  fclose(file);
  destroyBuffer(gpu, staging);
}

static VkDeviceSize bytesOfWeights(const nnc_model *model) {
  for (size_t i = 0; nnc_model_tensor(model, i); ++i)
    if (strcmp(nnc_model_tensor(model, i)->name, "infer.weights") == 0)
      return (VkDeviceSize)nnc_model_tensor(model, i)->shape[0] * sizeof(uint32_t);
  fputs("compile the bundle with --entries=train,infer.pack\n", stderr);
  exit(1);
}

int main(int argc, char **argv) {
  long side = argc > 3 ? strtol(argv[3], NULL, 10) : 256,
       frames = argc > 4 ? strtol(argv[4], NULL, 10) : 1000;
  if (argc < 3 || argc > 5 || side < 1 || side >= kMostSide || frames < 2 || frames > INT32_MAX) {
    fputs("usage: radiance_cache BUNDLE PICTURE.ppm [SIDE [FRAMES]]\n", stderr);
    return 2;
  }

  nnc_bundle *bundle;
  check(nnc_bundle_open(argv[1], &bundle));
  Gpu gpu;
  nnc_model_desc desc = {.size = sizeof desc, .max_batch = kSamples, .untrained = true};
  nnc_device *device = createDevice(&gpu, bundle, &desc);
  nnc_model *model;
  check(nnc_model_create(device, bundle, &desc, &model));
  check(nnc_model_set_batch(model, kSamples));

  VkDeviceSize sizes[kBuffers] = {sizeof(float[kSamples][6]), sizeof(float[kSamples][3]),
                                  sizeof(float[3][4]) * (VkDeviceSize)(side * side),
                                  bytesOfWeights(model)};
  Buffer buffers[kBuffers];
  VkDescriptorBufferInfo ranges[kBuffers];
  for (int i = 0; i < kBuffers; ++i) {
    buffers[i] = createBuffer(&gpu, sizes[i], VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
    ranges[i] = (VkDescriptorBufferInfo){buffers[i].handle, 0, sizes[i]};
  }
  Shader shader = createShader(&gpu, kTraceCode, sizeof kTraceCode, ranges, kBuffers);
  bindRange(model, NNC_ROLE_INPUT, "surface", ranges[kSurfaces]);
  bindRange(model, NNC_ROLE_INPUT, "estimate", ranges[kEstimates]);
  bindRange(model, NNC_ROLE_OUTPUT, "infer.weights", ranges[kWeights]);
  nnc_pass *train, *pack;
  check(nnc_pass_create(model, "train", &train));
  check(nnc_pass_create(model, "infer.pack", &pack));

  // The picture is the mean of the later half of the frames.
  Settings settings = {.side = (uint32_t)side, .firstFrame = (uint32_t)frames / 2};
  double start = now();
  for (settings.frame = 0; settings.frame < frames; ++settings.frame) {
    VkCommandBuffer commands = beginFrame(&gpu, settings.frame);
    check(nnc_pass_record(pack, commands));
    settings.job = kTraining;
    trace(commands, &shader, settings);
    check(nnc_pass_record(train, commands));
    settings.job = kCached;
    trace(commands, &shader, settings);
    submitFrame(&gpu, settings.frame);
  }
  check(nnc_model_wait(model));
  printf("%.3f ms a frame\n", (now() - start) * 1e3 / (double)frames);

  for (settings.frame = settings.firstFrame; settings.frame < frames; ++settings.frame) {
    VkCommandBuffer commands = beginFrame(&gpu, settings.frame);
    for (settings.job = kShort; settings.job <= kReference; settings.job += kReference)
      trace(commands, &shader, settings);
    submitFrame(&gpu, settings.frame);
  }
  savePicture(&gpu, ranges[kPicture], settings.side, argv[2]);

  nnc_pass_destroy(train);
  nnc_pass_destroy(pack);
  nnc_model_destroy(model);
  nnc_device_destroy(device);
  nnc_bundle_destroy(bundle);
  destroyShader(&gpu, shader);
  for (int i = 0; i < kBuffers; ++i)
    destroyBuffer(&gpu, buffers[i]);
  closeGpu(&gpu);
  return 0;
}
