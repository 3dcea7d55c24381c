/* A manifest as C tables. Each field has the meaning of the manifest's key of that name. */
#ifndef NNC_TABLES_LAYOUT
#define NNC_TABLES_LAYOUT 1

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
} nnc_table_buffer;

typedef struct nnc_table_tensor {
  const char *name, *role, *type;
  size_t rank;
  const int64_t *shape; /* -1 stands for "batch". */
  uint32_t buffer;
  uint64_t offset;
} nnc_table_tensor;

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
} nnc_table_entry;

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
  /* The manifest and every kernel, for nnc_bundle_open_memory. NAME.o has none. */
  size_t file_count;
  const struct nnc_bundle_file *files;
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

/* The bytes to allocate, for batches of up to `max_batch` rows and a data set of `rows`. */
static inline uint64_t nnc_table_buffer_bytes(const nnc_table_buffer *buffer, uint32_t max_batch,
                                              uint32_t rows) {
  uint64_t bytes =
      buffer->bytes + buffer->bytes_per_row * (buffer->holds_dataset ? rows : max_batch);
  return bytes ? (bytes + 15) / 16 * 16 : 16;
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

#ifdef __cplusplus
}
#endif
#elif NNC_TABLES_LAYOUT != 1
#error "This file includes the headers of bundles from versions of nnc whose tables differ."
#endif
