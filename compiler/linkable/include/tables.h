/* A manifest as C tables. Each field has the meaning of the manifest's key of that name. Where the
   manifest has a formula, the tables have its value at the tuned sizes. */
#ifndef NNC_TABLES_LAYOUT
#define NNC_TABLES_LAYOUT 4
/* NOLINTBEGIN(modernize-use-nullptr): this is C. */

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

/* One key of `requires`, with a number or a text. A list repeats its key, and true is 1. */
typedef struct nnc_table_requirement {
  const char *key;
  int64_t number;
  const char *text;
} nnc_table_requirement;

typedef struct nnc_table_buffer {
  const char *name;
  uint64_t bytes, bytes_per_row;
  uint32_t holds_dataset;
  uint32_t max_batch; /* No entry needs it for more rows. */
} nnc_table_buffer;

typedef struct nnc_table_storage {
  const char *type;
  size_t rank;
  const int64_t *shape;
  uint32_t scales;
} nnc_table_storage;

typedef struct nnc_table_tensor {
  const char *name, *role, *type;
  size_t rank;
  const int64_t *shape; /* -1 stands for "batch". */
  uint32_t buffer;
  uint64_t offset;
  int32_t trained;                  /* -1 if there is no such tensor. */
  const nnc_table_storage *storage; /* May be NULL. */
  int64_t initial;                  /* -1 if `init` sets it, or nothing does. */
} nnc_table_tensor;

/* The first values of imported weights. */
typedef struct nnc_table_initial {
  const char *file;
  size_t size;
  const unsigned char *bytes; /* NULL if they are too many to link: read the file then. */
} nnc_table_initial;

typedef void nnc_table_function(void *const *bindings, uint32_t workgroup, uint32_t workgroups,
                                void *shared, const int32_t *words);

/* NAME.c gives `code`, which is aligned to 8 and followed by a zero. NAME.o gives `function`. */
typedef struct nnc_table_kernel {
  const char *file, *symbol;
  uint32_t threads, shared_bytes;
  const unsigned char *code;
  size_t code_size;
  nnc_table_function *function;
} nnc_table_kernel;

typedef struct nnc_table_binding {
  uint32_t buffer, writable;
} nnc_table_binding;

typedef struct nnc_table_dispatch {
  uint32_t kernel;
  size_t binding_count;
  const nnc_table_binding *bindings;
  size_t word_count;
  const int32_t *words;
  uint64_t fixed, per_block, block_rows, per_unit; /* The grid. */
  uint64_t repeat_dispatches, repeat_times;        /* Both 0 unless it starts a repeat. */
} nnc_table_dispatch;

typedef struct nnc_table_loop {
  uint32_t kernel;
  size_t binding_count;
  const nnc_table_binding *bindings;
  uint32_t max_batch, max_runs;
} nnc_table_loop;

typedef struct nnc_table_entry {
  const char *name;
  size_t read_count;
  const uint32_t *reads;
  size_t write_count;
  const uint32_t *writes;
  size_t dispatch_count;
  const nnc_table_dispatch *dispatches;
  const nnc_table_loop *loop; /* May be NULL. */
  uint32_t max_batch;
  uint32_t chunk_passes; /* 0 if it takes no chunks. */
} nnc_table_entry;

typedef struct nnc_table_elements {
  uint32_t first, count, step;
} nnc_table_elements;

typedef struct nnc_table_bound {
  const char *input, *use;
  uint32_t count, line;
  double below;
  size_t element_count; /* 0 stands for all elements. */
  const nnc_table_elements *elements;
} nnc_table_bound;

typedef struct nnc_table_size {
  const char *name;
  uint32_t value;
} nnc_table_size;

typedef struct nnc_table_formula {
  const char *kind;
  int64_t first, second;
} nnc_table_formula;

typedef struct nnc_table_need {
  uint32_t formula;
  const char *text;
  uint32_t line;
} nnc_table_need;

enum {
  NNC_TABLE_GAP_MAX_BATCH,
  /* `item` is a buffer. */
  NNC_TABLE_GAP_BYTES,
  NNC_TABLE_GAP_BYTES_PER_ROW,
  NNC_TABLE_GAP_BUFFER_MAX_BATCH,
  /* `item` is a tensor, and `part` an axis. */
  NNC_TABLE_GAP_SHAPE,
  /* `item` is an entry, and for the last three `part` is a dispatch. */
  NNC_TABLE_GAP_ENTRY_MAX_BATCH,
  NNC_TABLE_GAP_FIXED,
  NNC_TABLE_GAP_PER_BLOCK,
  NNC_TABLE_GAP_REPEAT_TIMES
};

/* A number of a variant that follows a formula. */
typedef struct nnc_table_gap {
  uint32_t field, item, part, formula;
} nnc_table_gap;

typedef struct nnc_table_variant {
  const char *name, *precision;
  uint32_t max_batch;
  size_t requirement_count;
  const nnc_table_requirement *requirements;
  size_t buffer_count;
  const nnc_table_buffer *buffers;
  size_t tensor_count;
  const nnc_table_tensor *tensors;
  size_t kernel_count;
  const nnc_table_kernel *kernels;
  size_t entry_count;
  const nnc_table_entry *entries;
  /* The manifest's own lists, which all variants share. */
  size_t bound_count;
  const nnc_table_bound *bounds;
  size_t size_count;
  const nnc_table_size *sizes; /* With the values that this variant's numbers are for. */
  size_t formula_count;
  const nnc_table_formula *formulas;
  size_t need_count;
  const nnc_table_need *needs;
  const nnc_table_initial *initial; /* May be NULL. */
  size_t gap_count;
  const nnc_table_gap *gaps;
} nnc_table_variant;

/* What the model does not set is 0. */
typedef struct nnc_table_train {
  uint32_t batch, seed, shuffle;
  uint64_t steps, epochs;
} nnc_table_train;

struct nnc_bundle_file; /* A name, bytes and their size, which nnc/runtime.h defines. */

typedef struct nnc_tables {
  uint32_t format;
  const char *name, *target, *api;
  const nnc_table_train *train; /* May be NULL. */
  size_t variant_count;
  const nnc_table_variant *variants;
  /* The manifest and all files that are linked, for nnc_bundle_open_memory. NAME.o has none. */
  size_t file_count;
  const struct nnc_bundle_file *files;
  const char *network; /* May be NULL. */
} nnc_tables;

/* NULL if there is none. */
static inline const nnc_table_entry *nnc_table_find_entry(const nnc_table_variant *variant,
                                                          const char *name) {
  for (size_t i = 0; i < variant->entry_count; ++i)
    if (strcmp(variant->entries[i].name, name) == 0)
      return &variant->entries[i];
  return NULL;
}

/* NULL if there is none. */
static inline const nnc_table_tensor *nnc_table_find_tensor(const nnc_table_variant *variant,
                                                            const char *role, const char *name) {
  for (size_t i = 0; i < variant->tensor_count; ++i)
    if (strcmp(variant->tensors[i].role, role) == 0 && strcmp(variant->tensors[i].name, name) == 0)
      return &variant->tensors[i];
  return NULL;
}

/* NULL if there is none. */
static inline const nnc_table_size *nnc_table_find_size(const nnc_table_variant *variant,
                                                        const char *name) {
  for (size_t i = 0; i < variant->size_count; ++i)
    if (strcmp(variant->sizes[i].name, name) == 0)
      return &variant->sizes[i];
  return NULL;
}

/* The size that a host must write to this tensor, or NULL. */
static inline const nnc_table_size *nnc_table_size_for(const nnc_table_variant *variant,
                                                       const nnc_table_tensor *tensor) {
  const char *name = tensor->name;
  for (const char *prefix = "size."; *prefix; ++prefix)
    if (*name++ != *prefix)
      return NULL;
  return strcmp(tensor->role, "control") == 0 ? nnc_table_find_size(variant, name) : NULL;
}

/* The bytes to allocate, for batches of up to `max_batch` rows and a data set of `rows`. */
static inline uint64_t nnc_table_buffer_bytes(const nnc_table_buffer *buffer, uint32_t max_batch,
                                              uint32_t rows) {
  const uint64_t too_many = (uint64_t)1 << 62;
  uint32_t batch = max_batch < buffer->max_batch ? max_batch : buffer->max_batch;
  uint64_t count = buffer->holds_dataset ? rows : batch;
  if (count && buffer->bytes_per_row > too_many / count)
    return too_many;
  uint64_t bytes = buffer->bytes + buffer->bytes_per_row * count;
  return bytes ? (bytes + 15) / 16 * 16 : 16;
}

/* Of a tensor that has no batch axis. */
static inline size_t nnc_table_tensor_bytes(const nnc_table_tensor *tensor) {
  size_t bytes = tensor->type[0] == 'u' ? 1 : strcmp(tensor->type + 1, "32") == 0 ? 4 : 2;
  for (size_t axis = 0; axis < tensor->rank; ++axis)
    bytes *= (size_t)tensor->shape[axis];
  return bytes;
}

/* Walks through an entry's launches, with each turn of a repeat. */
typedef struct nnc_table_launch {
  const nnc_table_dispatch *dispatch;
  int32_t words[32]; /* To pass in place of the dispatch's. */
  const nnc_table_entry *entry_;
  size_t first_, next_; /* In the entry's dispatches; `first_` starts a repeat, or stands alone. */
  uint64_t turn_;
} nnc_table_launch;

/* What comes before the first launch. */
static inline nnc_table_launch nnc_table_launches(const nnc_table_entry *entry) {
  nnc_table_launch launch = {NULL, {0}, entry, 0, 0, 0};
  return launch;
}

/* Moves on, or gives 0 after the last. */
static inline int nnc_table_next_launch(nnc_table_launch *launch) {
  const nnc_table_dispatch *all = launch->entry_->dispatches;
  while (launch->first_ < launch->entry_->dispatch_count) {
    const size_t length = (size_t)all[launch->first_].repeat_dispatches;
    const size_t end = launch->first_ + (length ? length : 1);
    if (launch->next_ == end) {
      launch->next_ = launch->first_;
      ++launch->turn_;
    }
    if (launch->turn_ >= (length ? all[launch->first_].repeat_times : 1)) {
      launch->next_ = launch->first_ = end;
      launch->turn_ = 0;
      continue;
    }
    launch->dispatch = &all[launch->next_++];
    for (size_t i = 0; i < launch->dispatch->word_count; ++i)
      launch->words[i] = length && i == 0 ? (int32_t)launch->turn_ : launch->dispatch->words[i];
    return 1;
  }
  return 0;
}

/* The fast number of workgroups, on a device with `units` multiprocessors or cores. */
static inline uint32_t nnc_table_workgroups(const nnc_table_dispatch *dispatch, uint32_t max_batch,
                                            uint32_t units) {
  const uint64_t most = 65535; /* Every API allows this many. */
  uint64_t count = dispatch->fixed;
  if (dispatch->per_block)
    count += dispatch->per_block * ((max_batch + dispatch->block_rows - 1) / dispatch->block_rows);
  if (count > dispatch->per_unit * units)
    count = dispatch->per_unit * units;
  return (uint32_t)(count < 1 ? 1 : count < most ? count : most);
}

/* A value that cannot be trained on or scored. */
typedef struct nnc_table_fault {
  const char *input; /* NULL if there is no such value. */
  uint64_t row, element;
  double value;
  const nnc_table_bound *bound; /* What it is past, or NULL if it is NaN or infinite. */
} nnc_table_fault;

static inline double nnc_table_value_(const char *type, const void *data, uint64_t position) {
  if (type[0] == 'u')
    return ((const uint8_t *)data)[position];
  if (type[0] == 'i')
    return ((const int32_t *)data)[position];
  if (type[1] == '3')
    return (double)((const float *)data)[position];
  /* The bits of a f16, moved to their places in a f32, are 2^112 times too small. */
  uint32_t half = ((const uint16_t *)data)[position], exponent = half & 0x7c00;
  uint32_t bits =
      (half & 0x8000) << 16 | (half & 0x7fff) << 13 | (exponent == 0x7c00 ? 0x7f800000 : 0);
  float value;
  memcpy(&value, &bits, sizeof value);
  return (double)value * 5192296858534827628530496329220096.0;
}

/* By its bits, since a program may be compiled to assume that every float is finite. */
static inline int nnc_table_is_finite_(const char *type, const void *data, uint64_t position) {
  uint32_t bits;
  if (type[0] != 'f')
    return 1;
  if (type[1] == '1')
    return (((const uint16_t *)data)[position] & 0x7c00) != 0x7c00;
  memcpy(&bits, (const float *)data + position, sizeof bits);
  return (bits & 0x7f800000) != 0x7f800000;
}

/* Finds a NaN, an infinity or a value past a bound in `rows` rows of data for an `input` or
   `dataset` tensor. A tensor with no batch axis is one row. */
static inline nnc_table_fault nnc_table_check_data(const nnc_table_variant *variant,
                                                   const nnc_table_tensor *tensor, const void *data,
                                                   uint64_t rows) {
  const nnc_table_fault none = {NULL, 0, 0, 0, NULL};
  uint32_t width = 1;
  for (size_t axis = 0; axis < tensor->rank; ++axis)
    width *= tensor->shape[axis] < 0 ? 1 : (uint32_t)tensor->shape[axis];
  if (tensor->rank == 0 || tensor->shape[0] >= 0)
    rows = 1;

  for (uint64_t at = 0; at < rows * width; ++at)
    if (!nnc_table_is_finite_(tensor->type, data, at)) {
      nnc_table_fault found = {tensor->name, at / width, at % width,
                               nnc_table_value_(tensor->type, data, at), NULL};
      return found;
    }
  for (size_t i = 0; i < variant->bound_count; ++i) {
    const nnc_table_bound *bound = &variant->bounds[i];
    const nnc_table_elements all = {0, width, 1};
    const nnc_table_elements *first = bound->element_count ? bound->elements : &all;
    const nnc_table_elements *end = first + (bound->element_count ? bound->element_count : 1);
    if (strcmp(bound->input, tensor->name) != 0)
      continue;
    for (uint64_t row = 0; row < rows; ++row)
      for (const nnc_table_elements *run = first; run != end; ++run)
        for (uint64_t j = 0, element = run->first; j < run->count; ++j, element += run->step) {
          double value = nnc_table_value_(tensor->type, data, row * width + element);
          if (value >= bound->below) {
            nnc_table_fault found = {tensor->name, row, element, value, bound};
            return found;
          }
        }
  }
  return none;
}

/* NOLINTEND(modernize-use-nullptr) */
#ifdef __cplusplus
}
#endif
#elif NNC_TABLES_LAYOUT != 4
#error "This file includes the headers of bundles from versions of nnc whose tables differ."
#endif
