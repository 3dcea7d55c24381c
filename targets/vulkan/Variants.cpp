// For each precision, a family takes the first kind of variant that it can run. A kind that some
// family takes becomes a variant, for the device that all its takers have in common.

#include "targets/vulkan/Variants.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringMap.h"

namespace nnc::vulkan {
namespace {

constexpr int64_t KiB = 1024;

enum class Matmuls : uint8_t { Fragments, Cooperative, PackedHalves, MultiplyAdds };

struct Kind {
  StringRef name;
  SmallVector<StringRef> precisions;
  Matmuls matmuls;
  /// Of its matrices.
  int64_t rows = 0, side = 0;
  bool bfloat = false;
  /// If not empty, other vendors' devices pass it over, though they may meet its requirements.
  StringRef vendor;
  /// Its families go on to the next kind, for hosts that lend a graphics queue.
  bool needsComputeQueue = false;

  bool usesMatrices() const { return side != 0; }
  /// Devices of any vendor take such a variant, with subgroups of whatever size they have.
  bool isPortable() const { return !usesMatrices() && vendor != "nvidia"; }

  bool suits(const Family &family) const {
    auto isOwn = [&](const MatrixUnit &unit) {
      return unit.m == rows && unit.n == side && (unit.operand == NumberFormat::BF16) == bfloat;
    };
    return (vendor.empty() || vendor == family.vendor) &&
           (!usesMatrices() || llvm::any_of(family.device.matrixUnits, isOwn)) &&
           (matmuls != Matmuls::PackedHalves || family.device.packedHalves);
  }
};

ArrayRef<Kind> allKinds() {
  using enum Matmuls;
  static const Kind kinds[] = {
      {"fragments", {"f16"}, Fragments, 16, 16, false, "nvidia", true},
      {"fragments_graphics", {"f16"}, Fragments, 16, 16, false, "nvidia"},
      {"fragments_bf16", {"bf16", "tf32"}, Fragments, 16, 16, true, "nvidia"},
      {"cooperative16_bf16", {"bf16", "tf32"}, Cooperative, 16, 16, true},
      {"cooperative16", {"f16", "bf16", "tf32"}, Cooperative, 16, 16},
      {"cooperative8x16_bf16", {"bf16", "tf32"}, Cooperative, 8, 16, true},
      {"cooperative8x16", {"f16"}, Cooperative, 8, 16},
      {"cooperative8", {"f16"}, Cooperative, 8, 8},
      {.name = "half_lean", .precisions = {"f16"}, .matmuls = PackedHalves, .vendor = "arm"},
      {"half32", {"f16"}, PackedHalves},
      {.name = "subgroup32", .precisions = {"f32"}, .matmuls = MultiplyAdds, .vendor = "nvidia"},
      {.name = "lean",
       .precisions = {"f32", "tf32", "bf16"},
       .matmuls = MultiplyAdds,
       .vendor = "arm"},
      {"shared32", {"f32", "tf32", "bf16", "f16"}, MultiplyAdds},
  };
  return kinds;
}

/// Those of NVIDIA's families, with the layout that a probe will look for.
constexpr MatrixUnit kProbedUnits[] = {
    {.m = 16, .n = 16, .k = 16, .operand = NumberFormat::F16, .layout = MatrixLayout::Probed},
    {.m = 16, .n = 16, .k = 16, .operand = NumberFormat::BF16, .layout = MatrixLayout::Probed}};

Device deviceFor(const Kind &kind, ArrayRef<const Family *> families) {
  Device device = commonDeviceOf(families);
  const Device unknown;
  if (kind.matmuls == Matmuls::Fragments) {
    device.matrixUnits = kProbedUnits;
  } else {
    // The cost model is calibrated on fragments alone.
    device.megahertz = device.matrixMultiplyAdds = device.cacheBytes = 0;
    device.launchNanoseconds = unknown.launchNanoseconds;
  }
  device.matrixUnits = device.matrixUnits.take_front(int(kind.usesMatrices()) + int(kind.bfloat));
  device.halfStorage = device.packedHalves = kind.matmuls == Matmuls::PackedHalves;
  if (kind.isPortable())
    device.subgroupSize = 0;
  // NVIDIA's driver heeds its registers as it unrolls loops and trims workgroups. Mesa's spill.
  device.keepsLoops = kind.vendor != "nvidia";
  device.sineInstructions = kind.vendor == "nvidia";
  for (const Family *family : families)
    if (const Device &own = family->device; kind.vendor != "nvidia")
      device.threads = std::min<int64_t>(
          device.threads,
          llvm::bit_floor(uint64_t(own.registersPerMultiprocessor / own.registers)));
  // A driver holds more copies of its matrices than a footprint can see.
  if (kind.matmuls == Matmuls::Cooperative)
    device.registers -= device.registers / 8;
  // On a queue that can also draw, NVIDIA's driver keeps part of the shared memory for graphics.
  if (kind.matmuls == Matmuls::Fragments && !kind.needsComputeQueue && !kind.bfloat)
    device.sharedBytesPerMultiprocessor = 60 * KiB;
  return device;
}

llvm::json::Object requirementsOf(const Device &device) {
  llvm::json::Object requirements;
  if (device.subgroupSize)
    requirements["subgroup_size"] = device.subgroupSize;
  else
    requirements["min_subgroup_size"] = device.shuffleLanes;
  if (device.packedHalves)
    requirements["shader_f16"] = requirements["probe"] = true;
  for (const MatrixUnit &unit : device.matrixUnits) {
    requirements["cooperative_matrix"] = unit.n;
    requirements["probe"] = true;
    if (unit.m != unit.n)
      requirements["cooperative_rows"] = unit.m;
    if (unit.operand == NumberFormat::BF16)
      requirements["cooperative_bf16"] = true;
  }
  return requirements;
}

} // namespace

std::vector<Variant> variantsFor(ArrayRef<const Family *> families) {
  std::vector<Variant> variants;
  llvm::StringMap<DenseSet<const Family *>> served;
  for (const Kind &kind : allKinds()) {
    Variant variant{.name = kind.name.str()};
    llvm::SetVector<const Family *> takers;
    for (StringRef precision : kind.precisions) {
      auto own = llvm::filter_to_vector(families, [&](const Family *family) {
        return kind.suits(*family) && !served[precision].contains(family);
      });
      if (own.empty())
        continue;
      variant.precisions.push_back(precision.str());
      takers.insert_range(own);
      if (!kind.needsComputeQueue)
        served[precision].insert_range(own);
    }
    if (takers.empty())
      continue;
    variant.device = deviceFor(kind, takers.getArrayRef());
    variant.requirements = requirementsOf(variant.device);
    if (kind.needsComputeQueue)
      variant.requirements["compute_queue"] = true;
    if (!kind.vendor.empty())
      variant.preferences["vendors"] = llvm::json::Array{kind.vendor};
    variants.push_back(std::move(variant));
  }
  variants.push_back({.name = "baseline"});
  return variants;
}

} // namespace nnc::vulkan
