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

   A program that has a GPU device of its own goes on to "On the host's device", below.

   Errors     A call that can fail returns NULL, or an error that the caller destroys. It then sets
              its `out_` handle to NULL.
   Lifetimes  A model keeps its device and its bundle alive, so handles can be destroyed in any
              order. Destroying NULL does nothing. What an object returns lasts as long as it does.
   Threads    A model is for one thread at a time. Bundles, devices and lists can be shared.
   Structs    Set a descriptor's `size` to its sizeof; any other field left at zero has its default.
              Later versions add fields at the end of structs, and values to enums.

   runtime.hpp wraps these calls for C++.

   The library has no global state, and links no driver. It does not read data files or choose a
   number of steps: that is for the host, as nnc-run shows. */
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
  NNC_DEVICE_FAILED = 5,
  NNC_NOT_FINITE = 6 /* A result overflowed f16, or training diverged. */
} nnc_code;

typedef struct nnc_error nnc_error;

/* NNC_OK and "" for NULL. */
nnc_code nnc_error_code(const nnc_error *error);
const char *nnc_error_message(const nnc_error *error);
void nnc_error_destroy(nnc_error *error);

/* ---- Bundles ---- */

typedef struct nnc_bundle nnc_bundle;

/* Reads and checks the manifest, the files that it names and what tuning chose. The bundle then no
   longer depends on the folder, which nnc may be writing at any time. On Windows too, it is UTF-8.
 */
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
  uint32_t buffer_alignment; /* Of the offsets that nnc_model_bind takes. */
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

/* A value for one of the model's run-time sizes, from 1 to 2^31 - 1. */
typedef struct nnc_size {
  const char *name;
  uint32_t value;
} nnc_size;

typedef struct nnc_model_desc {
  size_t size;
  uint32_t max_batch;  /* The largest batch, and the batch at first. Default: 1. */
  uint32_t seed;       /* Keys the initial parameters and the shuffle. */
  const char *variant; /* Default: the bundle's best for the device. */
  uint32_t workgroups; /* For tests: the grid of every dispatch. Default: what is fastest. */
  bool poison;         /* For tests: fill new buffers with 0xFF bytes, which are NaNs. */
  /* A candidate, for the entries that it has, or "default" for none. Default: what `nnc-run tune`
     chose for this device, if anything. */
  const char *schedule;
  /* Lets the initial parameters answer, as a seed other than 0 does. See "Checks", below. */
  bool untrained;
  /* For a host that makes the other checks itself, as nnc-run and the Python package do. */
  bool unchecked;
  /* Called each time that one of an entry's kernels has been loaded, which a driver may take
     seconds to compile. The calls come one at a time from any thread, and must not use the runtime.
   */
  void (*on_kernel_loaded)(void *user, uint32_t loaded, uint32_t total);
  void *user;
  /* The run-time sizes to start with. Default: the tuned ones. */
  const nnc_size *sizes;
  size_t size_count;
} nnc_model_desc;

typedef struct nnc_model_info {
  const char *variant;
  const char *precision;
  uint32_t batch_limit;   /* The largest batch that every entry takes on this device. */
  uint64_t bytes_per_row; /* The most device memory that a row of `max_batch` takes. */
  uint64_t device_bytes;  /* Device memory in buffers now, beside the data set. */
  uint64_t dataset_bytes;
  /* What the device misses by running this variant, and why; or "" if the variant is meant for it.
     It is one line, for a log. */
  const char *shortfall;
  /* The longest that one launch was seen to take, or 0. See nnc_model_run. */
  double longest_launch_seconds;
} nnc_model_info;

typedef enum nnc_role {
  NNC_ROLE_INPUT = 0,
  NNC_ROLE_OUTPUT = 1,
  NNC_ROLE_DATASET = 2, /* All rows of an input, which `fit` reads. */
  NNC_ROLE_PARAMETER = 3,
  NNC_ROLE_GRADIENT = 4, /* "PARAM.grad" */
  NNC_ROLE_OPTIMIZER = 5,
  NNC_ROLE_CACHE = 6,
  NNC_ROLE_CONTROL = 7, /* 32-bit words, such as "step" and "skipped". */
  NNC_ROLE_STATE = 8    /* The model's `state`, which lasts from run to run. */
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

/* A quantized weight. Its tensor holds the codes, as docs/bundle.md lays them out. */
typedef struct nnc_storage_info {
  uint32_t bits; /* 8 or 4 */
  size_t rank;
  const int64_t *shape; /* The weight's own. */
  size_t scales;        /* The index of the parameter "NAME.scale", for nnc_model_tensor. */
} nnc_storage_info;

typedef struct nnc_tensor_info {
  const char *name; /* Unique within the role. */
  nnc_role role;
  nnc_type type;
  size_t rank;
  const int64_t *shape; /* At the present sizes. Only the first axis can be NNC_BATCH. */
  /* NULL if the shape depends on no run-time size. Otherwise, for each axis: the name of the size
     that it is, or "" if it follows from the sizes, or NULL if it is fixed or the batch. */
  const char *const *axes;
  const nnc_storage_info *storage; /* NULL unless it is a quantized parameter. */
} nnc_tensor_info;

typedef struct nnc_entry_info {
  const char *name;
  size_t dispatch_count; /* With each turn of a loop. */
  size_t read_count;
  const size_t *reads; /* Indices for nnc_model_tensor. */
  size_t write_count;
  const size_t *writes;
  const char *schedule; /* "default", or the name of a candidate. */
  /* Its largest batch on this device. `max_batch` can go up to the largest of these among the
     entries that have rows. */
  uint32_t batch_limit;
  uint64_t bytes_per_row; /* The device memory that it needs for a row of `max_batch`. */
  uint32_t chunk_passes;  /* See nnc_model_set_chunk. 0 if it must have all rows in one batch. */
  /* The most rows, up to `batch_limit`, for which no launch should outlast the watchdog of a modest
     GPU. Keep chunks within it. */
  uint32_t chunk_limit;
} nnc_entry_info;

typedef struct nnc_model nnc_model;

/* Chooses a variant and runs `init`. Other kernels and buffers are loaded when first used.

   If the driver refuses a kernel, now or later, the model moves to the next variant with all its
   tensors, bindings and passes, unless the descriptor names a variant or a candidate. The structs
   below are then updated in place, and tensors and entries keep their indices. It cannot move once
   a pass has been recorded, or if a located tensor would have to, as the optimizer's state and the
   control scalars may. So make all passes before recording any, or locating those. */
nnc_error *nnc_model_create(nnc_device *device, const nnc_bundle *bundle,
                            const nnc_model_desc *desc, nnc_model **out_model);
void nnc_model_destroy(nnc_model *model);

const nnc_model_info *nnc_model_describe(const nnc_model *model);
/* Both give NULL past the last. Entries whose names start with "nnc/" are not for users. */
const nnc_tensor_info *nnc_model_tensor(const nnc_model *model, size_t index);
const nnc_entry_info *nnc_model_entry(const nnc_model *model, size_t index);

/* Sets the rows, from 1 to `max_batch`, that later writes, runs and reads work on. */
nnc_error *nnc_model_set_batch(nnc_model *model, uint32_t rows);
/* Sets `max_batch` and the batch. Inputs and outputs with a batch axis lose their contents. */
nnc_error *nnc_model_resize(nnc_model *model, uint32_t max_batch);
/* Drops the data set, and starts `fit` at the top of a new one, which the host then writes. */
nnc_error *nnc_model_set_dataset(nnc_model *model, uint32_t rows, bool shuffle);

/* Copy a whole tensor, dense and row-major, whose size must be `bytes`, after all earlier runs.
   Any tensor can be read; outputs, caches and the words "batch", "rows", "shuffle" and "size.NAME"
   cannot be written, and "cursor" must be 0 or a row of the data set. After a parameter is written,
   the next run starts with `prepare`.

   Under `train.ema` a parameter is the average, and writing it also writes the optimizer's
   "NAME.trained". So to go on from saved training, write the parameters first. */
nnc_error *nnc_model_write(nnc_model *model, nnc_role role, const char *name, const void *data,
                           size_t bytes);
nnc_error *nnc_model_read(nnc_model *model, nnc_role role, const char *name, void *out_data,
                          size_t bytes);

/* The same with `count` floats, for a tensor of f32, f16 or bf16, or a quantized parameter. That
   has the elements of its `storage` shape, and its scales are written and read with it. Floats
   round to nearest; one that the tensor cannot hold is an error, and nothing is written. */
nnc_error *nnc_model_write_floats(nnc_model *model, nnc_role role, const char *name,
                                  const float *data, size_t count);
nnc_error *nnc_model_read_floats(nnc_model *model, nnc_role role, const char *name, float *out_data,
                                 size_t count);

/* Starts `times` runs of an entry, whose inputs must have been written. It may return before they
   end; a failure on the device is then reported by a later call.

   A GPU that drives a display is reset if a submission runs for about 2 s. So runs go in
   submissions of at most a quarter of a second, and a longer run is split between its launches.
   This call waits for those that it had to cut short, to time them; the results are the same. One
   launch cannot be split: if `longest_launch_seconds` nears 2, use a smaller batch. */
nnc_error *nnc_model_run(nnc_model *model, const char *entry, uint64_t times);
nnc_error *nnc_model_wait(nnc_model *model);

/* ---- Run-time sizes ----

   A model with `sizes` takes any values that its layers allow, and they can change before each run:

     nnc_model_set_sizes(model, &(nnc_size){"length", count}, 1);
     nnc_model_write(model, NNC_ROLE_INPUT, "tokens", tokens, count * sizeof *tokens);
     nnc_model_run(model, "infer", 1);

   Kept     Parameters, state, the optimizer, control scalars, kernels, `max_batch`, the batch, and
            all tensors whose shapes stay. The data set is kept too, but serves only while its
            tensors have the shapes that it was set or staged with.
   Lost     The contents, bindings and located places of the other inputs and outputs; and passes.
   Updated  The structs of the model, its sizes, tensors and entries, in place. An entry's
            `batch_limit` falls as the sizes grow, and is 0 where they are too large for it.
   Memory   Buffers grow when they must, and shrink only at nnc_model_resize. Sizes that have run
            before cost no allocation and no new recording. */

typedef struct nnc_size_info {
  const char *name;
  uint32_t value;
  uint32_t tuned; /* What the kernels were planned for. */
} nnc_size_info;

/* NULL past the last. The batch is not among them. */
const nnc_size_info *nnc_model_size(const nnc_model *model, size_t index);
/* Sets these sizes together, and leaves the others. If the model cannot take the result, or no
   entry can on this device, it fails and changes nothing. */
nnc_error *nnc_model_set_sizes(nnc_model *model, const nnc_size *sizes, size_t count);

/* Of an array for an input or a tensor of the data set. */
typedef struct nnc_shape {
  const char *name;
  size_t rank;
  const int64_t *shape; /* With the batch axis, if the tensor has one, whose size is ignored. */
} nnc_shape;

/* The same with the sizes that these shapes tell. It also fails if they disagree, or if one is not
   then its tensor's. */
nnc_error *nnc_model_set_shapes(nnc_model *model, const nnc_shape *shapes, size_t count);

/* ---- More rows than a batch holds ----

   An entry with `chunk_passes` gives the results of one batch of `total` rows, `size` at a time:

     for (uint32_t pass = 0; pass < entry->chunk_passes; ++pass)
       for (uint32_t first = 0; first < total; first += size) {
         nnc_model_set_batch(model, min(size, total - first));
         ... write those rows of the inputs ...
         nnc_model_set_chunk(model, pass, first, total);
         nnc_model_run(model, entry->name, 1);
         ... in the last pass, read those rows of the outputs that have rows ...
       }
     ... read the other outputs ... */

/* Says where the batch of the next nnc_model_run, and of no later one, lies among all rows. */
nnc_error *nnc_model_set_chunk(nnc_model *model, uint32_t pass, uint32_t first, uint32_t total);

/* ---- Checks ----

   Weights   `infer`, `eval` and the model's own entries refuse to read parameters that are still
             random. They run once a parameter is written or located, once training has begun or
             has been given a data set or a pass, or if the descriptor asks for `untrained` ones.
   Data      `train`, `grad`, `backward` and `eval` refuse written inputs that fail the calls below,
             and a data set is refused as it is written. Bound and located buffers are not checked.
   Rate      A schedule's `steps` is the control scalar "steps", at first the model's `train.steps`;
             write it to train for another length. A rate that is negative or not finite before
             then stops the first run that trains. Any other step with such a rate changes nothing,
             and the next read or wait fails, once.
   Loss      If the last step of `fit` had a loss that is not finite, so does the next read or wait.
   Overflow  Where products are in f16, reading an output that is NaN from finite inputs fails,
             though `out_data` is filled. So does reading any output of a run in which a comparison,
             argmax or cast swallowed such a NaN.
   Backward  `backward` refuses if the inputs, the batch, the sizes, the parameters or the state are
             no longer those of the last `forward`. */

/* Checks any whole number of rows of an input, as data to train on. It fails at the first label or
   index past the end, NaN or infinity, and names the row. */
nnc_error *nnc_model_check_data(const nnc_model *model, const char *name, const void *data,
                                size_t bytes);
/* The same for data to score, of which only labels and indices are checked. */
nnc_error *nnc_model_check_bounds(const nnc_model *model, const char *name, const void *data,
                                  size_t bytes);

/* ---- Data sets larger than the device's memory ----

   A model has room for a second, staged data set, which the host fills while `fit` still runs on
   the current one. No nnc_model_set_dataset need come first. For each part of the data:

     nnc_model_stage_dataset(model, rows, true);
     nnc_model_write_staged(model, "x", x, x_bytes);
     nnc_model_write_staged(model, "y", y, y_bytes);
     nnc_model_swap_dataset(model);
     nnc_model_run(model, "fit", (rows + batch - 1) / batch);

   The two sets take turns and keep their memory, until nnc_model_set_dataset drops both. Start with
   the largest part: a set that must grow waits for all runs. */

/* Starts a staged data set, in the place of any that was not swapped in. */
nnc_error *nnc_model_stage_dataset(nnc_model *model, uint32_t rows, bool shuffle);
/* Copies a whole tensor of it; `data` can be reused on return. It may wait for the runs from before
   the last swap, which read the same memory, but not for later ones. */
nnc_error *nnc_model_write_staged(nnc_model *model, const char *name, const void *data,
                                  size_t bytes);
/* Makes the staged set, all of which must be written, the current one. Earlier runs still read the
   old set; later ones come after the copies, and start with "cursor" at 0. The word "epoch", which
   keys the shuffle, goes on counting each time that `fit` reaches the end of a set. */
nnc_error *nnc_model_swap_dataset(nnc_model *model);

/* ---- On the host's device ----

   A model can live on a device that the host made, read and write the host's buffers, and be
   recorded among the host's commands. With Vulkan:

     nnc_host_desc host = {.size = sizeof host, .api = "vulkan", .instance = instance,
                           .api_version = VK_API_VERSION_1_3, .adapter = physical_device};
     nnc_needs_create(&host, bundle, &model_desc, &needs);
     ... vkCreateDevice, with what nnc_needs_describe(needs) lists ...
     host.device = vk_device, host.create_info = &create_info;
     host.queue = queue, host.queue_family = family;
     nnc_device_adopt(&host, &device);
     nnc_model_create(device, bundle, &model_desc, &model);

     nnc_model_bind(model, NNC_ROLE_INPUT, "x", &(nnc_buffer){(uint64_t)samples, 0, bytes});
     nnc_model_bind(model, NNC_ROLE_CONTROL, "batch", &(nnc_buffer){(uint64_t)count, 0, 4});
     nnc_pass_create(model, "train", &pass);

     nnc_pass_record(pass, command_buffer);     in each frame

               a buffer's handle   `commands`, for nnc_pass_record
     vulkan    VkBuffer            VkCommandBuffer, outside a render pass
     cuda      CUdeviceptr         CUstream, which may be capturing a graph
     opencl    cl_mem              cl_command_queue, in order
     webgpu    WGPUBuffer          WGPUCommandEncoder, with no pass open
     metal     id<MTLBuffer>       id<MTLCommandBuffer>, with no encoder open
     cpu       a pointer           none: open the device, bind, and call nnc_model_run

   Lifetimes  The host's device and queue must outlive the nnc_device, its models and their passes.
              A bound buffer must outlive its binding and the passes made with it. A pass must
              outlive the commands recorded from it, until they have run.
   Threads    A pass counts as a part of its model. nnc_pass_record touches only `commands`. Any
              other call on a model may submit to the host's queue and wait for it, so with Vulkan
              no other thread may use that queue meanwhile, and with WebGPU that device.
   Order      Those other calls come after all that the host has submitted to that queue. Work on
              other queues or streams is for the host to order. Runs of one model must not overlap.
   Barriers   Only Vulkan needs any, if Metal's buffers have hazard tracking.
              A pass begins with a barrier after all earlier compute shaders.
              After any other use of its buffers, put one before the pass whose destination is the
              stages COMPUTE_SHADER and TRANSFER. A pass ends with none: before using its buffers,
              put one whose source is COMPUTE_SHADER, with SHADER_WRITE. A pass changes the bound
              compute pipeline, its descriptor sets and the push constants. */

typedef void (*nnc_function)(void);
typedef nnc_function (*nnc_get_proc_address)(void *instance, const char *name);

/* The host's handles. An API ignores the fields that do not name it. */
typedef struct nnc_host_desc {
  size_t size;
  const char *api;
  void *instance; /* VkInstance */
  void *adapter;  /* VkPhysicalDevice, WGPUAdapter */
  void *device;   /* VkDevice, CUcontext, WGPUDevice, id<MTLDevice> */
  /* VkQueue, CUstream (NULL is the default stream), cl_command_queue (in order),
     id<MTLCommandQueue> (default: a new one) */
  void *queue;
  uint32_t queue_family; /* Vulkan: of `queue`, and of the command buffers to record into. */
  uint32_t api_version;  /* Vulkan: the instance's apiVersion. Default: 1.1, the least. */
  /* Vulkan: the VkDeviceCreateInfo that made `device`, which tells what is enabled. It is read only
     during the call. Default: nothing is. */
  const void *create_info;
  /* Vulkan: the host's vkGetInstanceProcAddr. Default: that of the system's loader.
     WebGPU: finds wgpu-native's functions by name, given `instance`. Default: those that the
     process exports, or else those of the library that nnc_device_open loads. */
  nnc_get_proc_address get_proc_address;
  /* Vulkan: a VkPipelineCache, whose bytes the host keeps from run to run. It must outlive the
     nnc_device, and not be externally synchronized. Default: a cache on disk. */
  uint64_t pipeline_cache;
} nnc_host_desc;

typedef struct nnc_limit {
  const char *name;
  uint64_t value;
} nnc_limit;

/* Names are as in the API's headers. Only Vulkan and WebGPU have anything to enable. */
typedef struct nnc_needs_info {
  /* The best that is sure to run. A model may get a better one, if that passes its probe. */
  const char *variant;
  size_t feature_count;
  const char *const *features;
  /* The same features, ready for use. Vulkan: a chain for VkDeviceCreateInfo's pNext, or NULL.
     WebGPU: `feature_count` values of WGPUFeatureName. */
  const void *native_features;
  size_t extension_count;
  const char *const *extensions;
  /* WebGPU: the least values of fields of WGPULimits. A data set may need larger buffers. */
  size_t limit_count;
  const nnc_limit *limits;
} nnc_needs_info;

typedef struct nnc_needs nnc_needs;

/* What to enable for the best variant that the host's `adapter` can run, or the one that `model`
   names, at its `max_batch` and `sizes`. With Vulkan and WebGPU, `device` and `queue` need not
   exist yet. A device with less enabled runs a slower variant, if the bundle has one. */
nnc_error *nnc_needs_create(const nnc_host_desc *host, const nnc_bundle *bundle,
                            const nnc_model_desc *model, nnc_needs **out_needs);
const nnc_needs_info *nnc_needs_describe(const nnc_needs *needs);
void nnc_needs_destroy(nnc_needs *needs);

/* Destroying the result leaves the host's device and queue as they are. */
nnc_error *nnc_device_adopt(const nnc_host_desc *host, nnc_device **out_device);

/* A range of bytes in a buffer of the API. */
typedef struct nnc_buffer {
  uint64_t handle;
  uint64_t offset;
  uint64_t size;
} nnc_buffer;

/* Makes later runs and passes use the host's buffer for a tensor; NULL ends that. Existing passes
   keep the buffers that they were made with, so each frame in flight can have its own.

   An input, an output or a tensor of the data set is used in place. Its range starts at a multiple
   of the device's `buffer_alignment`, holds `max_batch` rows (or the data set's) rounded up to 16
   bytes, and overlaps no other. It needs storage usage; on WebGPU an input and an output cannot
   share a buffer. nnc_model_write and nnc_model_read refuse it. nnc_model_resize,
   nnc_model_set_sizes and nnc_model_set_dataset end the bindings whose size they set.

   The control scalar "batch" is copied from the host's buffer as each run or pass starts, so the
   host's own kernel can set it. It is 32 bits at a multiple of 4 bytes, and needs usage as a copy's
   source. It must be from 0 to `max_batch` and within the entry's `batch_limit`, which nothing
   checks. A batch of 0 reads and writes no row, and trains nothing: parameters, the optimizer and
   "step" stay as they are. */
nnc_error *nnc_model_bind(nnc_model *model, nnc_role role, const char *name,
                          const nnc_buffer *buffer);

/* Where a tensor lies, with all the rows that it can have. The model's buffers have storage and
   copy usage, but a tensor's offset need not meet `buffer_alignment`. The answer holds while the
   model lives or, for a tensor with rows or run-time sizes, until it is resized, replaced or
   swapped. The host may write inputs, data sets, gradients, state and parameters there; after
   parameters, it must run the entry `prepare`, and write any "NAME.trained" itself. */
nnc_error *nnc_model_locate(nnc_model *model, nnc_role role, const char *name,
                            nnc_buffer *out_buffer);

typedef struct nnc_pass nnc_pass;

/* Does all the loading and allocating that one run of an entry needs, with the buffers bound now.
   The device must be adopted, and the entry's inputs bound, located or written. From then on,
   nnc_model_write of a parameter runs `prepare` at once, so recorded commands see the new value.

   nnc_model_resize, nnc_model_set_dataset, nnc_model_swap_dataset, nnc_model_destroy and a change
   of the sizes outdate a model's passes: these then refuse to record, and what they recorded must
   not be submitted. */
nnc_error *nnc_pass_create(nnc_model *model, const char *entry, nnc_pass **out_pass);
/* Appends the run to the host's commands. The runtime does not allocate, lock, submit or wait.
   The batch must be within the entry's `batch_limit` from now until the commands have run. The host
   submits them, so it must keep what it records within a display's watchdog. */
nnc_error *nnc_pass_record(nnc_pass *pass, void *commands);
void nnc_pass_destroy(nnc_pass *pass);

/* ---- With all memory the host's ----

   A launcher has a bundle's kernels on a cuda or cpu device, and no buffer. It is for a framework
   whose tensors move from call to call: the host lays out the buffers and writes the control
   scalars, as docs/bundle.md tells. Threads can share one. */

typedef struct nnc_launcher nnc_launcher;

/* Loads all kernels of the best variant that the driver takes. */
nnc_error *nnc_launcher_create(nnc_device *device, const nnc_bundle *bundle,
                               nnc_launcher **out_launcher);
const char *nnc_launcher_variant(const nnc_launcher *launcher);
void nnc_launcher_destroy(nnc_launcher *launcher);

typedef struct nnc_launch_desc {
  size_t size;
  const char *entry;
  uint32_t batch;
  const nnc_size *sizes; /* Default: the tuned ones. */
  size_t size_count;
  /* Of each of the variant's buffers, in the manifest's order; 0 for one that the entry does not
     bind. Nothing checks that they have room. */
  const uint64_t *addresses;
  size_t address_count;
  void *stream; /* cuda: a CUstream of the primary context, which may be capturing a graph. */
} nnc_launch_desc;

/* Runs an entry once. With cuda it neither waits nor allocates on the device. */
nnc_error *nnc_launcher_run(nnc_launcher *launcher, const nnc_launch_desc *desc);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-identifier-naming, performance-enum-size) */
#endif
