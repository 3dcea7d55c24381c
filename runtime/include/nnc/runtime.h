/* The nnc runtime: runs a compiled bundle on a GPU or on the CPU.

   The calls, in order, with error checks left out:

     nnc_bundle *bundle;
     nnc_bundle_open("xor", &bundle);

     nnc_device *device;
     nnc_device_open(&(nnc_device_desc){.size = sizeof(nnc_device_desc),
                                        .api = nnc_bundle_api(bundle)}, &device);

     nnc_model *model;
     nnc_model_create(device, bundle, &(nnc_model_desc){.size = sizeof(nnc_model_desc),
                                                        .max_batch = 4}, &model);

     nnc_model_set_dataset(model, 4, true);
     nnc_model_write(model, NNC_ROLE_DATASET, "x", x, sizeof x);
     nnc_model_write(model, NNC_ROLE_DATASET, "y", y, sizeof y);
     nnc_model_run(model, "fit", 500);

     nnc_model_write(model, NNC_ROLE_INPUT, "x", x, sizeof x);
     nnc_model_run(model, "infer", 1);
     nnc_model_read(model, NNC_ROLE_OUTPUT, "output", output, sizeof output);

     nnc_model_destroy(model);
     nnc_device_destroy(device);
     nnc_bundle_destroy(bundle);

   Errors     A call that can fail returns NULL, or an error that the caller destroys. It then sets
              its `out_` handle to NULL.
   Lifetimes  A model keeps its device and its bundle alive, so handles can be destroyed in any
              order. Destroying NULL does nothing. What an object returns lasts as long as it does.
   Threads    A model is for one thread at a time. Bundles, devices and lists can be shared.
   Structs    Set a descriptor's `size` to its sizeof; any other field left at zero has its default.
              Later versions add fields at the end of structs, and values to enums.

   The library has no global state, and links no driver. It does not read data files, convert types
   or choose a number of steps: that is for the host, as nnc-run shows. */
#ifndef NNC_RUNTIME_H
#define NNC_RUNTIME_H

/* NOLINTBEGIN(modernize-*, readability-identifier-naming, performance-enum-size): this is C. */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define NNC_VERSION_MAJOR 0
#define NNC_VERSION_MINOR 1
#define NNC_VERSION_PATCH 0
#define NNC_VERSION_STRING "0.1.0"

/* The NNC_VERSION_STRING of the library, which may be later than this header's. */
const char *nnc_version(void);

/* ---- Errors ---- */

typedef enum nnc_code {
  NNC_OK = 0,
  NNC_INVALID_ARGUMENT = 1,
  NNC_INVALID_BUNDLE = 2,
  NNC_NO_DEVICE = 3,     /* There is no such device, or it lacks what the bundle needs. */
  NNC_OUT_OF_MEMORY = 4, /* A smaller batch or data set may fit. */
  NNC_DEVICE_FAILED = 5
} nnc_code;

typedef struct nnc_error nnc_error;

/* NNC_OK and "" for NULL. */
nnc_code nnc_error_code(const nnc_error *error);
const char *nnc_error_message(const nnc_error *error);
void nnc_error_destroy(nnc_error *error);

/* ---- Bundles ---- */

typedef struct nnc_bundle nnc_bundle;

/* Reads and checks the manifest, and what tuning chose. A kernel's file is read when an entry first
   needs it. */
nnc_error *nnc_bundle_open(const char *folder, nnc_bundle **out_bundle);

typedef struct nnc_bundle_file {
  const char *name; /* Its path in the bundle, such as "manifest.json". */
  const unsigned char *bytes;
  size_t size;
} nnc_bundle_file;

/* The same for files in memory, such as those in a bundle's NAME.c. It copies them. */
nnc_error *nnc_bundle_open_memory(const nnc_bundle_file *files, size_t count,
                                  nnc_bundle **out_bundle);

/* Such as "vulkan", "cuda", "opencl", "webgpu" or "cpu". */
const char *nnc_bundle_api(const nnc_bundle *bundle);
/* The manifest's JSON text, for hosts that want its `train` settings or `data` sources. */
const char *nnc_bundle_manifest(const nnc_bundle *bundle);
void nnc_bundle_destroy(nnc_bundle *bundle);

/* ---- Devices ---- */

typedef enum nnc_device_kind {
  NNC_DEVICE_GPU = 0,
  NNC_DEVICE_CPU = 1,
  NNC_DEVICE_SOFTWARE = 2 /* A GPU API emulated on the CPU. */
} nnc_device_kind;

typedef struct nnc_device_info {
  const char *api;
  const char *name;
  nnc_device_kind kind;
  uint32_t units; /* Multiprocessors or cores; an estimate where the driver does not say. */
} nnc_device_info;

typedef struct nnc_missing_api {
  const char *api;
  const char *reason;
} nnc_missing_api;

typedef struct nnc_device_list nnc_device_list;

nnc_error *nnc_device_list_create(nnc_device_list **out_list);
/* The devices, best first, and the APIs that have none. Both give NULL past the last. */
const nnc_device_info *nnc_device_list_device(const nnc_device_list *list, size_t index);
const nnc_missing_api *nnc_device_list_missing(const nnc_device_list *list, size_t index);
void nnc_device_list_destroy(nnc_device_list *list);

typedef struct nnc_device_desc {
  size_t size;
  const char *api;
  /* Part of the device's name, in any case, or its position from 0 among the API's devices.
     Default: the API's best device. */
  const char *name;
  /* Vulkan: load the validation layer, print what it says, and fail the calls that follow. */
  bool validate;
} nnc_device_desc;

typedef struct nnc_device nnc_device;

nnc_error *nnc_device_open(const nnc_device_desc *desc, nnc_device **out_device);
const nnc_device_info *nnc_device_describe(const nnc_device *device);
void nnc_device_destroy(nnc_device *device);

/* ---- Models ---- */

typedef struct nnc_model_desc {
  size_t size;
  uint32_t max_batch;  /* The largest batch, and the batch at first. Default: 1. */
  uint32_t seed;       /* Keys the initial parameters and the shuffle. */
  const char *variant; /* Default: the bundle's first that the device can run. */
  uint32_t workgroups; /* For tests: the grid of every dispatch. Default: what is fastest. */
  bool poison;         /* For tests: fill new buffers with 0xFF bytes, which are NaNs. */
  /* A candidate, for the entries that it has, or "default" for none. Default: what `nnc-run tune`
     chose for this device, if anything. */
  const char *schedule;
} nnc_model_desc;

typedef struct nnc_model_info {
  const char *variant;
  const char *precision;
  uint32_t batch_limit;   /* The largest `max_batch` that the variant and the device can address. */
  uint64_t bytes_per_row; /* The most device memory that a row of `max_batch` takes. */
  uint64_t device_bytes;  /* Device memory in buffers now, beside the data set. */
  uint64_t dataset_bytes;
} nnc_model_info;

typedef enum nnc_role {
  NNC_ROLE_INPUT = 0,
  NNC_ROLE_OUTPUT = 1,
  NNC_ROLE_DATASET = 2, /* All rows of an input, which `fit` reads. */
  NNC_ROLE_PARAMETER = 3,
  NNC_ROLE_GRADIENT = 4, /* "PARAM.grad" */
  NNC_ROLE_OPTIMIZER = 5,
  NNC_ROLE_CACHE = 6,
  NNC_ROLE_CONTROL = 7 /* 32-bit words, such as "step" and "skipped". */
} nnc_role;

typedef enum nnc_type {
  NNC_TYPE_F32 = 0,
  NNC_TYPE_F16 = 1,
  NNC_TYPE_BF16 = 2,
  NNC_TYPE_I32 = 3,
  NNC_TYPE_U8 = 4
} nnc_type;

/* In a shape: as many rows as the batch has or, for NNC_ROLE_DATASET, the data set. */
#define NNC_BATCH (-1)

typedef struct nnc_tensor_info {
  const char *name; /* Unique within the role. */
  nnc_role role;
  nnc_type type;
  size_t rank;
  const int64_t *shape; /* Only the first size can be NNC_BATCH. */
} nnc_tensor_info;

typedef struct nnc_entry_info {
  const char *name;
  size_t dispatch_count;
  size_t read_count;
  const size_t *reads; /* Indices for nnc_model_tensor. */
  size_t write_count;
  const size_t *writes;
  const char *schedule; /* "default", or the name of a candidate. */
} nnc_entry_info;

typedef struct nnc_model nnc_model;

/* Chooses a variant and runs `init`. Other kernels and buffers are loaded when first used. */
nnc_error *nnc_model_create(nnc_device *device, const nnc_bundle *bundle,
                            const nnc_model_desc *desc, nnc_model **out_model);
void nnc_model_destroy(nnc_model *model);

const nnc_model_info *nnc_model_describe(const nnc_model *model);
/* Both give NULL past the last. */
const nnc_tensor_info *nnc_model_tensor(const nnc_model *model, size_t index);
const nnc_entry_info *nnc_model_entry(const nnc_model *model, size_t index);

/* Sets the rows, from 1 to `max_batch`, that later writes, runs and reads work on. */
nnc_error *nnc_model_set_batch(nnc_model *model, uint32_t rows);
/* Sets `max_batch` and the batch. Inputs and outputs with a batch axis lose their contents. */
nnc_error *nnc_model_resize(nnc_model *model, uint32_t max_batch);
/* Drops the data set, and starts `fit` at the top of a new one, which the host then writes. */
nnc_error *nnc_model_set_dataset(nnc_model *model, uint32_t rows, bool shuffle);

/* Copy a whole tensor, dense and row-major, whose size must be `bytes`, after all earlier runs.
   Any tensor can be read; outputs, caches and the words "batch", "rows" and "shuffle" cannot be
   written, and "cursor" must be 0 or a row of the data set. After a parameter is written, the next
   run starts with `prepare`. */
nnc_error *nnc_model_write(nnc_model *model, nnc_role role, const char *name, const void *data,
                           size_t bytes);
nnc_error *nnc_model_read(nnc_model *model, nnc_role role, const char *name, void *out_data,
                          size_t bytes);

/* Starts `times` runs of an entry, whose inputs must have been written. It may return before they
   end; a failure on the device is then reported by a later call. */
nnc_error *nnc_model_run(nnc_model *model, const char *entry, uint64_t times);
nnc_error *nnc_model_wait(nnc_model *model);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-identifier-naming, performance-enum-size) */
#endif
