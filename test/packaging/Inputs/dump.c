/* Prints the tables that TABLES lists as Python literals, with texts in hex. */
#include "headers.h"

#include <nnc/runtime.h>
#include <stdio.h>

static void bytes(const char *key, const void *start, size_t size) {
  printf("\"%s\": \"", key);
  for (size_t i = 0; i < size; ++i)
    printf("%02x", ((const unsigned char *)start)[i]);
  printf("\", ");
}

#define TEXT(item, key) bytes(#key, (item)->key, strlen((item)->key))
#define NUMBER(item, key) printf("\"" #key "\": %lld, ", (long long)(item)->key)
#define LIST(item, key, count, print)                                                              \
  printf("\"" #key "\": [");                                                                       \
  for (size_t i = 0; i < (item)->count; ++i)                                                       \
    print(&(item)->key[i]);                                                                        \
  printf("], ")
#define SCALAR(pointer) printf("%lld, ", (long long)*(pointer))
#define RECORD(type, name, ...)                                                                    \
  static void name(const type *it) {                                                               \
    printf("{");                                                                                   \
    __VA_ARGS__;                                                                                   \
    printf("}, ");                                                                                 \
  }

RECORD(nnc_table_requirement, requirement, TEXT(it, key); NUMBER(it, number);
       if (it->text) TEXT(it, text))
RECORD(nnc_table_buffer, buffer, TEXT(it, name); NUMBER(it, bytes); NUMBER(it, bytes_per_row);
       NUMBER(it, holds_dataset); NUMBER(it, max_batch))
RECORD(nnc_table_tensor, tensor, TEXT(it, name); TEXT(it, role); TEXT(it, type);
       LIST(it, shape, rank, SCALAR); NUMBER(it, buffer); NUMBER(it, offset))
RECORD(nnc_table_kernel, kernel, TEXT(it, file); TEXT(it, symbol); NUMBER(it, threads);
       NUMBER(it, shared_bytes); if (it->code) bytes("code", it->code, it->code_size + 1);
       printf("\"aligned\": %d, \"function\": %d", (uintptr_t)it->code % 8 == 0, !!it->function))
RECORD(nnc_table_binding, binding, NUMBER(it, buffer); NUMBER(it, writable))
RECORD(nnc_table_dispatch, dispatch, NUMBER(it, kernel); LIST(it, bindings, binding_count, binding);
       LIST(it, words, word_count, SCALAR); NUMBER(it, fixed); NUMBER(it, per_block);
       NUMBER(it, block_rows); NUMBER(it, per_unit))
RECORD(nnc_table_loop, loop, NUMBER(it, kernel); LIST(it, bindings, binding_count, binding);
       NUMBER(it, max_batch); NUMBER(it, max_runs))
RECORD(nnc_table_entry, entry, TEXT(it, name); LIST(it, reads, read_count, SCALAR);
       LIST(it, writes, write_count, SCALAR); LIST(it, dispatches, dispatch_count, dispatch);
       NUMBER(it, max_batch); NUMBER(it, chunk_passes);
       if (it->loop) printf("\"loop\": "), loop(it->loop))
#define ELEMENTS(it) printf("[%u, %u, %u], ", (it)->first, (it)->count, (it)->step)
RECORD(nnc_table_bound, bound, TEXT(it, input); TEXT(it, use); NUMBER(it, count); NUMBER(it, line);
       printf("\"below\": %.17g, ", it->below); LIST(it, elements, element_count, ELEMENTS))
RECORD(nnc_table_variant, variant, TEXT(it, name); TEXT(it, precision); NUMBER(it, max_batch);
       LIST(it, requirements, requirement_count, requirement);
       LIST(it, buffers, buffer_count, buffer); LIST(it, tensors, tensor_count, tensor);
       LIST(it, kernels, kernel_count, kernel); LIST(it, entries, entry_count, entry);
       LIST(it, bounds, bound_count, bound))
RECORD(nnc_table_train, train, NUMBER(it, batch); NUMBER(it, seed); NUMBER(it, shuffle);
       NUMBER(it, steps); NUMBER(it, epochs))
RECORD(nnc_bundle_file, file, TEXT(it, name); bytes("code", it->bytes, it->size))
RECORD(nnc_tables, tables, NUMBER(it, format); TEXT(it, name); TEXT(it, target); TEXT(it, api);
       TEXT(it, network); if (it->train) printf("\"train\": "), train(it->train);
       LIST(it, variants, variant_count, variant); LIST(it, files, file_count, file))

int main(void) {
  const nnc_tables *all[] = {TABLES};
  for (size_t i = 0; i < sizeof all / sizeof *all; ++i)
    tables(all[i]);
  return 0;
}
