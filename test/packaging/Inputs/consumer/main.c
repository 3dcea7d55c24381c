/* Prints the runtime's version, and what the model makes of 3. */
#include "model_cpu.h"

#include <nnc/runtime.h>
#include <stdio.h>

static void succeed(nnc_error *error) {
  if (error) {
    puts(nnc_error_message(error));
    exit(1);
  }
}

int main(void) {
  nnc_bundle *bundle;
  nnc_device *device;
  nnc_model *model;
  float x = 3, y = 0;
  succeed(nnc_bundle_open_memory(model_cpu.files, model_cpu.file_count, &bundle));
  succeed(
      nnc_device_open(&(nnc_device_desc){.size = sizeof(nnc_device_desc), .api = "cpu"}, &device));
  succeed(
      nnc_model_create(device, bundle, &(nnc_model_desc){.size = sizeof(nnc_model_desc)}, &model));
  succeed(nnc_model_write(model, NNC_ROLE_INPUT, "x", &x, sizeof x));
  succeed(nnc_model_run(model, "infer", 1));
  succeed(nnc_model_read(model, NNC_ROLE_OUTPUT, "y", &y, sizeof y));
  printf("%s %g\n", nnc_version(), y);
  nnc_model_destroy(model);
  nnc_device_destroy(device);
  nnc_bundle_destroy(bundle);
  return 0;
}
