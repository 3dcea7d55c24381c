#include "passes/fusion/Memory.h"

namespace nnc::fusion {
namespace {

constexpr int64_t kCacheLine = 128;

std::optional<StringRef> arenaFor(nn::Role role) {
  switch (role) {
  case nn::Role::Parameter:
    return "parameters";
  case nn::Role::Gradient:
    return "gradients";
  case nn::Role::Optimizer:
  case nn::Role::Cache:
  case nn::Role::Control:
    return "state";
  case nn::Role::Input:
  case nn::Role::Output:
  case nn::Role::Dataset:
    return std::nullopt;
  }
  llvm_unreachable("unknown role");
}

nn::ScatterOp scatterInto(Value table) {
  auto scatter = table.hasOneUse() ? dyn_cast<nn::ScatterOp>(*table.user_begin()) : nullptr;
  return scatter && scatter.getTable() == table ? scatter : nullptr;
}

int64_t alignmentFor(int64_t bytes) { return bytes >= kCacheLine ? kCacheLine : kAlignment; }

} // namespace

Type scratchType(Type element) {
  return isa<FloatType>(element) ? element : IntegerType::get(element.getContext(), 32);
}

// Indices are signed, may count bytes, and run a tile past the end.
Buffers::Buffers(ModuleOp module, int64_t limit)
    : module(module), mostBytes(std::min(limit, (int64_t{1} << 31) - (int64_t{1} << 20))) {
  // Control words come first, so that they share an arena.
  auto globals = llvm::to_vector(module.getOps<nn::GlobalOp>());
  std::ranges::stable_partition(globals,
                                [](nn::GlobalOp g) { return g.getRole() == nn::Role::Control; });
  llvm::StringMap<size_t> current;
  for (nn::GlobalOp global : globals) {
    RankedTensorType type = global.getTensorType();
    int64_t bytes = staticSize(type.getShape()) * bytesOf(type.getElementType());
    auto endOf = [&](thread::BufferOp buffer) {
      return roundUp(int64_t(buffer.getBytes()), alignmentFor(bytes));
    };
    thread::BufferOp buffer;
    if (std::optional<StringRef> name = arenaFor(global.getRole())) {
      buffer = arena(*name, current[*name]);
      if (buffer.getBytes() != 0 && endOf(buffer) + bytes > mostBytes)
        buffer = arena(*name, ++current[*name]);
      buffer->setLoc(global.getLoc());
    } else {
      buffer = add(global.getLoc(), global.getLabel());
    }

    global.setBuffer(buffer.getSymName());
    if (hasBatch(type.getShape())) {
      buffer.setBytesPerRow(bytes);
    } else {
      global.setOffset(endOf(buffer));
      buffer.setBytes(global.getOffset() + bytes);
    }
  }
}

thread::BufferOp Buffers::add(Location loc, StringRef label) {
  OpBuilder builder(module.getContext());
  builder.setInsertionPoint(
      module.getBody(),
      llvm::find_if_not(*module.getBody(), llvm::IsaPred<nn::GlobalOp, thread::BufferOp>));
  // No label gives a symbol with a dot.
  return thread::BufferOp::create(builder, loc, llvm::formatv("buffer.{0}", count++).str(), label,
                                  0, 0);
}

thread::BufferOp Buffers::arena(StringRef name, size_t number) {
  std::string label = number == 0 ? name.str() : llvm::formatv("{0}.{1}", name, number).str();
  thread::BufferOp &buffer = arenas[label];
  if (!buffer)
    buffer = add(module.getLoc(), label);
  return buffer;
}

FailureOr<int64_t> Buffers::finish() {
  int64_t batch = mostBytes;
  for (auto buffer : llvm::make_early_inc_range(module.getOps<thread::BufferOp>())) {
    auto bytes = int64_t(buffer.getBytes()), perRow = int64_t(buffer.getBytesPerRow());
    if (bytes + perRow > mostBytes)
      return emitError(buffer.getLoc())
             << "a tensor of '" << buffer.getLabel() << "' needs " << bytes + perRow
             << " bytes, and a buffer holds " << mostBytes << "; split it into smaller ones";
    if (perRow != 0)
      batch = std::min(batch, (mostBytes - bytes) / perRow);
    else if (bytes == 0)
      buffer.erase();
  }
  return batch;
}

int64_t Scratch::partStride(Value value) {
  return hasPartPerItem(value) ? 1 : roundUp(staticSize(shapeOf(value)), kAlignment / 4);
}

Address Scratch::magnitudesOf(const Region &region) const { return at(&region.checked); }

std::pair<StringAttr, int64_t> Scratch::Arenas::allocate(Buffers &buffers, int64_t size,
                                                         int64_t alignment, Allocator::Life life,
                                                         bool padded) {
  auto *arena = llvm::find_if(all, [&](const Arena &candidate) {
    return Allocator(candidate.allocator).allocate(size, alignment, life) + size <= capacity;
  });
  if (arena == all.end())
    arena = &all.emplace_back(Arena{buffers.arena(name, all.size())});
  int64_t offset = arena->allocator.allocate(size, alignment, life);
  arena->paddedEnd = std::max(arena->paddedEnd, padded ? offset + size : offset);
  return {arena->buffer.getSymNameAttr(), offset};
}

Scratch::Scratch(const Plan &plan, Buffers &buffers, int64_t batch)
    : fixed{"scratch", buffers.limit()}, perRow{"rows", buffers.limit() / (batch + kAlignment)},
      fixedTables{"tables", fixed.capacity}, perRowTables{"row_tables", perRow.capacity} {
  auto place = [&](Arenas &arenas, const void *key, int64_t bytes, Allocator::Life life,
                   bool padded = false) {
    bool byRow = &arenas == &perRow || &arenas == &perRowTables;
    auto [buffer, offset] =
        arenas.allocate(buffers, bytes, byRow ? 1 : alignmentFor(bytes), life, padded);
    addresses[key] = {buffer, offset, byRow, key};
  };
  for (const Region *region : plan.regions()) {
    int64_t items = region->sizes.maxParts * region->columnTiles(), lastSum = region->stage;
    for (Operation *step : region->steps) {
      if (step->getNumResults() == 0)
        continue;
      Value value = step->getResult(0);
      if (auto scatter = dyn_cast<nn::ScatterOp>(step); scatter && !isAccumulation(step)) {
        addresses[value.getAsOpaquePointer()] = of(scatter.getTable());
        continue;
      }
      nn::ScatterOp scatter = scatterInto(value);
      Allocator::Life life{region->stage, std::max(region->stage, plan.lastUse(value))};
      if (scatter)
        life.last = std::max<int64_t>(life.last, plan.lastUse(scatter));
      int64_t size = staticSize(shapeOf(value));
      if (isAccumulation(step)) {
        size = partStride(value) * (hasPartPerItem(value) ? items : region->sizes.maxParts);
        lastSum = std::max(lastSum, life.last);
      } else if (!plan.isStored(value)) {
        continue;
      }
      int64_t bytes = size * bytesOf(scratchType(nn::typeOf(value).getElementType()));
      if (hasBatch(shapeOf(value)))
        place(scatter ? perRowTables : perRow, value.getAsOpaquePointer(), bytes, life,
              plan.stripsOf(value).width > 1);
      else
        place(scatter ? fixedTables : fixed, value.getAsOpaquePointer(), bytes, life);
    }
    if (!region->accumulates())
      continue;
    place(fixed, region, kAlignment, {region->stage, lastSum});
    place(fixed, &region->checked, 4 * items, {region->stage, lastSum});
  }
}

void Scratch::reserve() {
  for (auto &[buffer, allocator, paddedEnd] : llvm::concat<Arena>(fixed.all, fixedTables.all))
    buffer.setBytes(std::max(int64_t(buffer.getBytes()), allocator.size()));
  // Rounding the batch up moves a value by up to 15 rows of all that lie before it.
  for (auto &[buffer, allocator, paddedEnd] : llvm::concat<Arena>(perRow.all, perRowTables.all)) {
    buffer.setBytesPerRow(std::max(int64_t(buffer.getBytesPerRow()), allocator.size()));
    buffer.setBytes(std::max(int64_t(buffer.getBytes()), (kAlignment - 1) * paddedEnd));
  }
}

} // namespace nnc::fusion
