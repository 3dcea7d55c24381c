#include "targets/cuda/Cuda.h"

#include "targets/cuda/Ptx.h"

namespace nnc {
namespace {

constexpr int64_t KiB = 1024;

// Limits are those of the CUDA C++ Programming Guide's table of compute capabilities, and shapes
// those of the PTX ISA. Sizes come from the families.

constexpr MatrixUnit mma(NumberFormat operand, int64_t k) {
  return {.m = 16, .n = 8, .k = k, .operand = operand, .layout = MatrixLayout::Fragments};
}

constexpr MatrixUnit wgmma(NumberFormat operand) {
  return {.m = 64,
          .n = 8,
          .k = 16,
          .maxN = 256,
          .operand = operand,
          .subgroups = 4,
          .layout = MatrixLayout::Fragments,
          .readsShared = true};
}

constexpr MatrixUnit kTuringUnits[] = {mma(NumberFormat::F16, 16)};
constexpr MatrixUnit kAmpereUnits[] = {mma(NumberFormat::F16, 16), mma(NumberFormat::BF16, 16),
                                       mma(NumberFormat::TF32, 8)};
constexpr MatrixUnit kHopperUnits[] = {mma(NumberFormat::F16, 16), mma(NumberFormat::BF16, 16),
                                       mma(NumberFormat::TF32, 8), wgmma(NumberFormat::F16),
                                       wgmma(NumberFormat::BF16)};

/// What every NVIDIA GPU since Maxwell has, and the size of a small one.
constexpr Device kMaxwell{.threads = 1024,
                          .sharedBytes = 48 * KiB,
                          .bufferBytes = int64_t{2} << 30,
                          .bindings = 256,
                          .subgroupSize = 32,
                          .shuffleLanes = 32,
                          .sineInstructions = true,
                          .multiprocessors = 32,
                          .sharedBytesPerMultiprocessor = 64 * KiB,
                          .registersPerMultiprocessor = 64 * KiB,
                          // Turing's limit, the least of any generation. All plan with it.
                          .threadsPerMultiprocessor = 1024,
                          .registers = 255,
                          .gigabytesPerSecond = 224, // A GTX 980's.
                          // An estimate: the shortest launches in docs/performance.md take 4 us.
                          .launchNanoseconds = 4000};

/// It is planned with Ampere's instruction for f16, which `emitPtx` issues as two of half the
/// depth.
constexpr Device kTuring = [] {
  Device device = kMaxwell;
  device.sharedBytes = 64 * KiB;
  device.matrixUnits = kTuringUnits;
  device.prefetch = true;
  return device;
}();

/// The limits of compute capability 8.6, the least of its generation.
constexpr Device kAmpere = [] {
  Device device = kTuring;
  device.sharedBytes = 99 * KiB;
  device.matrixUnits = kAmpereUnits;
  device.asyncCopies = true;
  device.sharedBytesPerMultiprocessor = 100 * KiB;
  return device;
}();

/// An H100 SXM.
constexpr Device kHopper = [] {
  Device device = kAmpere;
  device.sharedBytes = 227 * KiB;
  device.matrixUnits = kHopperUnits;
  device.fragmentStores = true;
  device.sharedBytesPerMultiprocessor = 228 * KiB;
  device.megahertz = 1830;
  device.matrixMultiplyAdds = 2048;
  device.cacheBytes = 50 * KiB * KiB;
  // Measured: a launch starts while the one before it ends.
  device.launchNanoseconds = 1000;
  return device;
}();

constexpr StringLiteral kCapability = "compute_capability";

Variant variantFor(std::string name, const Device &device, int capability) {
  return {std::move(name), device, llvm::json::Object{{StringRef(kCapability), capability}}};
}

std::vector<Variant> allVariants() {
  // Later generations have no `wgmma`, and take the variant for Ampere.
  constexpr int kHopperCapability = 90;
  Variant hopper = variantFor("sm_90", kHopper, kHopperCapability);
  hopper.requirements["max_compute_capability"] = kHopperCapability;
  // A GTX 16 has Turing's instructions, but emulates those for matrices.
  Variant turing = variantFor("sm_75", kTuring, 75);
  turing.preferences["matrix_unit"] = true;
  return {hopper, variantFor("sm_80", kAmpere, 80), turing, variantFor("baseline", kMaxwell, 50)};
}

/// Each family takes the first variant that it can run, which gets the size of its largest taker.
std::vector<Variant> variantsFor(ArrayRef<const Family *> families) {
  std::vector<Variant> all = allVariants(), taken;
  Families waiting(families);
  for (Variant &variant : MutableArrayRef(all).drop_back()) {
    auto runsIt = [&](const Family *family) {
      return family->computeCapability >= variant.requirements.getInteger(kCapability) &&
             family->computeCapability <=
                 variant.requirements.getInteger("max_compute_capability").value_or(INT64_MAX);
    };
    auto takers = llvm::filter_to_vector(waiting, runsIt);
    if (takers.empty())
      continue;
    llvm::erase_if(waiting, runsIt);
    variant.device.multiprocessors = largestOf(takers).device.multiprocessors;
    variant.device.gigabytesPerSecond = largestOf(takers).device.gigabytesPerSecond;
    taken.push_back(variant);
  }
  taken.push_back(all.back());
  return taken;
}

FailureOr<KernelCode> emit(thread::KernelOp kernel, const Variant &variant, CodeForm) {
  return cuda::emitPtx(kernel, int(*variant.requirements.getInteger(kCapability)));
}

} // namespace

Target cudaTarget() {
  return {.name = "cuda",
          .api = "cuda",
          .extension = "ptx",
          .variants = variantsFor(familiesNamed({})),
          .emit = emit,
          .variantsFor = variantsFor};
}

} // namespace nnc
