// Buffers, kernels and launches on an OpenCL queue.
#pragma once

#include "runtime/core/Backend.h"
#include "runtime/opencl/Api.h"

namespace nnc::runtime::opencl {

/// Fails unless the host's queue runs its commands in order.
cl_command_queue checkQueue(const Api &cl, void *queue);

/// In the context of the host's queue or, if that is null, in a new one.
std::unique_ptr<Device> makeDevice(std::shared_ptr<const Api> api, cl_device_id device,
                                   cl_command_queue hostQueue);

} // namespace nnc::runtime::opencl
