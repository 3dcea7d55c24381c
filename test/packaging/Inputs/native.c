/* Trains each variant that this processor can run, from NAME.o and from NAME.c, and prints both. */
#include "net/net.h"

#include <assert.h>
#include <nnc/runtime.h>
#include <stdio.h>

enum { ROWS = 37, BATCH = 16, STEPS = 20, SEED = 5 };
static float x[ROWS][3], y[ROWS];

static void succeed(nnc_error *error) {
  if (error)
    puts(nnc_error_message(error));
  assert(!error);
}

static void train_with_runtime(const char *variant, float *out) {
  nnc_bundle *bundle;
  nnc_device *device;
  nnc_model *model;
  succeed(nnc_bundle_open_memory(net_cpu.files, net_cpu.file_count, &bundle));
  succeed(
      nnc_device_open(&(nnc_device_desc){.size = sizeof(nnc_device_desc), .api = "cpu"}, &device));
  nnc_model_desc desc = {.size = sizeof desc, .max_batch = BATCH, .seed = SEED, .variant = variant};
  succeed(nnc_model_create(device, bundle, &desc, &model));
  succeed(nnc_model_set_dataset(model, ROWS, true));
  succeed(nnc_model_write(model, NNC_ROLE_DATASET, "x", x, sizeof x));
  succeed(nnc_model_write(model, NNC_ROLE_DATASET, "y", y, sizeof y));
  succeed(nnc_model_run(model, "fit", STEPS));
  succeed(nnc_model_write(model, NNC_ROLE_INPUT, "x", x, BATCH * sizeof *x));
  succeed(nnc_model_run(model, "infer", 1));
  succeed(nnc_model_read(model, NNC_ROLE_OUTPUT, "out", out, BATCH * sizeof *out));
  nnc_model_destroy(model);
  nnc_device_destroy(device);
  nnc_bundle_destroy(bundle);
}

static void compare(const nnc_table_variant *variant) {
  nnc_native_desc desc = {.max_batch = BATCH, .seed = SEED, .rows = ROWS, .shuffle = true};
  nnc_native_model *model = nnc_native_create(variant, &desc);
  memcpy(nnc_native_tensor(model, "dataset", "x"), x, sizeof x);
  memcpy(nnc_native_tensor(model, "dataset", "y"), y, sizeof y);
  assert(nnc_native_run(model, "fit", STEPS));

  float *out = nnc_native_tensor(model, "output", "out"), expected[BATCH];
  out[BATCH - 1] = 123;
  memcpy(nnc_native_tensor(model, "input", "x"), x, BATCH * sizeof *x);
  assert(nnc_native_set_batch(model, BATCH - 1) && nnc_native_run(model, "infer", 1));
  assert(out[BATCH - 1] == 123);

  train_with_runtime(variant->name, expected);
  for (int row = 0; row < BATCH - 1; ++row)
    printf("%s %.9g %.9g\n", variant->name, out[row], expected[row]);
  nnc_native_destroy(model);
}

static void check_refusals(const nnc_table_variant *variant) {
  assert(!nnc_native_create(NULL, &(nnc_native_desc){.max_batch = 1}));
  assert(!nnc_native_create(net_cpu.variants, &(nnc_native_desc){.max_batch = 1}));
  assert(!nnc_native_create(variant, &(nnc_native_desc){.max_batch = 0}));
  assert(!nnc_native_create(variant, &(nnc_native_desc){.max_batch = INT32_MAX}));
  assert(
      !nnc_native_create(variant, &(nnc_native_desc){.max_batch = 1, .rows = INT32_MAX / 3 + 1}));

  nnc_native_model *model = nnc_native_create(variant, &(nnc_native_desc){.max_batch = 1});
  assert(!nnc_native_set_batch(model, 2));
  assert(!nnc_native_run(model, "fit", 1) && !nnc_native_run(model, "absent", 1));
  assert(!nnc_native_tensor(model, "output", "x"));
  nnc_native_destroy(model);
}

int main(void) {
  for (int row = 0; row < ROWS; ++row) {
    for (int i = 0; i < 3; ++i)
      x[row][i] = (float)((row * (i + 2)) % 7 - 3) / 2;
    y[row] = x[row][0] - x[row][2];
  }
  const nnc_table_variant *variant = nnc_native_best_variant(&net_cpu_native);
  check_refusals(variant);
  for (; variant < net_cpu_native.variants + net_cpu_native.variant_count; ++variant)
    compare(variant);
  return 0;
}
