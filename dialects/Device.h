// What a kind of device can do, as plain data. Passes ask this, and never which device it is.
#pragma once

#include "dialects/Support.h"

namespace nnc {

/// How a matrix unit reads its numbers. tf32 is an f32 of which it ignores the low 13 bits.
enum class NumberFormat : uint8_t { F16, BF16, TF32, F32 };

/// What is known of which thread holds which element of a matrix unit's accumulator.
enum class MatrixLayout : uint8_t {
  /// The order of PTX's `mma.sync`. An accumulator is laid out like a left operand, so the result
  /// of one matmul feeds the next without leaving the registers.
  Fragments,
  /// The same order, in cooperative matrices. No specification promises it, so a probe checks it on
  /// the device, and finds which of a matrix's two middle quarters comes first.
  Probed,
  /// The driver's choice, as with cooperative matrices. Operands are loaded from memory.
  Opaque,
};

/// An instruction that adds the product of an M x K and a K x N matrix to an M x N accumulator.
struct MatrixUnit {
  int64_t m = 0, n = 0, k = 0;
  /// If not 0, N may be any multiple of `n` up to this.
  int64_t maxN = 0;
  NumberFormat operand = NumberFormat::F16;
  NumberFormat accumulator = NumberFormat::F32;
  int64_t subgroupSize = 32;
  /// The subgroups that issue one instruction together, each holding M / `subgroups` rows.
  int64_t subgroups = 1;
  MatrixLayout layout = MatrixLayout::Opaque;
  /// Whether it reads its operands from shared memory by itself, while the threads go on.
  bool readsShared = false;

  /// Cooperative matrices take tf32 as a high and a low part of their own format.
  bool takes(NumberFormat format) const {
    return format == operand || (format == NumberFormat::TF32 && isCooperative());
  }
  /// Whether threads can give it fragments of f32, as they are or split in registers.
  bool holdsWideFragments() const { return holdsFragments() && operand != NumberFormat::F16; }
  bool holdsFragments() const { return layout != MatrixLayout::Opaque; }
  /// Whether its operands are whole matrices, which are loaded with one stride.
  bool isCooperative() const { return layout != MatrixLayout::Fragments; }

  bool operator==(const MatrixUnit &) const = default;
};

/// The defaults are the limits that both Vulkan 1.1 and WebGPU promise, but for WebGPU's 8 bindings
/// where Vulkan promises 4, and the size and speed of a modest GPU.
struct Device {
  //===--- Limits ---===//
  /// The most threads in a workgroup.
  int64_t threads = 128;
  /// The most shared memory for a workgroup.
  int64_t sharedBytes = int64_t{16} << 10;
  /// Whether shared memory is a scratchpad, which a kernel fills by itself and must not exceed. If
  /// not, it is only the data cache of a core, which tiles should fit in.
  bool scratchpad = true;
  int64_t bufferBytes = int64_t{128} << 20;
  /// The most buffers that a kernel can bind.
  int64_t bindings = 8;
  /// 0 where it is not promised.
  int64_t subgroupSize = 0;
  /// Aligned groups of this many threads can shuffle, whatever the size of a subgroup; 0 if none
  /// can.
  int64_t shuffleLanes = 0;
  /// The f32 lanes of a vector register; 0 where a thread computes on scalars.
  int64_t vectorLanes = 0;

  //===--- Instructions ---===//
  /// The records must outlive the device. Those of an attribute live as long as its context.
  ArrayRef<MatrixUnit> matrixUnits;
  /// Whether a subgroup can store its fragments with one instruction (`stmatrix`).
  bool fragmentStores = false;
  /// Whether shared and device memory can hold f16, though there is no matrix unit for it.
  bool halfStorage = false;
  /// Whether one instruction does the multiply-adds of a pair of f16.
  bool packedHalves = false;
  /// Whether a conversion to f16 is taken to round to the nearest, where the API does not promise
  /// that. A probe checks it.
  bool roundsHalves = false;
  bool prefetch = false;
  /// Whether device memory can be copied to shared memory while the threads go on (`cp.async`).
  bool asyncCopies = false;
  /// Whether exp2, log2 and rsqrt are single instructions.
  bool specialFunctions = true;
  /// Whether sine and cosine are too, and are off by less than 1e-6 of the angle or of 1.
  bool sineInstructions = false;

  //===--- Size and speed, which steer estimates only ---===//
  /// Whether loops reach the hardware as they are, with no driver to unroll them.
  bool keepsLoops = false;
  /// On a CPU, cores.
  int64_t multiprocessors = 32;
  int64_t sharedBytesPerMultiprocessor = int64_t{64} << 10;
  /// The register file, in 32-bit registers.
  int64_t registersPerMultiprocessor = int64_t{64} << 10;
  /// The resident threads that a plan may count on.
  int64_t threadsPerMultiprocessor = 1024;
  /// The registers that a thread can use without spilling: vector registers if it has those.
  int64_t registers = 128;
  /// The bandwidth of device memory.
  int64_t gigabytesPerSecond = 200;
  /// What one more launch adds to a sequence of launches, if it does no work.
  int64_t launchNanoseconds = 5000;
  /// 0 if the rates are not known. Tilings then come from rules alone, and have no estimate.
  int64_t megahertz = 0;
  /// The multiply-adds that a multiprocessor does in a cycle: in f32, and on its matrix units in
  /// f16.
  int64_t lanes = 128;
  int64_t matrixMultiplyAdds = 0;
  /// The last cache.
  int64_t cacheBytes = 0;

  /// Whether a workgroup is one thread, so that tiles need no layouts, barriers or atomics.
  bool isSingleThreaded() const { return threads == 1; }
  bool hasRates() const { return megahertz != 0 && multiprocessors > 1; }
  /// Whether a launch costs so little that no work is worth moving to save one.
  bool hasCheapLaunches() const { return launchNanoseconds < 1000; }

  /// The unit with which one subgroup multiplies `element`s; null if there is none. With `tf32`,
  /// f32 operands may be cut to that format, or split into two of bf16.
  const MatrixUnit *subgroupUnitFor(Type element, bool tf32 = false) const;
  /// The same for a unit that several subgroups drive together, such as `wgmma`.
  const MatrixUnit *warpgroupUnitFor(Type element, bool tf32 = false) const;
  /// Whether some unit's layout is known, so that values chain from matmul to matmul in registers.
  bool chainsInRegisters() const;
  bool hasCooperativeMatrices() const;
  /// Whether some unit reads shared memory by itself, so that operands take no registers.
  bool multipliesFromShared() const;
  /// The side of the square blocks to which matrices are padded, so that every subgroup's unit
  /// divides them; 1 if there is no unit.
  int64_t matrixBlock() const;

  bool operator==(const Device &) const = default;

  /// The `nnc.device` of `op` or of the nearest op around it that has one; else the defaults.
  static Device of(Operation *op);
  /// `op` is a module, or an entry that is planned for a device of its own.
  void attachTo(Operation *op) const;
};

} // namespace nnc
