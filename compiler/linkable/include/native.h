/* Runs the kernels of NAME.o on the calling thread, with nothing but the C library. */
#if !defined(NNC_NATIVE_H) && (defined(__GNUC__) || defined(_MSC_VER))
#define NNC_NATIVE_H

#include <stdbool.h>
#include <stdlib.h>
#ifdef _MSC_VER
#include <intrin.h>
#endif

typedef struct nnc_native_desc {
  uint32_t max_batch; /* The largest batch, and the batch at first. */
  uint32_t seed;      /* Keys the initial parameters and the shuffle. */
  uint32_t rows;      /* Of the data set that `fit` reads, or 0. */
  bool shuffle;
  uint32_t steps; /* The length of the training run, or 0 for the model's own. */
  /* The contents of the variant's `initial->file`, where those are too many to be linked. */
  const void *initial;
} nnc_native_desc;

typedef struct nnc_native_model {
  const nnc_table_variant *variant; /* At the current sizes. */
  nnc_native_desc desc;
  void **buffers; /* One for each of the variant's. */
  void **bindings;
  void *shared;
  uint32_t batch;
  const char *error;     /* Why the last run, or change of sizes or weights, gave false. */
  nnc_table_fault fault; /* The value at fault, if that is why. */
  /* What calloc gave: for `variant` if that is a copy, for each buffer, and for its successor. */
  void *resized_, **blocks_, **new_blocks_;
} nnc_native_model;

#if defined(__x86_64__) || defined(_M_X64)
typedef struct nnc_native_registers_ {
  unsigned a, b, c, d;
} nnc_native_registers_;

static inline nnc_native_registers_ nnc_native_cpuid_(int leaf) {
  nnc_native_registers_ found;
#ifdef _MSC_VER
  int words[4];
  __cpuidex(words, leaf, 0);
  memcpy(&found, words, sizeof found);
#else
  __asm__("cpuid" : "=a"(found.a), "=b"(found.b), "=c"(found.c), "=d"(found.d) : "a"(leaf), "c"(0));
#endif
  return found;
}

/* Which registers the system saves for each thread. */
static inline unsigned nnc_native_saved_state_(void) {
#ifdef _MSC_VER
  return (unsigned)_xgetbv(0);
#else
  unsigned low, high;
  __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return low;
#endif
}
#endif

/* Not __builtin_cpu_supports, which needs the compiler's own library. */
static inline bool nnc_native_has_feature(const char *feature) {
#if defined(__x86_64__) || defined(_M_X64)
  const unsigned avx_state = 0x06, avx512_state = 0xe6, osxsave_and_avx = 3U << 27;
  const unsigned first = nnc_native_cpuid_(1).c;
  const unsigned later = nnc_native_cpuid_(0).a >= 7 ? nnc_native_cpuid_(7).b : 0;
  if ((first & osxsave_and_avx) != osxsave_and_avx)
    return false;
  const unsigned saved_state = nnc_native_saved_state_();
  const struct {
    const char *name;
    unsigned present, state; /* The system must save the registers that a feature uses. */
  } known[] = {
      {"fma", first >> 12 & 1, avx_state},         {"f16c", first >> 29 & 1, avx_state},
      {"avx2", later >> 5 & 1, avx_state},         {"avx512f", later >> 16 & 1, avx512_state},
      {"avx512vl", later >> 31 & 1, avx512_state}, {"avx512bw", later >> 30 & 1, avx512_state},
      {"avx512dq", later >> 17 & 1, avx512_state}};
  for (size_t i = 0; i < sizeof known / sizeof *known; ++i)
    if (strcmp(feature, known[i].name) == 0)
      return known[i].present && (saved_state & known[i].state) == known[i].state;
#endif
  (void)feature;
  return false;
}

/* The best variant that this processor can run, or NULL. */
static inline const nnc_table_variant *nnc_native_best_variant(const nnc_tables *tables) {
  for (size_t i = 0; i < tables->variant_count; ++i) {
    const nnc_table_variant *variant = &tables->variants[i];
    bool met = true;
    for (size_t j = 0; j < variant->requirement_count; ++j)
      if (strcmp(variant->requirements[j].key, "cpu_features") == 0)
        met = met && nnc_native_has_feature(variant->requirements[j].text);
    if (met)
      return variant;
  }
  return NULL;
}

static inline void *nnc_native_memory_(const nnc_native_model *model,
                                       const nnc_table_tensor *tensor) {
  return (char *)model->buffers[tensor->buffer] + tensor->offset;
}

/* The tensor's memory, to read and write in place, or NULL if there is no such tensor. */
static inline void *nnc_native_tensor(const nnc_native_model *model, const char *role,
                                      const char *name) {
  const nnc_table_tensor *tensor = nnc_table_find_tensor(model->variant, role, name);
  return tensor ? nnc_native_memory_(model, tensor) : NULL;
}

/* Sets a parameter from `count` floats, however it is stored. Run `prepare` after the last one, if
   there is that entry. If false, nothing has changed, and the model's `error` says why. */
static inline bool nnc_native_set_parameter(nnc_native_model *model, const char *name,
                                            const float *weights, size_t count) {
  const nnc_table_tensor *all = model->variant->tensors;
  const nnc_table_tensor *tensor = nnc_table_find_tensor(model->variant, "parameter", name);
  model->fault.input = model->error = NULL;
  if (!tensor)
    model->error = "there is no such parameter";
  else if (count != nnc_table_weight_count(tensor))
    model->error = "the parameter has another number of elements";
  else if (!nnc_table_store_weights(
               tensor, weights, nnc_native_memory_(model, tensor),
               tensor->storage ? nnc_native_memory_(model, all + tensor->storage->scales) : NULL))
    model->error = "the parameter's stored type cannot hold one of the weights";
  else if (tensor->trained >= 0)
    memcpy(nnc_native_memory_(model, all + tensor->trained), weights, count * sizeof *weights);
  return !model->error;
}

static inline void nnc_native_set_word_(nnc_native_model *model, const char *name, uint32_t value) {
  void *word = nnc_native_tensor(model, "control", name);
  if (word)
    memcpy(word, &value, sizeof value);
}

/* 0 if there is no such word. */
static inline uint32_t nnc_native_word_(const nnc_native_model *model, const char *name) {
  uint32_t value = 0;
  const void *word = nnc_native_tensor(model, "control", name);
  if (word)
    memcpy(&value, word, sizeof value);
  return value;
}

/* False if `rows` is more than `max_batch`. */
static inline bool nnc_native_set_batch(nnc_native_model *model, uint32_t rows) {
  if (rows > model->desc.max_batch)
    return false;
  nnc_native_set_word_(model, "batch", model->batch = rows);
  return true;
}

/* Why the data that an entry trains on or scores is unfit, or NULL. To keep that cheaper than the
   steps, a data set is checked only where an epoch starts. */
static inline const char *nnc_native_check_data_(nnc_native_model *model,
                                                 const nnc_table_entry *entry) {
  for (size_t i = 0; i < entry->read_count; ++i) {
    const nnc_table_tensor *tensor = &model->variant->tensors[entry->reads[i]];
    bool is_dataset = strcmp(tensor->role, "dataset") == 0;
    if (is_dataset && model->desc.rows == 0)
      return "the model has no data set; give it `rows`";
    if (is_dataset ? nnc_native_word_(model, "cursor") != 0 : strcmp(tensor->role, "input") != 0)
      continue;
    model->fault = nnc_table_check_data(model->variant, tensor, nnc_native_memory_(model, tensor),
                                        is_dataset ? model->desc.rows : model->batch);
    if (model->fault.input)
      return model->fault.bound ? "a label or an index is past the end; number them from 0"
                                : "the data holds NaN or infinity; leave out that row";
  }
  return NULL;
}

static inline const char *nnc_native_check_rate_(const nnc_native_model *model) {
  return nnc_native_word_(model, "bad_rate")
             ? "the rate is negative or not finite at some step; change it, or give `steps`"
             : NULL;
}

static inline void nnc_native_launch_(nnc_native_model *model, const nnc_table_entry *entry,
                                      uint64_t times) {
  const nnc_table_variant *variant = model->variant;
  for (; times > 0; --times)
    for (nnc_table_launch launch = nnc_table_launches(entry); nnc_table_next_launch(&launch);) {
      const nnc_table_dispatch *dispatch = launch.dispatch;
      uint32_t workgroups = nnc_table_workgroups(dispatch, model->desc.max_batch, 1);
      for (size_t j = 0; j < dispatch->binding_count; ++j)
        model->bindings[j] = model->buffers[dispatch->bindings[j].buffer];
      for (uint32_t workgroup = 0; workgroup < workgroups; ++workgroup)
        variant->kernels[dispatch->kernel].function(model->bindings, workgroup, workgroups,
                                                    model->shared, launch.words);
    }
}

/* Tells the kernels the run's length and, where that is known, has them look at every rate. */
static inline void nnc_native_plan_(nnc_native_model *model) {
  const nnc_table_entry *check = nnc_table_find_entry(model->variant, "nnc/check_rate");
  if (model->desc.steps)
    nnc_native_set_word_(model, "steps", model->desc.steps);
  if (check && nnc_native_word_(model, "steps"))
    nnc_native_launch_(model, check, 1);
}

static inline void nnc_native_copy_initial_(nnc_native_model *model) {
  const nnc_table_variant *variant = model->variant;
  const nnc_table_entry *prepare = nnc_table_find_entry(variant, "prepare");
  const void *bytes = variant->initial->bytes ? variant->initial->bytes : model->desc.initial;
  for (size_t i = 0; i < variant->tensor_count; ++i) {
    const nnc_table_tensor *tensor = &variant->tensors[i];
    if (tensor->initial >= 0)
      memcpy(nnc_native_memory_(model, tensor), (const char *)bytes + tensor->initial,
             nnc_table_tensor_bytes(tensor));
  }
  if (prepare)
    nnc_native_launch_(model, prepare, 1);
}

/* If false, the model's `error` says why. */
static inline bool nnc_native_run(nnc_native_model *model, const char *name, uint64_t times) {
  const nnc_table_entry *entry = nnc_table_find_entry(model->variant, name);
  bool trains = strcmp(name, "train") == 0 || strcmp(name, "fit") == 0;
  bool uses_data = trains || strcmp(name, "grad") == 0 || strcmp(name, "eval") == 0;
  bool updates = trains || strcmp(name, "update") == 0;
  model->fault.input = model->error = NULL;
  if (!entry)
    model->error = "there is no such entry";
  else if (model->batch > entry->max_batch)
    model->error = "the batch is past this entry's `max_batch`; set a smaller one";
  else if (uses_data)
    model->error = nnc_native_check_data_(model, entry);
  if (!model->error && updates)
    model->error = nnc_native_check_rate_(model);
  if (model->error)
    return false;

  nnc_native_launch_(model, entry, times);
  if (strcmp(name, "init") == 0 && model->variant->initial)
    nnc_native_copy_initial_(model);
  if (strcmp(name, "init") == 0)
    nnc_native_plan_(model);
  if (updates)
    model->error = nnc_native_check_rate_(model);
  return !model->error;
}

/* The largest batch that an entry with rows can take. */
static inline uint32_t nnc_native_max_batch_(const nnc_table_variant *variant) {
  uint32_t most = variant->max_batch;
  for (size_t i = 0; i < variant->entry_count; ++i) {
    const nnc_table_entry *entry = &variant->entries[i];
    for (size_t j = 0; j < entry->dispatch_count; ++j)
      if (entry->dispatches[j].per_block && entry->max_batch > most)
        most = entry->max_batch;
  }
  return most;
}

/* Whether the variant's kernels are linked in, and can address that many rows. */
static inline bool nnc_native_accepts_(const nnc_table_variant *variant,
                                       const nnc_native_desc *desc) {
  for (size_t i = 0; i < variant->tensor_count; ++i) {
    const nnc_table_tensor *tensor = &variant->tensors[i];
    double elements = desc->rows;
    for (size_t axis = 1; axis < tensor->rank; ++axis)
      elements *= (double)tensor->shape[axis];
    if (elements > INT32_MAX && strcmp(tensor->role, "dataset") == 0)
      return false;
  }
  return desc->max_batch >= 1 && desc->max_batch <= nnc_native_max_batch_(variant) &&
         (variant->kernel_count == 0 || variant->kernels[0].function);
}

static inline size_t nnc_native_limit_(const nnc_table_variant *variant, const char *key) {
  for (size_t i = 0; i < variant->requirement_count; ++i)
    if (strcmp(variant->requirements[i].key, key) == 0)
      return (size_t)variant->requirements[i].number;
  return 0;
}

enum { NNC_NATIVE_ALIGNMENT_ = 64 };

static inline void *nnc_native_align_(void *memory) {
  return (char *)memory + (0 - (uintptr_t)memory) % NNC_NATIVE_ALIGNMENT_;
}

/* Gives new memory to the buffers whose size differs in `variant`: to all, or if false to none. */
static inline bool nnc_native_allocate_(nnc_native_model *model, const nnc_table_variant *variant) {
  const uint32_t batch = model->desc.max_batch, rows = model->desc.rows;
  bool has_all = true;
  for (size_t i = 0; i < variant->buffer_count; ++i) {
    const uint64_t bytes = nnc_table_buffer_bytes(&variant->buffers[i], batch, rows);
    const bool stays = model->blocks_[i] &&
                       bytes == nnc_table_buffer_bytes(&model->variant->buffers[i], batch, rows);
    model->new_blocks_[i] = stays || !has_all ? NULL : calloc(1, bytes + NNC_NATIVE_ALIGNMENT_);
    has_all = has_all && (stays || model->new_blocks_[i]);
  }
  for (size_t i = 0; i < variant->buffer_count; ++i) {
    if (!has_all) {
      free(model->new_blocks_[i]);
    } else if (model->new_blocks_[i]) {
      free(model->blocks_[i]);
      model->buffers[i] = nnc_native_align_(model->blocks_[i] = model->new_blocks_[i]);
    }
  }
  return has_all;
}

/* Sets some of the model's run-time sizes. A buffer whose size changes moves, and holds zeros: ask
   for inputs, outputs and data sets again. If false, nothing has changed, and `error` says why. */
static inline bool nnc_native_set_sizes(nnc_native_model *model, const nnc_table_size *sizes,
                                        size_t count) {
  const nnc_table_variant *variant = model->variant;
  nnc_table_variant *resized = NULL;
  model->fault.input = model->error = NULL;
  if (count) {
    variant = resized = (nnc_table_variant *)calloc(1, nnc_table_resized_bytes(variant));
    model->error =
        resized ? nnc_table_resize(model->variant, sizes, count, resized) : "there is no memory";
  }
  if (!model->error && !nnc_native_accepts_(variant, &model->desc))
    model->error = "the sizes are too large for this `max_batch` or these `rows`";
  if (!model->error && !nnc_native_allocate_(model, variant))
    model->error = "there is no memory";
  if (model->error) {
    free(resized);
    return false;
  }

  if (resized) {
    free(model->resized_);
    model->resized_ = resized;
    model->variant = resized;
  }
  for (size_t i = 0; i < variant->tensor_count; ++i) {
    const nnc_table_size *size = nnc_table_size_for(variant, &variant->tensors[i]);
    if (size)
      memcpy(nnc_native_memory_(model, &variant->tensors[i]), &size->value, sizeof size->value);
  }
  return true;
}

static inline void nnc_native_destroy(nnc_native_model *model) {
  if (!model)
    return;
  for (size_t i = 0; i < model->variant->buffer_count; ++i)
    free(model->blocks_[i]);
  free(model->resized_);
  free(model);
}

/* As nnc_native_create, but starts with these run-time sizes, and gives NULL if they are refused.
 */
static inline nnc_native_model *nnc_native_create_sized(const nnc_table_variant *variant,
                                                        const nnc_native_desc *desc,
                                                        const nnc_table_size *sizes, size_t count) {
  if (!variant || (variant->initial && !variant->initial->bytes && !desc->initial))
    return NULL;

  /* One block holds the model, its lists of pointers, and the shared memory. */
  size_t pointers = 3 * variant->buffer_count + nnc_native_limit_(variant, "bindings");
  nnc_native_model *model = (nnc_native_model *)calloc(
      1, sizeof(nnc_native_model) + pointers * sizeof(void *) + NNC_NATIVE_ALIGNMENT_ +
             nnc_native_limit_(variant, "shared_bytes"));
  if (!model)
    return NULL;
  model->variant = variant;
  model->desc = *desc;
  model->buffers = (void **)(model + 1);
  model->blocks_ = model->buffers + variant->buffer_count;
  model->new_blocks_ = model->blocks_ + variant->buffer_count;
  model->bindings = model->new_blocks_ + variant->buffer_count;
  model->shared = nnc_native_align_((void *)(model->buffers + pointers));
  if (!nnc_native_set_sizes(model, sizes, count)) {
    nnc_native_destroy(model);
    return NULL;
  }

  nnc_native_set_batch(model, desc->max_batch);
  nnc_native_set_word_(model, "seed", desc->seed);
  nnc_native_set_word_(model, "rows", desc->rows);
  nnc_native_set_word_(model, "shuffle", desc->shuffle);
  nnc_native_run(model, "init", 1);
  return model;
}

/* Allocates the buffers and runs `init`. NULL if `variant` is NULL or not from NAME.o, if `desc` is
   beyond its limits or lacks `initial`, or if memory runs out. */
static inline nnc_native_model *nnc_native_create(const nnc_table_variant *variant,
                                                  const nnc_native_desc *desc) {
  return nnc_native_create_sized(variant, desc, NULL, 0);
}

#endif
