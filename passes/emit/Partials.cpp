#include "passes/emit/Partials.h"

#include "passes/thread/ScalarCode.h"

namespace nnc::fusion {
namespace {
using nn::MapKind;

/// The bits of 2^100. Fewer than 2^27 smaller terms cannot overflow their sum.
constexpr int64_t kTooLarge = int64_t{127 + 100} << 23;

/// Up to so many partials are read by each thread for itself.
constexpr int64_t kFewParts = 2;

/// So many columns for each thread keep enough loads in flight.
constexpr int64_t kEnoughColumns = 4;

/// Partial results in scratch memory, `stride` elements apart: `count` of them, and room for
/// `most`.
struct Parts {
  Address address;
  int64_t stride;
  Value count;
  int64_t most;
  nn::ReduceKind kind;
  Type element;
};

/// Reads `atOnce` partials at a time into the rows of a tile, which the caller then reduces. With
/// `kUniform`, reads them one by one and gives their total.
Value readParts(KernelContext &kernel, const Parts &parts, const Index &position, int64_t atOnce) {
  TileBuilder &b = kernel.b;
  Accesses &accesses = kernel.accesses;
  Value count = parts.count;
  TypedAttr identity = identityOf(parts.kind, parts.element);

  Value lanes = atOnce != tile::kUniform ? b.iota({atOnce, tile::kUniform}) : b.integer(0);
  auto read = [&](Value first) {
    Value part = b.add(first, lanes);
    if (atOnce == tile::kUniform)
      return accesses.load(parts.address, accesses.variable(part) * parts.stride + position,
                           parts.element);
    // Unused partials are read and dropped, so that the loads need not wait for the count.
    Index clamped = accesses.variable(b.map(MapKind::Min, part, parts.most - 1));
    Value loaded = accesses.load(parts.address, clamped * parts.stride + position, parts.element);
    return b.masked(b.map(MapKind::Lt, {part, count}), loaded, identity);
  };

  Value first = read(b.integer(0));
  int64_t step = std::max<int64_t>(atOnce, 1);
  if (parts.most <= step)
    return first;
  auto combine = [&](Value counter, ValueRange sum) -> SmallVector<Value> {
    return {b.map(combinerOf(parts.kind), {sum.front(), read(counter)})};
  };
  return b
      .loop(b.integer(step), count, b.integer(step), first, combine,
            {.trips = ceilDiv(parts.most, step) - 1})
      .front();
}

Value reduceRows(TileBuilder &b, nn::ReduceKind kind, Value tile) {
  tile::Extent extent{tile::kUniform, tile::extentOf(tile.getType()).cols};
  return tile::ReduceOp::create(b.at(tile), b.loc,
                                tile::typeFor(extent, tile::elementOf(tile.getType())), kind, tile);
}

} // namespace

nn::ReduceKind kindOf(Operation *accumulation) {
  auto reduce = dyn_cast<nn::ReduceOp>(accumulation);
  return reduce ? reduce.getKind() : nn::ReduceKind::Sum;
}

Value addPartials(KernelContext &kernel, const Group &reader, Operation *accumulation,
                  const Index &position) {
  Value value = accumulation->getResult(0);
  const Group &source = *kernel.plan.groupOf(accumulation);
  int64_t perPart = Scratch::hasPartPerItem(value) ? source.columnTiles() : 1;
  Value count = kernel.b.integer(1);
  if (source.tiling.splits > 1)
    count = kernel.accesses.load(kernel.scratch.partCountOf(source), 0, count.getType());
  Parts parts{kernel.scratch.of(value),       Scratch::partStride(value),
              kernel.b.times(count, perPart), source.tiling.splits * perPart,
              kindOf(accumulation),           tileElementOf(value)};

  // Where the position is the same for all rows of the tile, each row takes some of the partials.
  tile::Extent extent = tile::extentOf(kernel.accesses.emit(position).getType());
  if (kernel.device.isSingleThreaded() || extent.rows != tile::kUniform ||
      parts.most <= kFewParts || extent.cols > kEnoughColumns * reader.tiling.threads) {
    kernel.sums.record(accumulation, reader, llvm::hash_value(0));
    return readParts(kernel, parts, position, tile::kUniform);
  }
  int64_t mostAtOnce =
      reader.tiling.threads * kPartialsPerThread / std::max<int64_t>(extent.cols, 4);
  int64_t atOnce = std::clamp<int64_t>(mostAtOnce, 1, parts.most);
  kernel.sums.record(accumulation, reader,
                     llvm::hash_combine(atOnce, extent.cols, reader.tiling.threads));
  return reduceRows(kernel.b, parts.kind, readParts(kernel, parts, position, atOnce));
}

// With fewer parts than planned, each item also fills the places of those that are missing.
void storeMagnitude(KernelContext &kernel, const Group &group, Value bits, Value item,
                    Value parts) {
  TileBuilder &b = kernel.b;
  auto store = [&](Value place, ValueRange) {
    kernel.accesses.store(bits, kernel.scratch.magnitudesOf(group),
                          kernel.accesses.variable(place));
    return SmallVector<Value>();
  };
  if (group.tiling.splits == 1)
    store(item, {});
  else
    b.loop(item, b.integer(group.mostItems()), b.times(parts, group.columnTiles()), {}, store,
           {.trips = 1});
}

// The magnitudes of all groups lie end to end, so one loop usually reads them.
Value checkPartials(KernelContext &kernel, const Group &reader, nn::AllFiniteOp check) {
  constexpr int64_t kMostPerThread = 16;
  TileBuilder &b = kernel.b;
  DenseSet<const Group *> sources;
  for (Value sum : check.getInputs())
    sources.insert(kernel.plan.groupOf(sum.getDefiningOp()));
  SmallVector<std::pair<Address, int64_t>> runs;
  bool inRun = false;
  for (const Group *group : kernel.plan.groups()) {
    if (group->checked.empty())
      continue;
    bool isSource = sources.contains(group);
    if (isSource && !inRun)
      runs.emplace_back(kernel.scratch.magnitudesOf(*group), 0);
    if (isSource)
      runs.back().second += group->mostItems();
    inRun = isSource;
  }

  Value largest = b.integer(0);
  for (auto [address, count] : runs) {
    int64_t threads = reader.tiling.threads, atOnce = tile::kUniform;
    if (!kernel.device.isSingleThreaded() && count > kFewParts)
      atOnce = threads * std::min(ceilDiv(count, threads), kMostPerThread);
    Value bits = readParts(
        kernel, {address, 1, b.integer(count), count, nn::ReduceKind::Max, largest.getType()}, 0,
        atOnce);
    largest = b.map(
        MapKind::Max,
        {largest, atOnce == tile::kUniform ? bits : reduceRows(b, nn::ReduceKind::Max, bits)});
  }
  return b.map(MapKind::Lt, largest, kTooLarge);
}

} // namespace nnc::fusion
