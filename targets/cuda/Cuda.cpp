#include "targets/cuda/Cuda.h"

#include "targets/cuda/Ptx.h"

namespace nnc {
namespace {

constexpr int64_t KiB = 1024;

/// What every NVIDIA GPU since Maxwell has, and the size of a small one.
constexpr Device kMaxwell{.threads = 1024,
                          .sharedBytes = 48 * KiB,
                          .bufferBytes = int64_t{2} << 30,
                          .bindings = 256,
                          .subgroupSize = 32,
                          .shuffleLanes = 32,
                          .units = 32,
                          .sharedBytesPerUnit = 64 * KiB,
                          .registers = 255};

/// A T4, whose matrix units take f16 alone.
constexpr Device kTuring = [] {
  Device device = kMaxwell;
  device.sharedBytes = 64 * KiB;
  device.units = 40;
  device.fragments = device.prefetch = true;
  return device;
}();

/// The limits of compute capability 8.6, the least of its generation, and the size of an RTX 3090
/// Ti.
constexpr Device kAmpere = [] {
  Device device = kTuring;
  device.sharedBytes = 99 * KiB;
  device.sharedBytesPerUnit = 100 * KiB;
  device.units = 84;
  device.asyncCopies = true;
  return device;
}();

/// An H100 SXM.
constexpr Device kHopper = [] {
  Device device = kAmpere;
  device.sharedBytes = 227 * KiB;
  device.sharedBytesPerUnit = 228 * KiB;
  device.units = 132;
  device.fragmentStores = device.wideProducts = true;
  return device;
}();

constexpr StringLiteral kCapability = "compute_capability";

Variant variantFor(std::string name, const Device &device, int capability,
                   std::vector<std::string> precisions) {
  return {std::move(name), device, llvm::json::Object{{StringRef(kCapability), capability}},
          std::move(precisions)};
}

/// Later generations have no `wgmma`, and take the variant for Ampere.
Variant hopperVariant() {
  constexpr int kHopperCapability = 90;
  Variant variant = variantFor("sm_90", kHopper, kHopperCapability, {});
  variant.requirements["max_compute_capability"] = kHopperCapability;
  return variant;
}

FailureOr<KernelCode> emit(thread::KernelOp kernel, const Variant &variant, CodeForm) {
  return cuda::emitPtx(kernel, int(*variant.requirements.getInteger(kCapability)));
}

} // namespace

Target cudaTarget() {
  return {.name = "cuda",
          .api = "cuda",
          .extension = "ptx",
          .variants = {hopperVariant(), variantFor("sm_80", kAmpere, 80, {"f16", "bf16", "tf32"}),
                       variantFor("sm_75", kTuring, 75, {"f16"}),
                       variantFor("baseline", kMaxwell, 50, {})},
          .emit = emit};
}

} // namespace nnc
