// What a kind of device can do, as plain data. Passes ask this, and never which device it is.
#pragma once

#include "dialects/Support.h"

namespace nnc {

/// The defaults are the limits that both Vulkan 1.1 and WebGPU promise, but for WebGPU's 8 bindings
/// where Vulkan promises 4, and the speeds of a modest GPU.
struct Device {
  /// The most threads in a workgroup.
  int64_t threads = 128;
  /// The most shared memory for a workgroup; on a CPU, the cache that its tiles should fit in.
  int64_t sharedBytes = int64_t{16} << 10;
  int64_t bufferBytes = int64_t{128} << 20;
  /// The most buffers that a kernel can bind.
  int64_t bindings = 8;
  /// 0 where it is not promised.
  int64_t subgroupSize = 0;
  /// Aligned groups of this many threads can shuffle, whatever the size of a subgroup; 0 if none
  /// can.
  int64_t shuffleLanes = 0;
  /// On a CPU, the f32 lanes of a vector register; there a workgroup is one thread. 0 on a GPU.
  int64_t vectorLanes = 0;

  /// Whether warps have `mma.sync`, for f16, bf16 and tf32, and `ldmatrix`.
  bool fragments = false;
  /// Whether warps have `stmatrix`.
  bool fragmentStores = false;
  /// Whether groups of four warps have `wgmma`, for f16 and bf16.
  bool wideProducts = false;
  /// N where subgroups multiply N x N cooperative matrices of f16, else 0.
  int64_t cooperativeSize = 0;
  /// Whether those matrices can be of bf16 too, but for the accumulator.
  bool cooperativeBfloat = false;
  /// Whether, with no matrix unit, shared and device memory can hold f16 for multiply-adds in f32.
  bool halfStorage = false;
  bool prefetch = false;
  /// Whether device memory can be copied to shared memory while the threads go on (`cp.async`).
  bool asyncCopies = false;

  // The rest steers estimates only.
  /// Whether loops reach the hardware as they are, with no driver to unroll them.
  bool keepsLoops = false;
  /// Multiprocessors or cores.
  int64_t units = 32;
  int64_t sharedBytesPerUnit = int64_t{64} << 10;
  /// The 32-bit registers that a thread can use without spilling; on a CPU, vector registers.
  int64_t registers = 128;

  bool isCpu() const { return vectorLanes != 0; }
  bool operator==(const Device &) const = default;

  /// Reads the module's `nnc.device` dictionary, in which an absent key has its default.
  static Device of(Operation *op);
  void attachTo(ModuleOp module) const;
};

} // namespace nnc
