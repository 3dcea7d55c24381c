#include "passes/memory/Buffers.h"

#include "llvm/Support/FormatVariadic.h"

namespace nnc::fusion {
namespace {

std::optional<StringRef> arenaFor(nn::Role role) {
  switch (role) {
  case nn::Role::Parameter:
    return "parameters";
  case nn::Role::Gradient:
    return "gradients";
  case nn::Role::State:
    return "model_state";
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

int64_t sizeOf(nn::GlobalOp global) {
  RankedTensorType type = global.getTensorType();
  return staticSize(type.getShape()) * bytesOf(type.getElementType());
}

} // namespace

// Only devices with larger buffers can hold a larger parameter, so its model is laid out for those.
int64_t arenaLimit(ModuleOp module, int64_t promised) {
  bool exceeds = llvm::any_of(module.getOps<nn::GlobalOp>(), [&](nn::GlobalOp global) {
    return global.getRole() == nn::Role::Parameter && sizeOf(global) > promised;
  });
  return exceeds ? kMostBufferBytes : std::min(promised, kMostBufferBytes);
}

void placeGlobals(ModuleOp module, int64_t promised) {
  int64_t limit = arenaLimit(module, promised);
  auto globals = llvm::to_vector(module.getOps<nn::GlobalOp>());
  // Control scalars come first, so that they share an arena.
  std::ranges::stable_partition(globals,
                                [](nn::GlobalOp g) { return g.getRole() == nn::Role::Control; });
  NewBuffers buffers(module);
  llvm::StringMap<size_t> current;
  for (nn::GlobalOp global : globals) {
    int64_t bytes = sizeOf(global);
    std::optional<StringRef> name = arenaFor(global.getRole());
    NewBuffers::Buffer *buffer = name ? &buffers.arena(*name, current[*name])
                                      : &buffers.add(global.getLoc(), global.getLabel());
    auto offset = [&] { return roundUp(buffer->bytes, alignmentFor(bytes)); };
    if (name && buffer->bytes != 0 && offset() + bytes > limit)
      buffer = &buffers.arena(*name, ++current[*name]);

    buffer->loc = global.getLoc();
    global.setBufferAttr(FlatSymbolRefAttr::get(buffer->symbol));
    if (hasBatch(global.getTensorType().getShape())) {
      buffer->bytesPerRow = bytes;
      buffer->size = Rows::of(global.getTensorType().getShape()).size;
    } else {
      global.setOffset(offset());
      buffer->bytes = offset() + bytes;
    }
  }
  buffers.create();
}

LogicalResult checkBuffers(ModuleOp module) {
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

NewBuffers::NewBuffers(ModuleOp module)
    : module(module), existing(llvm::range_size(module.getOps<thread::BufferOp>())) {}

NewBuffers::Buffer &NewBuffers::add(Location loc, StringRef label) {
  // No label gives a symbol with a dot.
  auto symbol = StringAttr::get(module.getContext(), "buffer." + Twine(existing + buffers.size()));
  return buffers.emplace_back(Buffer{symbol, label.str(), loc});
}

NewBuffers::Buffer &NewBuffers::arena(StringRef name, size_t number, int64_t size) {
  std::string label = number == 0 ? name.str() : llvm::formatv("{0}.{1}", name, number).str();
  if (nn::isRunTime(size)) {
    runTimeSizes.insert(size);
    label += llvm::formatv(".size{0}", llvm::find(runTimeSizes, size) - runTimeSizes.begin()).str();
  }
  Buffer *&buffer = arenas[label];
  if (!buffer)
    buffer = &add(module.getLoc(), label);
  buffer->size = size;
  return *buffer;
}

NewBuffers::Buffer &NewBuffers::overlapping(int64_t start, int64_t batch) {
  Buffer &buffer = arena("training_scratch", 0);
  buffer.start = std::max(buffer.start, start);
  buffer.batch = batch;
  return buffer;
}

// A smaller batch frees less in proportion, at the worst, and a larger one frees at least as much.
thread::OverlapAttr NewBuffers::overlapOf(const Buffer &buffer) const {
  const Buffer *rows = arenas.lookup("rows");
  int64_t bytes = buffer.batch ? rows->bytesPerRow * buffer.batch - buffer.start : 0;
  return bytes > 0 ? thread::OverlapAttr::get(rows->symbol.getContext(),
                                              FlatSymbolRefAttr::get(rows->symbol), bytes,
                                              bytes / buffer.batch)
                   : nullptr;
}

void NewBuffers::create() {
  OpBuilder builder(
      module.getBody(),
      llvm::find_if_not(*module.getBody(), llvm::IsaPred<nn::GlobalOp, thread::BufferOp>));
  for (const Buffer &buffer : buffers)
    thread::BufferOp::create(builder, buffer.loc, buffer.symbol.getValue(), buffer.label,
                             buffer.bytes, buffer.bytesPerRow,
                             nn::isRunTime(buffer.size) ? builder.getI64IntegerAttr(buffer.size)
                                                        : nullptr,
                             overlapOf(buffer));
}

} // namespace nnc::fusion
