// Runs each entry of a bundle with a bound batch of 0, after one true step, and prints each tensor
// that changes.
#include "checks.h"

#include <string.h>

enum { kRows = 8, kMostTensors = 512 };

typedef struct {
  void *data;
  size_t bytes;
} Contents;

static Contents contentsOf(nnc_model *model, const nnc_tensor_info *tensor) {
  nnc_buffer place;
  succeed(nnc_model_locate(model, tensor->role, tensor->name, &place));
  Contents contents = {malloc(place.size + 1), place.size};
  succeed(nnc_model_read(model, tensor->role, tensor->name, contents.data, contents.bytes));
  return contents;
}

static void writeInputs(nnc_model *model) {
  succeed(nnc_model_set_dataset(model, 3 * kRows, true));
  const nnc_tensor_info *tensor;
  for (size_t i = 0; (tensor = nnc_model_tensor(model, i)); ++i) {
    if (tensor->role != NNC_ROLE_INPUT && tensor->role != NNC_ROLE_DATASET)
      continue;
    Contents contents = contentsOf(model, tensor);
    memset(contents.data, 0, contents.bytes);
    for (size_t j = 0; tensor->type == NNC_TYPE_F32 && j < contents.bytes / sizeof(float); ++j)
      ((float *)contents.data)[j] = (float)(j % 7 + 1) / 8;
    succeed(nnc_model_write(model, tensor->role, tensor->name, contents.data, contents.bytes));
    free(contents.data);
  }
}

static void printChanges(nnc_model *model, const char *entry) {
  Contents before[kMostTensors];
  size_t count = 0;
  for (; nnc_model_tensor(model, count); ++count) {
    CHECK(count < kMostTensors);
    before[count] = contentsOf(model, nnc_model_tensor(model, count));
  }
  succeed(nnc_model_run(model, entry, 1));
  printf("%s changes:", entry);
  for (size_t i = 0; i < count; ++i) {
    Contents after = contentsOf(model, nnc_model_tensor(model, i));
    if (memcmp(before[i].data, after.data, after.bytes) != 0)
      printf(" %s", nnc_model_tensor(model, i)->name);
    free(before[i].data);
    free(after.data);
  }
  puts("");
}

int main(int argc, char **argv) {
  CHECK(argc >= 2);
  nnc_bundle *bundle;
  succeed(nnc_bundle_open(argv[1], &bundle));
  nnc_device *device;
  nnc_device_desc which = {.size = sizeof which, .api = nnc_bundle_api(bundle)};
  succeed(nnc_device_open(&which, &device));
  nnc_model *model, *idle;
  nnc_model_desc desc = {.size = sizeof desc, .max_batch = kRows, .poison = true};
  succeed(nnc_model_create(device, bundle, &desc, &model));
  succeed(nnc_model_create(device, bundle, &desc, &idle));
  writeInputs(model);
  succeed(nnc_model_run(model, "fit", 1));

  // A model that has never trained has a word that holds 0.
  nnc_buffer zero;
  succeed(nnc_model_locate(idle, NNC_ROLE_CONTROL, "step", &zero));
  succeed(nnc_model_bind(model, NNC_ROLE_CONTROL, "batch", &zero));
  for (int i = 2; i < argc; ++i)
    printChanges(model, argv[i]);

  nnc_model_destroy(model);
  nnc_model_destroy(idle);
  nnc_device_destroy(device);
  nnc_bundle_destroy(bundle);
  return 0;
}
