// Thread code to SPIR-V, through MLIR's `spirv` dialect and its serializer.
#pragma once

#include "dialects/Device.h"
#include "dialects/thread/Ops.h"

namespace nnc::vulkan {

constexpr StringLiteral kEntryPoint = "main";

struct Shader {
  SmallVector<uint32_t, 0> words;
  int64_t sharedBytes = 0;
  /// Otherwise it runs on Vulkan 1.1.
  bool needsVulkan13 = false;
};

/// Who reads a shader. A driver is told how to round by decorations and execution modes.
/// SPIRV-Cross would make slow calls of those, so it gets fences instead.
enum class Reader : uint8_t { Driver, SpirvCross };

void registerSpirvDialect(DialectRegistry &registry);
FailureOr<Shader> translateToSpirv(thread::KernelOp kernel, const Device &device, Reader reader);

} // namespace nnc::vulkan
