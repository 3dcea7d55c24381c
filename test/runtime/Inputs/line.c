// The kernels of a model small enough to check by eye: out = w * x + b, trained by SGD on the
// squared error. `infer` reads the weights from their cache, so it shows whether `prepare` ran.
#include <stdint.h>

typedef struct {
  uint32_t batch, seed, rows, shuffle, step, cursor, skipped, skippedInARow;
  float cache[2];
} State;

#define KERNEL(name) void name(void *const *bindings, uint32_t group, uint32_t groups, void *shared)

static float residual(const float *weights, float x, float y) {
  return weights[0] * x + weights[1] - y;
}

KERNEL(init) {
  State *state = bindings[0];
  float *weights = bindings[1];
  state->step = state->cursor = state->skipped = state->skippedInARow = 0;
  state->cache[0] = weights[0] = (float)state->seed;
  state->cache[1] = weights[1] = 0.25f;
}

KERNEL(prepare) {
  State *state = bindings[0];
  const float *weights = bindings[1];
  state->cache[0] = weights[0];
  state->cache[1] = weights[1];
}

KERNEL(infer) {
  const State *state = bindings[0];
  const float *x = bindings[1];
  float *out = bindings[2];
  for (uint32_t row = group; row < state->batch; row += groups)
    out[row] = residual(state->cache, x[row], 0);
}

// `worst` is no mean over rows, so it shows whether the rows came in one batch.
KERNEL(eval) {
  const State *state = bindings[0];
  const float *x = bindings[1], *y = bindings[2];
  float *loss = bindings[3], *worst = bindings[4];
  *loss = *worst = 0;
  for (uint32_t row = 0; row < state->batch; ++row) {
    float error = residual(state->cache, x[row], y[row]);
    *loss += error * error / (float)state->batch;
    *worst = error * error > *worst ? error * error : *worst;
  }
}

// Its "shuffle" reverses the rows.
KERNEL(fit) {
  State *state = bindings[0];
  float *weights = bindings[1], *loss = bindings[4];
  const float *x = bindings[2], *y = bindings[3], *rate = bindings[5];
  uint32_t left = state->rows - state->cursor, count = left < state->batch ? left : state->batch;
  float slope = 0, shift = 0;
  *loss = 0;
  for (uint32_t i = state->cursor; i < state->cursor + count; ++i) {
    uint32_t row = state->shuffle ? state->rows - 1 - i : i;
    float error = residual(weights, x[row], y[row]);
    *loss += error * error / (float)count;
    slope += 2 * error * x[row] / (float)count;
    shift += 2 * error / (float)count;
  }
  int finite = __builtin_isfinite(slope) && __builtin_isfinite(shift);
  if (finite) {
    weights[0] -= *rate * slope;
    weights[1] -= *rate * shift;
  }
  state->skipped += !finite;
  state->skippedInARow = finite ? 0 : state->skippedInARow + 1;
  state->cursor = count == left ? 0 : state->cursor + count;
  ++state->step;
}

KERNEL(update) {
  float *weights = bindings[0];
  const float *gradients = bindings[1];
  weights[0] -= gradients[0];
  weights[1] -= gradients[1];
}
