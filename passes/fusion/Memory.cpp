#include "passes/fusion/Memory.h"

#include "passes/schedule/Allocator.h"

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

int64_t alignmentFor(int64_t bytes) { return bytes >= kCacheLine ? kCacheLine : kAlignment; }

} // namespace

Type scratchType(Type element) {
  return isa<FloatType>(element) ? element : IntegerType::get(element.getContext(), 32);
}

Buffers::Buffers(ModuleOp module) : module(module), symbols(module) {
  for (nn::GlobalOp global : llvm::to_vector(module.getOps<nn::GlobalOp>())) {
    RankedTensorType type = global.getTensorType();
    int64_t bytes = staticSize(type.getShape()) * bytesOf(type.getElementType());
    std::optional<StringRef> shared = arenaFor(global.getRole());
    thread::BufferOp buffer = shared ? arena(*shared) : add(global.getLoc(), global.getLabel());
    global.setBuffer(buffer.getSymName());
    if (hasBatch(type.getShape())) {
      buffer.setBytesPerRow(bytes);
      continue;
    }
    global.setOffset(roundUp(int64_t(buffer.getBytes()), alignmentFor(bytes)));
    buffer.setBytes(global.getOffset() + bytes);
  }
}

thread::BufferOp Buffers::add(Location loc, StringRef label) {
  OpBuilder builder(module.getContext());
  auto buffer = thread::BufferOp::create(builder, loc, "buffer", label, 0, 0);
  symbols.insert(buffer);
  return buffer;
}

thread::BufferOp Buffers::arena(StringRef label) {
  thread::BufferOp &buffer = arenas[label];
  if (!buffer)
    buffer = add(module.getLoc(), label);
  return buffer;
}

StringAttr Buffers::scratch() { return arena("scratch").getSymNameAttr(); }

void Buffers::growScratch(int64_t bytes, int64_t bytesPerRow) {
  thread::BufferOp buffer = arena("scratch");
  buffer.setBytes(std::max<int64_t>(int64_t(buffer.getBytes()), std::max(bytes, kAlignment)));
  buffer.setBytesPerRow(std::max<int64_t>(int64_t(buffer.getBytesPerRow()), bytesPerRow));
}

FailureOr<int64_t> Buffers::maxBatch(int64_t limit) {
  // Indices are signed, may count bytes, and run a tile past the end.
  limit = std::min(limit, (int64_t{1} << 31) - (int64_t{1} << 20));
  int64_t batch = limit;
  for (thread::BufferOp buffer : module.getOps<thread::BufferOp>()) {
    auto bytes = int64_t(buffer.getBytes()), perRow = int64_t(buffer.getBytesPerRow());
    if (bytes + perRow > limit)
      return emitError(buffer.getLoc()) << "'" << buffer.getLabel() << "' needs " << bytes + perRow
                                        << " bytes in one buffer, and the limit is " << limit;
    if (perRow != 0)
      batch = std::min(batch, (limit - bytes) / perRow);
  }
  return batch;
}

int64_t Scratch::partStride(Value value) {
  return hasPartPerItem(value) ? 1 : roundUp(staticSize(shapeOf(value)), kAlignment / 4);
}

Address Scratch::magnitudesOf(const Region &region) const {
  Address address = partCountOf(region);
  address.bytes += kAlignment;
  return address;
}

Scratch::Scratch(const Plan &plan, Buffers &buffers) : buffer(buffers.scratch()) {
  Allocator fixed, perRow;
  SmallVector<Value> batched;
  for (const Region *region : plan.regions()) {
    int64_t items = region->sizes.maxParts * region->columnTiles();
    int lastSum = region->stage;
    for (Operation *step : region->steps) {
      if (step->getNumResults() == 0)
        continue;
      Value value = step->getResult(0);
      Allocator::Life life{region->stage, std::max(region->stage, plan.lastUse(value))};
      int64_t size = staticSize(shapeOf(value));
      if (isAccumulation(step)) {
        size = partStride(value) * (hasPartPerItem(value) ? items : region->sizes.maxParts);
        lastSum = std::max(lastSum, int(life.last));
      } else if (!plan.isStored(value)) {
        continue;
      }
      int64_t bytes = size * bytesOf(scratchType(nn::typeOf(value).getElementType()));
      Address &address = addresses[value.getAsOpaquePointer()];
      if (hasBatch(shapeOf(value))) {
        address.bytesPerRow = perRow.allocate(bytes, 1, life);
        batched.push_back(value);
      } else {
        address.bytes = fixed.allocate(bytes, alignmentFor(bytes), life);
      }
    }
    if (region->accumulates())
      addresses[region].bytes =
          fixed.allocate(kAlignment + 4 * items, kAlignment, {region->stage, lastSum});
  }

  int64_t fixedBytes = roundUp(fixed.size(), kCacheLine);
  for (Value value : batched)
    addresses[value.getAsOpaquePointer()].bytes = fixedBytes;
  buffers.growScratch(fixedBytes + (kAlignment - 1) * perRow.size(), perRow.size());
}

} // namespace nnc::fusion
