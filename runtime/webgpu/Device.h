// Buffers, pipelines and compute passes on an open WebGPU device.
#pragma once

#include "runtime/core/Backend.h"
#include "runtime/webgpu/Context.h"

namespace nnc::runtime::webgpu {

std::unique_ptr<Device> makeDevice(std::unique_ptr<Context> context);

} // namespace nnc::runtime::webgpu
