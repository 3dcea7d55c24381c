// A Vulkan program whose own shader makes samples in each frame, and decides how many. A model
// trains on them in the same command buffer, and nothing is read back until the last frame is over.
//
//   nnc disc.yaml --target=vulkan -o disc
//   vulkan_host disc [FRAMES]
#include "lend.h"

#include <stdio.h>
#include <stdlib.h>

// Defines kSamplesCode.
#include "samples.comp.h"

enum { kMaxSamples = 256, kGroupThreads = 64 };
enum { kPoints, kDistances, kCount, kRanges };

// The points, their distances and their count lie in one buffer.
static Buffer createSamples(const Gpu *gpu, uint32_t alignment, VkDescriptorBufferInfo *ranges) {
  VkDeviceSize sizes[kRanges] = {sizeof(float[kMaxSamples][2]), sizeof(float[kMaxSamples]),
                                 sizeof(uint32_t)};
  VkDeviceSize end = 0;
  for (int i = 0; i < kRanges; ++i) {
    ranges[i].offset = (end + alignment - 1) / alignment * alignment;
    ranges[i].range = sizes[i];
    end = ranges[i].offset + sizes[i];
  }
  Buffer buffer = createBuffer(gpu, end, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
  for (int i = 0; i < kRanges; ++i)
    ranges[i].buffer = buffer.handle;
  return buffer;
}

static void makeSamples(VkCommandBuffer commands, const Shader *shader, uint32_t frame) {
  // The last frame's pass may still be reading the samples that this one overwrites.
  vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                       VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, 0, 0, NULL, 0, NULL, 0, NULL);
  uint32_t settings[] = {frame, kMaxSamples};
  vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, shader->pipeline);
  vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, shader->layout, 0, 1,
                          &shader->set, 0, NULL);
  vkCmdPushConstants(commands, shader->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof settings,
                     settings);
  vkCmdDispatch(commands, kMaxSamples / kGroupThreads, 1, 1);
}

// With the bindings ended, the model is used as on any other device.
static void report(nnc_model *model) {
  enum { kProbes = 4 };
  const float points[kProbes][2] = {{0.25f, 0}, {0, 0.5f}, {-0.75f, 0}, {0.6f, -0.8f}};
  float guesses[kProbes];
  uint32_t steps;
  check(nnc_model_bind(model, NNC_ROLE_CONTROL, "batch", NULL));
  check(nnc_model_bind(model, NNC_ROLE_INPUT, "point", NULL));
  check(nnc_model_set_batch(model, kProbes));
  check(nnc_model_write(model, NNC_ROLE_INPUT, "point", points, sizeof points));
  check(nnc_model_run(model, "infer", 1));
  check(nnc_model_read(model, NNC_ROLE_OUTPUT, "guess", guesses, sizeof guesses));
  check(nnc_model_read(model, NNC_ROLE_CONTROL, "step", &steps, sizeof steps));

  printf("%u steps with the variant %s\n", steps, nnc_model_describe(model)->variant);
  for (int i = 0; i < kProbes; ++i)
    printf("distance(%g, %g) = %.6f\n", points[i][0], points[i][1], guesses[i]);
}

int main(int argc, char **argv) {
  char *rest = "";
  long frames = argc == 3 ? strtol(argv[2], &rest, 10) : 3000;
  if (argc < 2 || argc > 3 || *rest || frames < 0 || frames > INT32_MAX) {
    fputs("usage: vulkan_host BUNDLE [FRAMES]\n", stderr);
    return 2;
  }

  nnc_bundle *bundle;
  check(nnc_bundle_open(argv[1], &bundle));
  Gpu gpu;
  nnc_model_desc desc = {.size = sizeof desc, .max_batch = kMaxSamples};
  nnc_device *device = createDevice(&gpu, bundle, &desc);
  nnc_model *model;
  check(nnc_model_create(device, bundle, &desc, &model));

  VkDescriptorBufferInfo ranges[kRanges];
  Buffer samples = createSamples(&gpu, nnc_device_describe(device)->buffer_alignment, ranges);
  Shader shader = createShader(&gpu, kSamplesCode, sizeof kSamplesCode, ranges, kRanges);
  bindRange(model, NNC_ROLE_INPUT, "point", ranges[kPoints]);
  bindRange(model, NNC_ROLE_INPUT, "distance", ranges[kDistances]);
  bindRange(model, NNC_ROLE_CONTROL, "batch", ranges[kCount]);
  nnc_pass *train;
  check(nnc_pass_create(model, "train", &train));

  for (uint32_t frame = 0; frame < frames; ++frame) {
    VkCommandBuffer commands = beginFrame(&gpu, frame);
    makeSamples(commands, &shader, frame);
    // It begins with the barrier that follows a compute shader.
    check(nnc_pass_record(train, commands));
    submitFrame(&gpu, frame);
  }
  check(nnc_model_wait(model));
  report(model);

  nnc_pass_destroy(train);
  nnc_model_destroy(model);
  nnc_device_destroy(device);
  nnc_bundle_destroy(bundle);
  destroyShader(&gpu, shader);
  destroyBuffer(&gpu, samples);
  closeGpu(&gpu);
  return 0;
}
