/* Trains logistic regression from a bundle's NAME.h and NAME.c, and the Vulkan API alone.
   Without CMake:

     nnc ../../logistic_regression.yaml --target=vulkan -o model
     cc -Imodel main.c player.c model/logistic_regression.c -lvulkan */
#include "player.h"

#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 8 };
static const float x[ROWS][2] = {{-2, -1}, {-1, 1}, {-1, -2}, {1, 0},
                                 {-1, 0},  {0, 2},  {2, -1},  {2, 1}};
static const float y[ROWS] = {0, 0, 0, 0, 1, 1, 1, 1};

/* A variant lists only the control scalars that it uses. */
static void set_word(const Player *player, const char *name, uint32_t value) {
  uint32_t *word = player_tensor(player, "control", name);
  if (word)
    *word = value;
}

/* Kernels would train on a NaN, or on a label past the last class, without a word. */
static void set_data(const Player *player, const char *name, const void *data, size_t bytes) {
  const nnc_table_tensor *tensor = nnc_table_find_tensor(player->variant, "dataset", name);
  nnc_table_fault fault = nnc_table_check_data(player->variant, tensor, data, ROWS);
  if (fault.input) {
    fprintf(stderr, "cannot train: '%s' has %g in row %llu\n", fault.input, fault.value,
            (unsigned long long)fault.row);
    exit(1);
  }
  memcpy(player_tensor(player, "dataset", name), data, bytes);
}

static void train_and_print(VkPhysicalDevice gpu, const nnc_tables *tables) {
  Player player = player_create(gpu, tables, ROWS, ROWS);
  set_word(&player, "batch", ROWS);
  set_word(&player, "rows", ROWS);
  set_word(&player, "seed", tables->train->seed);
  set_word(&player, "shuffle", tables->train->shuffle);
  player_init(&player);

  set_data(&player, "x", x, sizeof x);
  set_data(&player, "y", y, sizeof y);
  player_run(&player, "fit", tables->train->steps);

  memcpy(player_tensor(&player, "input", "x"), x, sizeof x);
  player_run(&player, "infer", 1);
  const float *chance = player_tensor(&player, "output", "chance");
  for (int row = 0; row < ROWS; ++row)
    printf("%2g %2g  %.9g\n", x[row][0], x[row][1], chance[row]);
  player_destroy(&player);
}

int main(void) {
  VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                   .apiVersion = VK_API_VERSION_1_1};
  VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                               .pApplicationInfo = &application};
  VkInstance instance;
  CHECK(vkCreateInstance(&info, NULL, &instance));

  VkPhysicalDevice gpu;
  uint32_t count = 1;
  CHECK(vkEnumeratePhysicalDevices(instance, &count, &gpu));
  if (count)
    train_and_print(gpu, &logistic_regression_vulkan);
  else
    fputs("there is no Vulkan device\n", stderr);
  vkDestroyInstance(instance, NULL);
  return count == 0;
}
