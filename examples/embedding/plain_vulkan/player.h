/* Plays a bundle's tables on a Vulkan 1.1 device. Nothing here depends on the model. */
#ifndef PLAYER_H
#define PLAYER_H

/* Any bundle's header declares the tables' types. */
#include "logistic_regression.h"

#include <vulkan/vulkan.h>

/* Ends the program unless the call succeeds. */
#define CHECK(call) check(call, #call)
void check(VkResult result, const char *call);

typedef struct Buffer {
  VkBuffer handle;
  VkDeviceMemory memory;
  char *bytes;
} Buffer;

typedef struct Kernel {
  VkDescriptorSetLayout set_layout;
  VkPipelineLayout layout;
  VkPipeline pipeline;
} Kernel;

typedef struct Player {
  VkDevice device;
  VkQueue queue;
  uint32_t queue_family;
  const nnc_table_variant *variant;
  uint32_t max_batch;
  Buffer *buffers;
  Kernel *kernels;
} Player;

/* Opens `gpu`, and allocates for batches of up to `max_batch` rows and a data set of `rows`. */
Player player_create(VkPhysicalDevice gpu, const nnc_tables *tables, uint32_t max_batch,
                     uint32_t rows);
void player_destroy(Player *player);

/* The tensor's mapped memory, or NULL if the model has no such tensor. */
void *player_tensor(const Player *player, const char *role, const char *name);
/* Runs `init`, and copies in the weights that the model imports. */
void player_init(Player *player);
/* Runs an entry `times` times, and waits. */
void player_run(Player *player, const char *entry, uint64_t times);

#endif
