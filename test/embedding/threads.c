// Two models in two threads, with a runtime that ThreadSanitizer watches.
//   nnc-threads-test CPU_BUNDLE VULKAN_BUNDLE
#include "hosts/host.h"

#include <pthread.h>
#include <string.h>

enum { kRows = 16, kRounds = 20 };

typedef struct {
  const nnc_bundle *bundle;
  // NULL to open one in the thread.
  nnc_device *device;
  float weights[12];
} Job;

static const nnc_model_desc kDesc = {.size = sizeof kDesc, .max_batch = kRows, .workgroups = 3};
static const float kX[kRows][3] = {{1, 2, 3}, {3, 1, 0}, {-1, 0, 2}};
static const uint8_t kY[kRows] = {1, 2, 3};

static nnc_device *openFor(const nnc_bundle *bundle) {
  nnc_device *device;
  nnc_device_desc desc = {.size = sizeof desc, .api = nnc_bundle_api(bundle)};
  succeed(nnc_device_open(&desc, &device));
  return device;
}

static void *train(void *argument) {
  Job *job = argument;
  nnc_device *own = job->device ? NULL : openFor(job->bundle);
  nnc_model *model;
  succeed(nnc_model_create(own ? own : job->device, job->bundle, &kDesc, &model));
  nnc_device_destroy(own);
  for (int round = 0; round < kRounds; ++round) {
    succeed(nnc_model_stage_dataset(model, kRows, true));
    succeed(nnc_model_write_staged(model, "x", kX, sizeof kX));
    succeed(nnc_model_write_staged(model, "y", kY, sizeof kY));
    succeed(nnc_model_swap_dataset(model));
    succeed(nnc_model_run(model, "fit", 2));
    nnc_error *error = nnc_model_run(model, "dance", 1);
    CHECK(error);
    nnc_error_destroy(error);
  }
  succeed(nnc_model_read(model, NNC_ROLE_PARAMETER, "hidden.weight", job->weights,
                         sizeof job->weights));
  nnc_model_destroy(model);
  return NULL;
}

static void checkSame(const Job *first, const Job *second) {
  for (size_t i = 0; i < sizeof first->weights / sizeof(float); ++i)
    CHECK(first->weights[i] == second->weights[i]);
}

static void trainTwo(const nnc_bundle *bundle, nnc_device *device) {
  Job first = {bundle, device}, second = first;
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, train, &first) == 0);
  train(&second);
  pthread_join(thread, NULL);
  checkSame(&first, &second);
  nnc_device_destroy(device);
}

// Recording takes no lock, so it must share nothing with the other model's calls.
static void recordBesideAnother(const nnc_bundle *bundle) {
  nnc_host_desc host = {.size = sizeof host};
  findDevice(&host);
  uint64_t buffer = openDevice(&host, &(nnc_needs_info){0});
  Job beside = {bundle};
  succeed(nnc_device_adopt(&host, &beside.device));
  Job alone = beside;
  nnc_model *model;
  succeed(nnc_model_create(beside.device, bundle, &kDesc, &model));
  writeBuffer(0, &(uint32_t){kRows}, sizeof(uint32_t));
  succeed(nnc_model_bind(model, NNC_ROLE_CONTROL, "batch", &(nnc_buffer){buffer, 0, 4}));
  succeed(nnc_model_write(model, NNC_ROLE_INPUT, "x", kX, sizeof kX));
  succeed(nnc_model_write(model, NNC_ROLE_INPUT, "y", kY, sizeof kY));
  nnc_pass *pass;
  succeed(nnc_pass_create(model, "train", &pass));

  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, train, &beside) == 0);
  void *commands = beginCommands();
  for (int round = 0; round < kRounds; ++round)
    succeed(nnc_pass_record(pass, commands));
  pthread_join(thread, NULL);
  submitCommands();

  uint32_t steps = 0;
  succeed(nnc_model_read(model, NNC_ROLE_CONTROL, "step", &steps, sizeof steps));
  CHECK(steps == kRounds);
  train(&alone);
  checkSame(&beside, &alone);
  nnc_pass_destroy(pass);
  nnc_model_destroy(model);
  nnc_device_destroy(beside.device);
  closeDevice();
}

int main(int argc, char **argv) {
  CHECK(argc == 3);
  for (int i = 1; i < argc; ++i) {
    nnc_bundle *bundle;
    succeed(nnc_bundle_open(argv[i], &bundle));
    trainTwo(bundle, openFor(bundle));
    trainTwo(bundle, NULL);
    if (strcmp(nnc_bundle_api(bundle), "vulkan") == 0)
      recordBesideAnother(bundle);
    nnc_bundle_destroy(bundle);
  }
  return 0;
}
