#include "net/net.h"

#include <assert.h>

enum { ROWS = 3, HALF_INFINITY = 0x7c00, HALF_ONE_AND_A_HALF = 0x3e00 };

static nnc_native_model *create(uint32_t max_batch, uint32_t steps) {
  nnc_native_desc desc = {.max_batch = max_batch, .rows = ROWS, .steps = steps};
  return nnc_native_create(net_cpu_native.variants, &desc);
}

static void check_data(const char *entry, const char *role) {
  nnc_native_model *model = create(ROWS, 0);
  uint16_t *x = nnc_native_tensor(model, role, "x");
  int32_t *y = nnc_native_tensor(model, role, "y");
  y[0] = 99, y[1] = -100, y[3] = 2;
  assert(nnc_native_run(model, entry, 1) && !model->error);

  y[5] = 3;
  assert(!nnc_native_run(model, entry, 1) && strstr(model->error, "past the end"));
  assert(strcmp(model->fault.input, "y") == 0 && model->fault.bound->count == 3);
  assert(model->fault.row == 2 && model->fault.element == 1 && model->fault.value == 3);

  y[5] = 0, x[2] = HALF_INFINITY;
  assert(!nnc_native_run(model, entry, 1) && !model->fault.bound && model->fault.row == 1);
  assert(nnc_native_run(model, "infer", 1) && !model->fault.input);
  x[2] = HALF_ONE_AND_A_HALF;
  assert(nnc_native_run(model, entry, 1) && nnc_table_value_("f16", x, 2) == 1.5);
  nnc_native_destroy(model);
}

static void check_rate(void) {
  nnc_native_model *model = create(ROWS, 20);
  assert(!nnc_native_run(model, "fit", 1) && strstr(model->error, "rate"));
  assert(nnc_native_word_(model, "step") == 0);
  nnc_native_destroy(model);

  model = create(ROWS, 0);
  assert(nnc_native_run(model, "fit", 10) && !nnc_native_run(model, "fit", 10));
  nnc_native_destroy(model);
}

int main(void) {
  check_data("eval", "input");
  check_data("fit", "dataset");
  check_rate();
  return 0;
}
