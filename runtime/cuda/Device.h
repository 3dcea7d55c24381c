// Buffers, kernels and graphs in a CUDA context.
#pragma once

#include "runtime/core/Backend.h"
#include "runtime/cuda/Queue.h"

namespace nnc::runtime::cuda {

/// With a new stream in the device's primary context.
std::unique_ptr<Device> openDevice(std::shared_ptr<const Api> api, Ordinal ordinal);
std::unique_ptr<Device> adoptDevice(Queue queue);

} // namespace nnc::runtime::cuda
