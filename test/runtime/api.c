// Uses the C API as a host would, rightly and wrongly. The argument is the bundle of Inputs/line.c.
#include "expect.h"

#include <pthread.h>

static const float kX[] = {0, 1, 2, 3}, kY[] = {1, 3, 5, 7};

static void *trainsToALine(void *model) {
  const float rate = 0.05f;
  OK(nnc_model_set_dataset(model, 4, true));
  OK(nnc_model_write(model, NNC_ROLE_DATASET, "x", kX, sizeof kX));
  OK(nnc_model_write(model, NNC_ROLE_DATASET, "y", kY, sizeof kY));
  OK(nnc_model_write(model, NNC_ROLE_INPUT, "rate", &rate, sizeof rate));
  REFUSED(nnc_model_write(model, NNC_ROLE_CONTROL, "cursor", &(uint32_t){4}, 4), "only 4 rows");
  OK(nnc_model_write(model, NNC_ROLE_CONTROL, "cursor", &(uint32_t){3}, 4));
  OK(nnc_model_run(model, "fit", 1001));
  OK(nnc_model_wait(model));
  uint32_t step = 0;
  OK(nnc_model_read(model, NNC_ROLE_CONTROL, "step", &step, sizeof step));
  CHECK(step == 1001);

  float out[4];
  OK(nnc_model_write(model, NNC_ROLE_INPUT, "x", kX, sizeof kX));
  OK(nnc_model_run(model, "infer", 1));
  OK(nnc_model_read(model, NNC_ROLE_OUTPUT, "out", out, sizeof out));
  for (int i = 0; i < 4; ++i)
    CHECK(out[i] > kY[i] - 1e-4f && out[i] < kY[i] + 1e-4f);
  return NULL;
}

static void describesItself(const nnc_model *model) {
  CHECK(strcmp(nnc_model_describe(model)->variant, "baseline") == 0);
  CHECK(nnc_model_describe(model)->dataset_bytes == 0);
  const nnc_entry_info *entry = nnc_model_entry(model, 0);
  CHECK(strcmp(entry->name, "eval") == 0 && entry->read_count == 2);
  const nnc_tensor_info *x = nnc_model_tensor(model, entry->reads[0]);
  CHECK(strcmp(x->name, "x") == 0 && x->role == NNC_ROLE_INPUT && x->type == NNC_TYPE_F32);
  CHECK(x->rank == 2 && x->shape[0] == NNC_BATCH && x->shape[1] == 1);
  CHECK(!nnc_model_entry(model, 99) && !nnc_model_tensor(model, 99));
}

static void refusesMisuse(nnc_model *model) {
  REFUSED(nnc_model_run(NULL, "infer", 1), "'model' is NULL");
  REFUSED(nnc_model_run(model, "dance", 1), "no entry 'dance'");
  REFUSED(nnc_model_run(model, "fit", 1), "reads the dataset 'x', which has not been written");
  REFUSED(nnc_model_write(model, NNC_ROLE_DATASET, "x", kX, 0), "call nnc_model_set_dataset");
  REFUSED(nnc_model_write(model, NNC_ROLE_INPUT, "x", kX, 12), "has 16 bytes, not 12");
  REFUSED(nnc_model_write(model, NNC_ROLE_INPUT, "x", NULL, 16), "'data' is NULL");
  REFUSED(nnc_model_write(model, NNC_ROLE_INPUT, "w", kX, 4), "no input 'w'");
  REFUSED(nnc_model_write(model, NNC_ROLE_CONTROL, "batch", kX, 4), "cannot write the control");
  REFUSED(nnc_model_set_batch(model, 5), "from 1 to 4 rows, not 5");
  REFUSED(nnc_model_set_dataset(model, 0, false), "not 0");
  REFUSED(nnc_model_resize(model, UINT32_MAX), "from 1 to 16777216 rows");

  // Rows count as written only until a larger batch, or a new buffer, takes their place.
  OK(nnc_model_set_batch(model, 2));
  OK(nnc_model_write(model, NNC_ROLE_INPUT, "x", kX, 8));
  OK(nnc_model_run(model, "infer", 1));
  OK(nnc_model_set_batch(model, 3));
  REFUSED(nnc_model_run(model, "infer", 1), "has not been written in full");
  OK(nnc_model_resize(model, 2));
  REFUSED(nnc_model_run(model, "infer", 1), "has not been written in full");
  OK(nnc_model_resize(model, 4));
}

static nnc_bundle_file readFile(const char *folder, const char *name) {
  enum { kMostBytes = 1 << 16 };
  char path[4096];
  snprintf(path, sizeof path, "%s/%s", folder, name);
  FILE *file = fopen(path, "rb");
  unsigned char *bytes = malloc(kMostBytes);
  CHECK(file && bytes);
  size_t size = fread(bytes, 1, kMostBytes, file);
  fclose(file);
  return (nnc_bundle_file){name, bytes, size};
}

static nnc_bundle *openFromMemory(const char *folder) {
  nnc_bundle_file manifest = readFile(folder, "manifest.json"), code = readFile(folder, "line.o");
  nnc_bundle_file files[] = {manifest, code, code};
  nnc_bundle *bundle;
  expect(nnc_bundle_open_memory(files, 0, &bundle), NNC_INVALID_BUNDLE, "no manifest", __LINE__);
  expect(nnc_bundle_open_memory(files, 1, &bundle), NNC_INVALID_BUNDLE, "lacks", __LINE__);
  REFUSED(nnc_bundle_open_memory(files, 3, &bundle), "two files are named 'line.o'");
  REFUSED(nnc_bundle_open_memory(&(nnc_bundle_file){0}, 1, &bundle), "name of file 0 is NULL");
  OK(nnc_bundle_open_memory(files, 2, &bundle));
  free((void *)manifest.bytes);
  free((void *)code.bytes);
  return bundle;
}

int main(int argc, char **argv) {
  CHECK(argc == 2);
  char version[32];
  snprintf(version, sizeof version, "%d.%d.%d", NNC_VERSION_MAJOR, NNC_VERSION_MINOR,
           NNC_VERSION_PATCH);
  CHECK(strcmp(nnc_version(), version) == 0);

  nnc_bundle *bundle;
  expect(nnc_bundle_open("nowhere", &bundle), NNC_INVALID_BUNDLE, "not a bundle", __LINE__);
  CHECK(bundle == NULL);
  OK(nnc_bundle_open(argv[1], &bundle));

  nnc_device *device;
  REFUSED(nnc_device_open(&(nnc_device_desc){.api = "cpu"}, &device), "size is 0");
  // As from a host whose header ended before `name`.
  nnc_device_desc older = {.size = offsetof(nnc_device_desc, name), .api = "cpu", .name = "unread"};
  OK(nnc_device_open(&older, &device));
  CHECK(nnc_device_describe(device)->kind == NNC_DEVICE_CPU);

  nnc_model *first, *second;
  nnc_model_desc desc = {.size = sizeof desc, .max_batch = 4, .poison = true};
  OK(nnc_model_create(device, bundle, &desc, &first));
  nnc_bundle_destroy(bundle);
  bundle = openFromMemory(argv[1]);
  OK(nnc_model_create(device, bundle, &desc, &second));
  nnc_bundle_destroy(bundle);
  nnc_device_destroy(device);

  describesItself(first);
  refusesMisuse(first);
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, trainsToALine, second) == 0);
  trainsToALine(first);
  pthread_join(thread, NULL);

  nnc_model_destroy(first);
  nnc_model_destroy(second);
  nnc_model_destroy(NULL);
  return 0;
}
