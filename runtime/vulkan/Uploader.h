// Queues copies from staging memory behind the running work, without waiting for it.
#pragma once

#include "runtime/vulkan/Context.h"

namespace nnc::runtime::vulkan {

std::unique_ptr<Uploader> makeUploader(const Context &context);

} // namespace nnc::runtime::vulkan
