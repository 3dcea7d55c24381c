/* Trains logistic regression on the processor, with no library but C's own. Without CMake:

     nnc ../../logistic_regression.yaml --target=cpu -o model
     cc -Imodel main.c model/logistic_regression.o */
#include "logistic_regression.h"

#include <stdio.h>

enum { ROWS = 8 };
static const float x[ROWS][2] = {{-2, -1}, {-1, 1}, {-1, -2}, {1, 0},
                                 {-1, 0},  {0, 2},  {2, -1},  {2, 1}};
static const float y[ROWS] = {0, 0, 0, 0, 1, 1, 1, 1};

int main(void) {
  const nnc_tables *tables = &logistic_regression_cpu_native;
  const nnc_table_train *train = tables->train;
  nnc_native_desc desc = {
      .max_batch = ROWS, .seed = train->seed, .rows = ROWS, .shuffle = train->shuffle};
  nnc_native_model *model = nnc_native_create(nnc_native_best_variant(tables), &desc);
  if (!model) {
    fputs("cannot create the model\n", stderr);
    return 1;
  }

  memcpy(nnc_native_tensor(model, "dataset", "x"), x, sizeof x);
  memcpy(nnc_native_tensor(model, "dataset", "y"), y, sizeof y);
  nnc_native_run(model, "fit", train->steps);

  memcpy(nnc_native_tensor(model, "input", "x"), x, sizeof x);
  nnc_native_run(model, "infer", 1);
  const float *chance = nnc_native_tensor(model, "output", "chance");
  for (int row = 0; row < ROWS; ++row)
    printf("%2g %2g  %.9g\n", x[row][0], x[row][1], chance[row]);

  nnc_native_destroy(model);
  return 0;
}
