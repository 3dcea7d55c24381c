/* Teaches a network where a ball lands, and then uses it to aim. */
#include "bundle/ball.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { BATCH = 64, STEPS = 2000 };

/* Follows the ball 10 ms at a time, until it lands. */
static float simulate(float speed, float degrees) {
  const float gravity = 9.81f, drag = 0.02f, dt = 0.01f, radians = degrees * 3.14159265f / 180;
  float x = 0, y = 0, vx = speed * cosf(radians), vy = speed * sinf(radians);
  while (y >= 0) {
    float slowing = drag * sqrtf(vx * vx + vy * vy);
    vx -= slowing * vx * dt;
    vy -= (slowing * vy + gravity) * dt;
    x += vx * dt;
    y += vy * dt;
  }
  return x;
}

static float between(float low, float high) {
  return low + (high - low) * (float)rand() / (float)RAND_MAX;
}

static void run(nnc_native_model *model, const char *entry) {
  if (!nnc_native_run(model, entry, 1)) {
    fprintf(stderr, "%s: %s\n", entry, model->error);
    exit(1);
  }
}

int main(void) {
  /* 1. Make the model, with random weights, and find its tensors. */
  nnc_native_desc desc = {.max_batch = BATCH, .steps = STEPS};
  nnc_native_model *model = nnc_native_create(nnc_native_best_variant(&ball_cpu_native), &desc);
  if (!model)
    return 1;
  float (*throws)[2] = nnc_native_tensor(model, "input", "throw");
  float *distances = nnc_native_tensor(model, "input", "distance");
  const float *guesses = nnc_native_tensor(model, "output", "guess");
  const float *loss = nnc_native_tensor(model, "output", "loss");

  /* 2. Train, on new throws at every step. */
  for (int step = 1; step <= STEPS; ++step) {
    for (int row = 0; row < BATCH; ++row) {
      throws[row][0] = between(10, 30);
      throws[row][1] = between(15, 75);
      distances[row] = simulate(throws[row][0], throws[row][1]);
    }
    run(model, "train");
    if (step == 1 || step % 500 == 0)
      printf("step %4d: loss %.4f\n", step, *loss);
  }

  /* 3. Aim: ask about a whole batch of speeds at once, and take the best for each target. */
  for (int row = 0; row < BATCH; ++row) {
    throws[row][0] = 10 + 20 * (float)row / (BATCH - 1);
    throws[row][1] = 45;
  }
  run(model, "infer");
  for (int target = 10; target <= 40; target += 10) {
    int best = 0;
    for (int row = 1; row < BATCH; ++row)
      if (fabsf(guesses[row] - (float)target) < fabsf(guesses[best] - (float)target))
        best = row;
    printf("to hit %d m, throw at %.1f m/s: it lands at %.1f m\n", target, throws[best][0],
           simulate(throws[best][0], 45));
  }

  nnc_native_destroy(model);
  return 0;
}
