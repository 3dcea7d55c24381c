// Where the application's Vulkan meets nnc. A failure ends the program.
#pragma once

#include "gpu.h"

#include <nnc/runtime.h>

void check(nnc_error *error);
// Makes the program's device with what the model needs, and lends it to nnc.
nnc_device *createDevice(Gpu *gpu, const nnc_bundle *bundle, const nnc_model_desc *model);
void bindRange(nnc_model *model, nnc_role role, const char *name, VkDescriptorBufferInfo range);
