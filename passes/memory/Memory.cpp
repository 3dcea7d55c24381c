#include "passes/memory/Memory.h"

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

int64_t sizeOf(nn::GlobalOp global) {
  RankedTensorType type = global.getTensorType();
  return staticSize(type.getShape()) * bytesOf(type.getElementType());
}

int64_t alignmentFor(int64_t bytes) { return bytes >= kCacheLine ? kCacheLine : kAlignment; }

} // namespace

Type scratchType(Type element) {
  return isa<FloatType>(element) ? element : IntegerType::get(element.getContext(), 32);
}

int64_t scratchBytesOf(Value value) {
  return staticSize(shapeOf(value)) * bytesOf(scratchType(nn::typeOf(value).getElementType()));
}

Buffers::Buffers(ModuleOp module, int64_t promised)
    : module(module), arenaBytes(std::min(promised, kMostBufferBytes)) {
  auto globals = llvm::to_vector(module.getOps<nn::GlobalOp>());
  // Only devices with larger buffers can hold such a model, so it is laid out as for those.
  if (llvm::any_of(globals, [&](nn::GlobalOp global) {
        return global.getRole() == nn::Role::Parameter && sizeOf(global) > promised;
      }))
    arenaBytes = kMostBufferBytes;
  // Control words come first, so that they share an arena.
  std::ranges::stable_partition(globals,
                                [](nn::GlobalOp g) { return g.getRole() == nn::Role::Control; });
  llvm::StringMap<size_t> current;
  for (nn::GlobalOp global : globals) {
    int64_t bytes = sizeOf(global);
    auto endOf = [&](thread::BufferOp buffer) {
      return roundUp(int64_t(buffer.getBytes()), alignmentFor(bytes));
    };
    thread::BufferOp buffer;
    if (std::optional<StringRef> name = arenaFor(global.getRole())) {
      buffer = arena(*name, current[*name]);
      if (buffer.getBytes() != 0 && endOf(buffer) + bytes > arenaBytes)
        buffer = arena(*name, ++current[*name]);
      buffer->setLoc(global.getLoc());
    } else {
      buffer = add(global.getLoc(), global.getLabel());
    }

    global.setBuffer(buffer.getSymName());
    if (hasBatch(global.getTensorType().getShape())) {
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

LogicalResult Buffers::finish() {
  for (auto buffer : llvm::make_early_inc_range(module.getOps<thread::BufferOp>())) {
    auto bytes = int64_t(buffer.getBytes() + buffer.getBytesPerRow());
    if (bytes > kMostBufferBytes)
      return emitError(buffer.getLoc())
             << "a tensor of '" << buffer.getLabel() << "' needs " << bytes
             << " bytes, and a buffer holds " << kMostBufferBytes << "; split it into smaller ones";
    if (bytes == 0)
      buffer.erase();
  }
  return success();
}

int64_t addressableRows(thread::BufferOp buffer) {
  auto bytes = int64_t(buffer.getBytes()), perRow = int64_t(buffer.getBytesPerRow());
  return perRow == 0 ? INT32_MAX : (kMostBufferBytes - bytes) / perRow;
}

int64_t Scratch::partStride(Value value) {
  return hasPartPerItem(value) ? 1 : roundUp(staticSize(shapeOf(value)), kAlignment / 4);
}

// A scatter that is no accumulation adds to its table where that lies.
Address Scratch::of(Value value) const {
  auto scatter = value.getDefiningOp<nn::ScatterOp>();
  return scatter && !isAccumulation(scatter) ? of(scatter.getTable())
                                             : at(value.getAsOpaquePointer());
}

Address Scratch::magnitudesOf(const Group &group) const { return at(&group.checked); }

std::string Scratch::Kind::name() const {
  StringRef plain = perRow ? (table ? "row_tables" : "rows") : (table ? "tables" : "scratch");
  return ((large ? "large_" : "") + plain).str();
}

Scratch::Scratch(const Plan &plan, Buffers &buffers, int64_t batch, bool trains)
    : fixedCapacity(buffers.limit()), rowCapacity(buffers.limit() / (batch + kAlignment)) {
  for (const Group *group : plan.groups())
    place(*group, plan);
  chooseBuffers(buffers, trains);
}

void Scratch::place(const Group &group, const Plan &plan) {
  int64_t items = group.tiling.splits * group.columnTiles(), lastSum = group.launch;
  for (Operation *root : group.roots) {
    if (root->getNumResults() == 0 || (isa<nn::ScatterOp>(root) && !isAccumulation(root)))
      continue;
    Value value = root->getResult(0);
    nn::ScatterOp scatter = scatterInto(value);
    Allocator::Life life{group.launch, std::max(group.launch, plan.lastUse(value))};
    if (scatter)
      life.last = std::max<int64_t>(life.last, plan.lastUse(scatter));
    int64_t size = staticSize(shapeOf(value));
    if (isAccumulation(root)) {
      size = partStride(value) * (hasPartPerItem(value) ? items : group.tiling.splits);
      lastSum = std::max(lastSum, life.last);
    } else if (!plan.isStored(value)) {
      continue;
    }
    allocate({.key = value.getAsOpaquePointer(),
              .bytes = size * bytesOf(scratchType(nn::typeOf(value).getElementType())),
              .life = life,
              .perRow = hasBatch(shapeOf(value)),
              .table = bool(scatter),
              .padded = plan.stripsOf(value).width > 1});
  }
  if (!group.accumulates())
    return;
  allocate({&group, kAlignment, {group.launch, lastSum}});
  allocate({&group.checked, 4 * items, {group.launch, lastSum}});
}

void Scratch::allocate(const Request &request) {
  int64_t capacity = request.perRow ? rowCapacity : fixedCapacity;
  int64_t bytes = request.bytes, alignment = request.perRow ? 1 : alignmentFor(bytes);
  SmallVector<Arena> &alike = arenas[{request.perRow, request.table, bytes > capacity}];
  Arena *arena = llvm::find_if(alike, [&](const Arena &candidate) {
    int64_t offset = Allocator(candidate.allocator).allocate(bytes, alignment, request.life);
    return offset == 0 || offset + bytes <= capacity;
  });
  if (arena == alike.end())
    arena = &alike.emplace_back();
  int64_t offset = arena->allocator.allocate(bytes, alignment, request.life);
  arena->paddedEnd = std::max(arena->paddedEnd, request.padded ? offset + bytes : offset);
  arena->contents.push_back(request.key);
  addresses[request.key] = {nullptr, offset, request.perRow, request.key};
}

void Scratch::chooseBuffers(Buffers &buffers, bool trains) {
  int64_t longestRow = 0;
  for (auto &[kind, alike] : arenas)
    for (const Arena &arena : alike)
      longestRow = std::max(longestRow, kind.perRow ? arena.allocator.size() : 0);

  for (auto &[kind, alike] : arenas) {
    bool sharesAll = trains || !kind.perRow;
    std::string name = (sharesAll ? "" : "inference_") + kind.name();
    size_t number = 0;
    for (Arena &arena : alike) {
      auto lowersNoLimit = [&](int64_t row) {
        return row == 0 || (arena.allocator.size() <= row && row <= longestRow);
      };
      do
        arena.buffer = buffers.arena(name, number++);
      while (!sharesAll && !lowersNoLimit(int64_t(arena.buffer.getBytesPerRow())));
      for (const void *key : arena.contents)
        addresses[key].buffer = arena.buffer.getSymNameAttr();
    }
  }
}

void Scratch::reserve() {
  for (auto &[kind, alike] : arenas) {
    for (auto &[allocator, contents, paddedEnd, buffer] : alike) {
      // Rounding the batch up moves a value by up to 15 rows of all that lie before it.
      int64_t bytes = kind.perRow ? (kAlignment - 1) * paddedEnd : allocator.size();
      buffer.setBytes(std::max(int64_t(buffer.getBytes()), bytes));
      if (kind.perRow)
        buffer.setBytesPerRow(std::max(int64_t(buffer.getBytesPerRow()), allocator.size()));
    }
  }
}

} // namespace nnc::fusion
