// Compiles a kernel's MSL with clang++, against the stand-in for `metal_stdlib`, and loads it.
#pragma once

#include "runtime/core/Manifest.h"
#include "test/emulators/metal/Thread.h"

#include <span>

namespace nnc::runtime::metal {

/// The code stays loaded until the process ends.
struct CompiledKernel {
  CompiledKernel(const std::string &msl, const KernelSpec &spec);

  void (*body)(NncThread *);
  /// All its `threadgroup` variables, of which there is one set.
  std::span<std::byte> threadgroupMemory;
};

} // namespace nnc::runtime::metal
