// A host gets an error in the place of a wrong number. The arguments are Inputs/checked.py's
// bundle, and that of Inputs/hidden.yaml for Vulkan.
#include "expect.h"

#include <glob.h>
#include <math.h>

#define NOT_FINITE(call, words) expect(call, NNC_NOT_FINITE, words, __LINE__)
#define WRITE(role, name, array) nnc_model_write(model, NNC_ROLE_##role, name, array, sizeof(array))
#define READ(role, name, array) nnc_model_read(model, NNC_ROLE_##role, name, array, sizeof(array))
#define RUN(entry) nnc_model_run(model, entry, 1)

static const float kX[] = {1, 2}, kY[] = {2, 4}, kOnes[] = {1, 1};
static const int32_t kI[] = {1, -1}, kPastTheEnd[] = {1, 2};

static nnc_bundle *bundle;
static nnc_device *device;
static nnc_model *model;

static void start(nnc_model_desc desc) {
  nnc_model_destroy(model);
  desc.size = sizeof desc, desc.max_batch = 2, desc.poison = true;
  OK(nnc_model_create(device, bundle, &desc, &model));
  OK(WRITE(INPUT, "x", kX));
  OK(WRITE(INPUT, "i", kI));
  OK(WRITE(INPUT, "y", kY));
}

static void setDataset(const float *x) {
  OK(nnc_model_set_dataset(model, 2, false));
  OK(nnc_model_write(model, NNC_ROLE_DATASET, "x", x, sizeof kX));
  OK(WRITE(DATASET, "i", kI));
  OK(WRITE(DATASET, "y", kY));
}

static const nnc_entry_info *entry(const char *name) {
  size_t index = 0;
  while (strcmp(nnc_model_entry(model, index)->name, name) != 0)
    ++index;
  return nnc_model_entry(model, index);
}

static void untrainedWeightsAnswerOnlyIfAsked(void) {
  start((nnc_model_desc){0});
  REFUSED(RUN("infer"), "'infer' would answer from untrained weights");
  REFUSED(RUN("eval"), "untrained weights");
  OK(RUN("roots"));
  OK(RUN("forward"));
  OK(RUN("train"));
  OK(RUN("infer"));

  nnc_buffer place;
  for (int way = 0; way < 5; ++way) {
    start((nnc_model_desc){.untrained = way == 0, .seed = way == 1});
    if (way == 2)
      OK(WRITE(PARAMETER, "line.bias", (float[]){0}));
    if (way == 3)
      OK(nnc_model_locate(model, NNC_ROLE_PARAMETER, "line.bias", &place));
    if (way == 4)
      setDataset(kX);
    OK(RUN("infer"));
  }
}

static void refusesBadData(void) {
  start((nnc_model_desc){.untrained = true});
  float many[1000] = {[700] = INFINITY}, gap[] = {1, NAN};
  REFUSED(nnc_model_check_data(model, "x", many, sizeof many), "'x' has inf in row 700");
  OK(nnc_model_check_data(model, "x", many, 700 * sizeof(float)));
  OK(nnc_model_check_bounds(model, "x", many, sizeof many));
  REFUSED(nnc_model_check_bounds(model, "i", kPastTheEnd, 8), "must be below 2; number the rows");
  REFUSED(nnc_model_check_data(model, "x", many, 6), "no multiple");

  // The first time, the input is read back; then it is scanned as it is written.
  for (int round = 0; round < 2; ++round) {
    OK(WRITE(INPUT, "i", kPastTheEnd));
    OK(RUN("infer"));
    REFUSED(RUN("train"), "the input 'i' has 2 in row 1");
    REFUSED(RUN("eval"), "the input 'i' has 2 in row 1");
    OK(WRITE(INPUT, "i", kI));
    OK(WRITE(INPUT, "x", gap));
    REFUSED(RUN("grad"), "the input 'x' has NaN in row 1");
    OK(RUN("eval"));
    OK(nnc_model_set_batch(model, 1));
    OK(RUN("train"));
    OK(nnc_model_set_batch(model, 2));
    REFUSED(RUN("train"), "NaN in row 1");
    OK(WRITE(INPUT, "x", kX));
  }

  OK(nnc_model_set_dataset(model, 2, false));
  REFUSED(WRITE(DATASET, "i", kPastTheEnd), "has 2 in row 1");
  OK(nnc_model_stage_dataset(model, 2, false));
  REFUSED(nnc_model_write_staged(model, "x", gap, sizeof gap), "NaN in row 1");

  start((nnc_model_desc){.unchecked = true});
  OK(WRITE(INPUT, "x", gap));
  OK(RUN("train"));
  int32_t skipped[1];
  OK(READ(CONTROL, "skipped", skipped));
  CHECK(*skipped == 1);
}

static void reportsABadRateAndABadLoss(void) {
  start((nnc_model_desc){0});
  setDataset(kX);
  int32_t step[1];
  OK(WRITE(CONTROL, "steps", (int32_t[]){300}));
  REFUSED(nnc_model_run(model, "fit", 300), "negative or not finite at step 101");
  OK(READ(CONTROL, "step", step));
  CHECK(*step == 0);

  OK(WRITE(CONTROL, "steps", (int32_t[]){100}));
  OK(nnc_model_run(model, "fit", 300));
  REFUSED(nnc_model_wait(model), "at step 101");
  float loss[1];
  OK(READ(OUTPUT, "loss", loss));
  CHECK(*loss < 0.1f);

  start((nnc_model_desc){0});
  setDataset((float[]){1e3f, 2e3f});
  OK(nnc_model_run(model, "fit", 50));
  NOT_FINITE(nnc_model_wait(model), "at step 50 with a loss that is not finite");
  OK(nnc_model_wait(model));
}

static void reportsAnOverflow(void) {
  start((nnc_model_desc){0});
  float root[2];
  OK(WRITE(INPUT, "x", ((float[]){4, -1})));
  OK(RUN("roots"));
  NOT_FINITE(READ(OUTPUT, "root", root), "the output 'root' is NaN in row 1");
  CHECK(root[0] == 2);
  OK(WRITE(INPUT, "x", ((float[]){4, NAN})));
  OK(RUN("roots"));
  OK(READ(OUTPUT, "root", root));
}

static void reportsAHiddenOverflow(void) {
  nnc_model_desc desc = {.size = sizeof desc, .max_batch = 2, .poison = true};
  OK(nnc_model_create(device, bundle, &desc, &model));
  float x[2][16] = {{1}, {70000}}, y[2] = {0}, loss[1];
  int32_t positive[2];
  OK(WRITE(INPUT, "x", x));
  OK(WRITE(INPUT, "y", y));
  OK(RUN("infer"));
  NOT_FINITE(READ(OUTPUT, "positive", positive), "a matmul of 'infer' is not finite in row 1");

  // The second of three chunks overflows.
  for (uint32_t first = 0; first < 6; first += 2) {
    x[1][0] = first == 2 ? 70000 : 1;
    OK(WRITE(INPUT, "x", x));
    OK(nnc_model_set_chunk(model, 0, first, 6));
    OK(RUN("eval"));
  }
  NOT_FINITE(READ(OUTPUT, "loss", loss), "a matmul of 'eval' is not finite in row 3");
  OK(RUN("eval"));
  OK(READ(OUTPUT, "loss", loss));

  x[0][0] = NAN, x[1][0] = 70000;
  OK(WRITE(INPUT, "x", x));
  OK(RUN("infer"));
  OK(READ(OUTPUT, "positive", positive));
}

static void backwardNeedsItsForward(void) {
  start((nnc_model_desc){0});
  OK(WRITE(INPUT, "o.grad", kOnes));
  OK(RUN("forward"));
  OK(WRITE(INPUT, "x", kY));
  REFUSED(RUN("backward"), "since the input 'x' was changed");
  OK(WRITE(INPUT, "x", kX));
  OK(nnc_model_set_batch(model, 1));
  REFUSED(RUN("backward"), "from 2 rows to 1");
  OK(nnc_model_set_batch(model, 2));
  OK(RUN("backward"));
  float gradient[1];
  OK(READ(GRADIENT, "line.weight.grad", gradient));
  CHECK(*gradient == 3);

  OK(RUN("update"));
  REFUSED(RUN("backward"), "the parameters were updated");
  OK(RUN("forward"));
  OK(WRITE(PARAMETER, "line.bias", (float[]){9}));
  REFUSED(RUN("backward"), "the parameter 'line.bias' was changed");
  OK(RUN("forward"));
  OK(RUN("backward"));
}

static void entriesHaveTheirOwnLimits(void) {
  start((nnc_model_desc){.untrained = true});
  CHECK(nnc_model_describe(model)->batch_limit == 8 && entry("infer")->batch_limit == 16);
  REFUSED(nnc_model_resize(model, 17), "from 1 to 16 rows");
  OK(nnc_model_resize(model, 16));
  float zeros[16] = {0};
  OK(WRITE(INPUT, "x", zeros));
  OK(WRITE(INPUT, "i", zeros));
  OK(WRITE(INPUT, "y", zeros));
  OK(RUN("infer"));
  REFUSED(RUN("train"), "'train' takes at most 8 rows, not 16");
  REFUSED(WRITE(INPUT, "o.grad", zeros), "take at most 8 rows");
  OK(nnc_model_set_batch(model, 8));
  OK(RUN("train"));
}

static void runsInChunks(void) {
  start((nnc_model_desc){0});
  const float x[] = {1, 2, 3, 4, 10};
  float centred[5];
  uint32_t passes = entry("centre")->chunk_passes;
  CHECK(passes == 2);
  for (uint32_t pass = 0; pass < passes; ++pass)
    for (uint32_t first = 0; first < 5; first += 2) {
      uint32_t rows = first == 4 ? 1 : 2;
      OK(nnc_model_set_batch(model, rows));
      OK(nnc_model_write(model, NNC_ROLE_INPUT, "x", x + first, rows * sizeof *x));
      OK(nnc_model_set_chunk(model, pass, first, 5));
      OK(RUN("centre"));
      if (pass == passes - 1)
        OK(nnc_model_read(model, NNC_ROLE_OUTPUT, "centred", centred + first, rows * sizeof *x));
    }
  for (int row = 0; row < 5; ++row)
    CHECK(centred[row] == x[row] - 4);

  OK(RUN("centre"));
  OK(nnc_model_read(model, NNC_ROLE_OUTPUT, "centred", centred, sizeof *x));
  CHECK(centred[0] == 0);
  OK(nnc_model_set_chunk(model, 0, 0, 5));
  REFUSED(RUN("train"), "cannot run in chunks");
}

static void removeFiles(const char *folder) {
  char pattern[4096];
  snprintf(pattern, sizeof pattern, "%s/*", folder);
  glob_t found;
  CHECK(glob(pattern, 0, NULL, &found) == 0);
  for (size_t i = 0; i < found.gl_pathc; ++i)
    CHECK(remove(found.gl_pathv[i]) == 0);
  globfree(&found);
}

static void openBundle(const char *folder, const char *api) {
  OK(nnc_bundle_open(folder, &bundle));
  removeFiles(folder);
  OK(nnc_device_open(&(nnc_device_desc){.size = sizeof(nnc_device_desc), .api = api}, &device));
}

static void closeBundle(void) {
  nnc_model_destroy(model);
  nnc_device_destroy(device);
  nnc_bundle_destroy(bundle);
}

int main(int argc, char **argv) {
  CHECK(argc == 3);
  openBundle(argv[1], "cpu");
  untrainedWeightsAnswerOnlyIfAsked();
  refusesBadData();
  reportsAnOverflow();
  backwardNeedsItsForward();
  entriesHaveTheirOwnLimits();
  reportsABadRateAndABadLoss();
  runsInChunks();
  closeBundle();

  openBundle(argv[2], "vulkan");
  reportsAHiddenOverflow();
  closeBundle();
  return 0;
}
