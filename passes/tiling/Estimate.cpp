#include "passes/tiling/Estimate.h"

#include "passes/tiling/Calibration.h"

namespace nnc::fusion {
namespace {
using enum Work::Kind;

// What a multiprocessor does in a cycle, for each of its lanes.
constexpr double kSpecialFunctionsPerLane = 1.0 / 8, kSharedBytesPerLane = 1,
                 kCacheBytesPerLane = 0.5;
/// The 128 KiB that a multiprocessor keeps of a kernel's code.
constexpr double kCachedInstructions = 8192;

/// The work of each workgroup, to which `emitKernel` deals the items of each group in turn.
SmallVector<Work> dealItems(const Launch &launch, ArrayRef<const Footprint *> footprints,
                            const Setting &setting) {
  thread::GridAttr grid = launch.grid;
  int64_t wanted =
      grid.getFixed() + grid.getPerBlock() * ceilDiv(setting.batch, grid.getBlockRows());
  int64_t count =
      std::clamp<int64_t>(wanted, 1, grid.getOccupancy() * setting.device.multiprocessors);
  SmallVector<Work> workgroups(count);
  Work ofAll;
  int64_t shift = 0;
  for (int32_t position : launch.order) {
    const Group &group = *launch.groups[position];
    const Demand &demand = footprints[position]->demand;
    int64_t tiles = group.rowTiles(setting.batch), across = group.columnTiles();
    int64_t parts = std::clamp<int64_t>(count / (group.sweeps() ? 1 : across), 1,
                                        std::min(tiles, group.tiling.splits));
    if (position != launch.order.front())
      shift += group.items(setting.batch);
    // The first `longer` items have one tile more than the others.
    int64_t items = parts * across, tilesEach = tiles / parts, longer = tiles % parts * across;
    Work item = demand.perItem;
    item.add(demand.perTile, double(tilesEach));
    ofAll.add(demand.perWorkgroup, position == launch.order.front());
    for (int64_t first : llvm::seq(std::min(items, count))) {
      Work &work = workgroups[(first + count - shift % count) % count];
      work.add(item, double(ceilDiv(items - first, count)));
      work.add(demand.perTile, double(ceilDiv(std::max<int64_t>(longer - first, 0), count)));
    }
  }
  for (Work &work : workgroups)
    work.add(ofAll);
  return workgroups;
}

double partialBytesOf(const Launch &launch, const Setting &setting) {
  double bytes = 0;
  for (const Group *group : launch.groups) {
    int64_t parts = std::min(group->tiling.splits, group->rowTiles(setting.batch));
    for (Operation *sum : llvm::make_filter_range(group->roots, isAccumulation))
      bytes += 4 * double((parts - 1) * staticSize(shapeOf(sum->getResult(0))));
  }
  return bytes;
}

/// What the terms are taken from.
struct Load {
  Work longest, busiest, mean;
  double threads, bytes;
  /// The instructions of the whole kernel, and of its longest group.
  double length = 0, groupLength = 0;
  double spills = 0;
};

SmallVector<float> termsOf(const Load &load, const Device &device) {
  auto lanes = double(device.lanes),
       matrix = double(std::max<int64_t>(device.matrixMultiplyAdds, 1));
  double special = lanes * kSpecialFunctionsPerLane, shared = lanes * kSharedBytesPerLane;
  double cache = lanes * kCacheBytesPerLane, cyclesPerNanosecond = double(device.megahertz) / 1e3;
  double memory = double(device.gigabytesPerSecond) / cyclesPerNanosecond;
  // Each launch shares the cache with what the one before it left there.
  double cached = std::min(load.bytes, std::max(double(device.cacheBytes) - load.bytes, 0.0));
  double uncached = 1 - kCachedInstructions / std::max(load.groupLength, kCachedInstructions);
  const Work &chain = load.longest, &busy = load.busiest, &mean = load.mean;
  const double terms[] = {
      double(device.launchNanoseconds) * cyclesPerNanosecond,
      load.length,

      chain[Instructions] / load.threads,
      chain[Instructions] / lanes,
      chain[SpecialFunctions] / special,
      chain[SubgroupMultiplyAdds] / matrix,
      chain[WarpgroupMultiplyAdds] / matrix,
      chain[SharedBytes] / shared,
      chain[CacheLines],
      chain[ScatteredLoads],
      chain[LoadedBytes] / cache,
      chain[CopiedBytes] / cache,
      chain[RereadBytes] / cache,
      chain[OperandBytes] / cache,
      chain[StoredBytes] / cache,
      chain[Barriers],
      chain[Loads],
      chain[PipelinedLoads],
      chain[StagedLoads],
      chain[Matmuls],
      chain[Matmuls] * load.spills,
      busy[SubgroupMultiplyAdds] / matrix * uncached,

      busy[Instructions] / lanes,
      busy[SubgroupMultiplyAdds] / matrix,
      busy[SubgroupMultiplyAdds] / matrix,
      busy[WarpgroupMultiplyAdds] / matrix,
      busy[PartLineBytes] / cache,
      busy[SpecialFunctions] / special,
      busy[SharedBytes] / shared,
      busy[CacheLines],
      busy[ScatteredLoads],

      mean[LoadedBytes] / cache,
      mean[CopiedBytes] / cache,
      mean[RereadBytes] / cache,
      mean[OperandBytes] / cache,
      mean[StoredBytes] / cache,
      mean[ScatteredLoads],
      mean[Atomics],
      cached / memory,
      (load.bytes - cached) / memory,
  };
  static_assert(std::size(terms) == std::size(calibration::kTerms));
  return llvm::to_vector_of<float>(terms);
}

double cyclesOf(ArrayRef<float> terms, const Device &device) {
  calibration::Api api = device.hasCooperativeMatrices() ? calibration::Vulkan : calibration::Cuda;
  std::array<double, calibration::kBounds> bounds{};
  for (auto [amount, term] : llvm::zip_equal(terms, calibration::kTerms))
    bounds[term.bound] += term.weights[api] * amount;
  double overlap = calibration::kOverlap[api], powers = 0;
  for (double bound : llvm::drop_begin(bounds))
    powers += std::pow(bound, overlap);
  return bounds[calibration::Fixed] + std::pow(powers, 1 / overlap);
}

/// Roughly the cycles of `work`, which is enough to find the longest among several.
double sizeOf(const Work &work, const Device &device) {
  constexpr double kLoadCycles = 300;
  return (work[Instructions] + work[SharedBytes]) / double(device.lanes) +
         kLoadCycles * (work[Loads] + work[PipelinedLoads] + work[StagedLoads]);
}

} // namespace

Estimate estimate(const Launch &launch, ArrayRef<const Footprint *> footprints, double bytes,
                  const Setting &setting) {
  const Device &device = setting.device;
  SmallVector<Work> workgroups = dealItems(launch, footprints, setting);
  SmallVector<Work> multiprocessors(device.multiprocessors);
  Load load{.threads = double(launch.groups.front()->tiling.threads),
            .bytes = bytes + partialBytesOf(launch, setting)};
  for (auto [number, work] : llvm::enumerate(workgroups)) {
    multiprocessors[number % multiprocessors.size()].add(work);
    load.mean.add(work, 1 / double(device.multiprocessors));
  }
  auto largest = [&](ArrayRef<Work> all) {
    return std::ranges::max(all, {}, [&](const Work &work) { return sizeOf(work, device); });
  };
  load.longest = largest(workgroups);
  load.busiest = largest(multiprocessors);

  // Groups with the same code share it.
  for (const Footprint *each : SetVector<const Footprint *>(llvm::from_range, footprints)) {
    load.length += each->demand.length;
    load.groupLength = std::max(load.groupLength, each->demand.length);
    load.spills =
        std::max(load.spills, double(each->registers + 2 * kSpareRegisters - device.registers));
  }
  SmallVector<float> terms = termsOf(load, device);
  return {cyclesOf(terms, device) * 1e3 / double(device.megahertz), std::move(terms)};
}

double nanosecondsForPartials(const Launch &launch, const Setting &setting) {
  return partialBytesOf(launch, setting) / double(setting.device.gigabytesPerSecond);
}

} // namespace nnc::fusion
