/* Usage: player BUNDLE ENTRY TIMES BATCH
   Runs an entry on the raw tensors in the folder `in`, and puts what it writes in the folder `out`.
 */
#include <nnc/runtime.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void succeed(nnc_error *error) {
  if (!error)
    return;
  puts(nnc_error_message(error));
  exit(1);
}

static size_t bytes_of(const nnc_tensor_info *tensor, uint32_t batch) {
  size_t bytes = tensor->type == NNC_TYPE_U8 ? 1 : 4;
  for (size_t axis = 0; axis < tensor->rank; ++axis)
    bytes *= tensor->shape[axis] == NNC_BATCH ? batch : tensor->shape[axis];
  return bytes;
}

static FILE *open_in(const char *folder, const nnc_tensor_info *tensor, const char *mode) {
  char path[256];
  snprintf(path, sizeof path, "%s/%s", folder, tensor->name);
  return fopen(path, mode);
}

static void load(nnc_model *model, const nnc_tensor_info *tensor, uint32_t batch) {
  FILE *file = open_in("in", tensor, "rb");
  if (!file)
    return;
  void *data = malloc(bytes_of(tensor, batch));
  size_t bytes = fread(data, 1, bytes_of(tensor, batch), file);
  succeed(nnc_model_write(model, tensor->role, tensor->name, data, bytes));
  free(data);
  fclose(file);
}

static void save(nnc_model *model, const nnc_tensor_info *tensor, uint32_t batch) {
  size_t bytes = bytes_of(tensor, batch);
  void *data = malloc(bytes);
  succeed(nnc_model_read(model, tensor->role, tensor->name, data, bytes));
  FILE *file = open_in("out", tensor, "wb");
  fwrite(data, 1, bytes, file);
  fclose(file);
  free(data);
}

int main(int argc, char **argv) {
  const char *entry = argv[2];
  uint32_t times = strtoul(argv[3], NULL, 10), batch = strtoul(argv[4], NULL, 10);
  bool fits = strcmp(entry, "fit") == 0;

  nnc_bundle *bundle;
  nnc_device *device;
  nnc_model *model;
  succeed(nnc_bundle_open(argv[1], &bundle));
  succeed(
      nnc_device_open(&(nnc_device_desc){.size = sizeof(nnc_device_desc), .api = "cpu"}, &device));
  nnc_model_desc desc = {.size = sizeof desc, .max_batch = batch, .poison = true};
  succeed(nnc_model_create(device, bundle, &desc, &model));
  if (fits)
    succeed(nnc_model_set_dataset(model, batch, false));

  const nnc_tensor_info *tensor;
  nnc_role given = fits ? NNC_ROLE_DATASET : NNC_ROLE_INPUT;
  for (size_t i = 0; (tensor = nnc_model_tensor(model, i)); ++i)
    if (tensor->role == given || tensor->role == NNC_ROLE_PARAMETER)
      load(model, tensor, batch);
  succeed(nnc_model_run(model, entry, times));

  const nnc_entry_info *info;
  for (size_t i = 0; (info = nnc_model_entry(model, i)); ++i)
    for (size_t k = 0; strcmp(info->name, entry) == 0 && k < info->write_count; ++k) {
      tensor = nnc_model_tensor(model, info->writes[k]);
      if (tensor->role == NNC_ROLE_OUTPUT || tensor->role == NNC_ROLE_GRADIENT ||
          tensor->role == NNC_ROLE_PARAMETER)
        save(model, tensor, batch);
    }
  nnc_model_destroy(model);
  nnc_device_destroy(device);
  nnc_bundle_destroy(bundle);
  return 0;
}
