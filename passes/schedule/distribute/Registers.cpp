#include "passes/schedule/distribute/Registers.h"

#include "dialects/nnc/Dialect.h"
#include "passes/thread/ScalarCode.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

namespace nnc::distribution {
namespace {

llvm::SmallMapVector<Type, Value, 4> declareShared(thread::KernelOp kernel, const Device &device) {
  llvm::SmallMapVector<Type, Value, 4> arrays;
  auto builder = ImplicitLocOpBuilder::atBlockBegin(kernel.getLoc(), kernel.getBody());
  auto sizes = sharedArraysOf(kernel, device).takeVector();
  // In this order they need no gaps between them.
  std::ranges::stable_sort(sizes, std::greater(), [&](auto array) {
    return alignmentOf(array.first, kernel, device) * bytesOf(array.first);
  });
  for (auto [element, count] : sizes)
    arrays[element] =
        thread::SharedOp::create(builder, builder.getType<thread::SharedType>(), count, element,
                                 alignmentOf(element, kernel, device) * bytesOf(element));
  return arrays;
}

Operation *firstTileOp(thread::KernelOp kernel) {
  return &*llvm::find_if_not(*kernel.getBody(), llvm::IsaPred<thread::SharedOp>);
}

/// Whether `value` is of a narrow float type, but may lie in its registers as f32 gave it.
bool hasExtraBits(Value value) {
  Type element = tile::elementOf(value.getType());
  if (!(element.isF16() || element.isBF16()) || isa<tile::MatrixType>(value.getType()))
    return false;
  auto map = value.getDefiningOp<tile::MapOp>();
  return !value.getDefiningOp() || (map && map.getKind() == nn::MapKind::Narrow) ||
         llvm::any_of(value.getDefiningOp()->getOperands(), hasExtraBits);
}

Slot blockOf(Slot slot) { return {slot.down, slot.across, 0}; }

} // namespace

Registers::Registers(thread::KernelOp kernel, const Device &device)
    : device(device), threads(int64_t(kernel.getThreads())), shared(declareShared(kernel, device)),
      positions(firstTileOp(kernel), device, threads,
                shared.lookup(Float32Type::get(kernel.getContext()))),
      layouts(kernel, device), copiesAsync(device.asyncCopies && !kernel.getResidents()) {
  builders.emplace_back(kernel.getBody(),
                        ImplicitLocOpBuilder::atBlockEnd(kernel.getLoc(), kernel.getBody()));
}

void Registers::enter(Block *from, Block *to) {
  builders.emplace_back(from, ImplicitLocOpBuilder::atBlockEnd(builder().getLoc(), to));
}

ImplicitLocOpBuilder Registers::builderFor(Value value) {
  auto *scope = llvm::find_if(builders, [&](auto &s) { return s.first == value.getParentBlock(); });
  ImplicitLocOpBuilder builder = scope->second;
  builder.setLoc(value.getLoc());
  return builder;
}

Registers::Key Registers::keyOf(Value value, Slot slot) {
  constexpr int kFieldBits = 20;
  return {value, ((slot.down << kFieldBits | slot.across) << kFieldBits) | slot.element};
}

Value Registers::zero(Type element) {
  return positions.constant(builder().getZeroAttr(registerType(element)));
}

void Registers::set(Value value, Slot slot, Value element) {
  elements[keyOf(value, slot)] = element;
}

Value Registers::get(Value value, Slot slot) {
  Geometry geometry = geometryOf(value);
  slot = geometry.canonical(slot);
  if (!geometry.isLive(slot))
    return zero(tile::elementOf(value.getType()));
  slot.element -= slot.element % std::min(constancy.of(value), geometry.run());
  if (Value known = elements.lookup(keyOf(value, slot)))
    return known;
  Value element = compute(value, slot);
  set(value, slot, element);
  return element;
}

bool Registers::isNeverBelow(tile::MapOp map, Slot slot) {
  APInt limit;
  auto iota = map.getOperand(0).getDefiningOp<tile::IotaOp>();
  return map.getKind() == nn::MapKind::Lt && iota && iota.getType().getRows() == tile::kUniform &&
         matchPattern(map.getOperand(1), m_ConstantInt(&limit)) &&
         geometryOf(iota).least(slot).cols >= limit.getSExtValue();
}

Value Registers::compute(Value value, Slot slot) {
  ImplicitLocOpBuilder b = builderFor(value);
  if (Value block = blocks.lookup(keyOf(value, blockOf(slot)))) {
    SmallVector<Type> types(geometryOf(value).elements, b.getF32Type());
    Operation *split = geometryOf(value).kind == tile::LayoutKind::Opaque
                           ? thread::SplitMatrixOp::create(b, types, block).getOperation()
                           : thread::ToFragmentsOp::create(b, block).getOperation();
    for (auto [number, element] : llvm::enumerate(split->getResults()))
      set(value, {slot.down, slot.across, int64_t(number)}, element);
    return split->getResult(slot.element);
  }
  if (Value pair = pairs.lookup(keyOf(value, {slot.down, slot.across, slot.element & ~1})))
    return widenLoaded(b, vector::ExtractOp::create(b, pair, slot.element & 1));

  return TypeSwitch<Operation *, Value>(value.getDefiningOp())
      .Case([&](tile::MapOp map) {
        if (isNeverBelow(map, slot))
          return positions.constant(b.getBoolAttr(false));
        auto inputs = llvm::map_to_vector(map.getInputs(), [&](Value v) { return get(v, slot); });
        // Other readers see the narrow copy in memory.
        if (Value from = map.getOperand(0);
            map.getKind() == nn::MapKind::Cast && hasExtraBits(from))
          inputs.front() = buildMap(b, nn::MapKind::Cast, inputs, tile::elementOf(from.getType()));
        return buildMap(b, map.getKind(), inputs, tile::elementOf(map.getType()));
      })
      .Case([&](tile::BroadcastOp same) { return get(same.getInput(), slot); })
      .Case([&](tile::IotaOp iota) {
        Position position = positions.of(geometryOf(iota), slot);
        Offset along = iota.getType().getRows() != tile::kUniform ? position.row : position.col;
        if (!along.variable || along.constant == 0)
          return positions.valueOf(along);
        return Value(arith::AddIOp::create(b, along.variable, positions.integer(along.constant)));
      })
      .Case([&](arith::ConstantOp constant) {
        Type type = registerType(constant.getType());
        if (auto number = dyn_cast<FloatAttr>(constant.getValue()))
          return positions.constant(FloatAttr::get(type, number.getValueAsDouble()));
        APInt bits = cast<IntegerAttr>(constant.getValue()).getValue();
        return positions.constant(IntegerAttr::get(type, bits.zext(type.getIntOrFloatBitWidth())));
      })
      .Default([&](Operation *index) { return b.clone(*index)->getResult(0); });
}

Value Registers::getOr(Value value, Slot slot, TypedAttr other, tile::Extent within) {
  Geometry geometry = geometryOf(value);
  if (!geometry.isLive(slot))
    return positions.constant(other);
  Value element = get(value, slot);
  // Asking for an opaque position costs registers, so whole blocks are judged as blocks.
  auto [rows, cols] = within;
  bool whole = rows % geometry.block.rows == 0 && cols % geometry.block.cols == 0;
  Position position = whole ? positions.ofBlock(geometry, slot) : positions.of(geometry, slot);
  Value valid = positions.isWithin(position, within);
  return valid ? arith::SelectOp::create(builder(), valid, element, positions.constant(other))
               : element;
}

Value Registers::getPadded(Value value, Slot slot) {
  Type element = registerType(tile::elementOf(value.getType()));
  Geometry geometry = geometryOf(value);
  int64_t cols = std::max<int64_t>(geometry.extent.cols, 1);
  int64_t rows =
      geometry.extent.rows % device.matrixBlock() == 0 ? tile::kUniform : geometry.extent.rows;
  // Blocks that lie wholly outside are neither stored nor multiplied.
  if (geometry.kind != tile::LayoutKind::Threads && cols % geometry.block.cols == 0 &&
      rows == tile::kUniform)
    return get(value, slot);
  return getOr(value, slot, builder().getZeroAttr(element), {rows, cols});
}

Value Registers::getPair(Value value, Slot slot) {
  // A pair made inside a loop cannot serve after it.
  Value known = pairs.lookup(keyOf(value, slot));
  if (known && llvm::any_of(builders, [&](auto &scope) {
        return scope.second.getInsertionBlock() == known.getParentBlock();
      }))
    return known;
  Value both[] = {getPadded(value, slot),
                  getPadded(value, {slot.down, slot.across, slot.element + 1})};
  ImplicitLocOpBuilder &b = builder();
  Value wide = vector::FromElementsOp::create(b, VectorType::get(2, b.getF32Type()), both);
  Value pair = narrowForStore(b, wide, tile::elementOf(value.getType()));
  setPair(value, slot, pair);
  // Later readers unpack the pair, so that the tile waits in half the registers.
  if (builders.back().first == value.getParentBlock() &&
      (waitsInRegisters(value) || llvm::any_of(value.getUsers(), llvm::IsaPred<tile::StoreOp>) ||
       (value.getDefiningOp() && attr::Slope::of(value.getDefiningOp()))))
    for (int64_t next : {0, 1})
      elements.erase(keyOf(value, {slot.down, slot.across, slot.element + next}));
  return pair;
}

void Registers::setPair(Value value, Slot slot, Value pair) { pairs[keyOf(value, slot)] = pair; }

thread::CooperativeType Registers::blockType(Type element, thread::MatrixUse use) const {
  int64_t side = device.matrixBlock();
  return thread::CooperativeType::get(element.getContext(), side, side, element, use);
}

bool Registers::hasBlocks(Value value) const {
  Geometry geometry = geometryOf(value);
  if (geometry.kind == tile::LayoutKind::Fragments)
    return device.hasCooperativeMatrices() && geometry.extent.isFull() &&
           tile::elementOf(value.getType()).isF32();
  // Positions and masks may share a matrix's layout, but no matrix can hold them.
  return geometry.kind == tile::LayoutKind::Opaque &&
         isa<FloatType>(tile::elementOf(value.getType()));
}

Value Registers::getBlock(Value value, Slot slot, bool padded) {
  Geometry geometry = geometryOf(value);
  padded &= geometry.extent.cols % geometry.block.cols != 0 ||
            geometry.extent.rows % geometry.block.rows != 0;
  if (Value known = blocks.lookup(keyOf(value, slot)); known && !padded)
    return known;
  SmallVector<Value> parts;
  for (slot.element = 0; slot.element < geometry.elements; ++slot.element)
    parts.push_back(padded ? getPadded(value, slot) : get(value, slot));
  return accumulatorOf(geometry.kind, parts);
}

Value Registers::accumulatorOf(tile::LayoutKind kind, ValueRange share) {
  auto type = blockType(builder().getF32Type(), thread::MatrixUse::Accumulator);
  if (kind == tile::LayoutKind::Opaque)
    return thread::JoinMatrixOp::create(builder(), type, share);
  return thread::FromFragmentsOp::create(builder(), type, share);
}

void Registers::setBlock(Value value, Slot slot, Value block) {
  blocks[keyOf(value, slot)] = block;
}

Matrix Registers::matrixOf(Value value) {
  auto type = cast<tile::MatrixType>(value.getType());
  if (auto copy = value.getDefiningOp<tile::ToSharedOp>())
    return {type, shared.lookup(type.getElement()), nullptr, int64_t(copy.getOffset().value()),
            copy.getPadded()};
  if (auto stage = value.getDefiningOp<tile::PipelineStageOp>()) {
    auto buffer = stage.getBuffer().getDefiningOp<tile::PipelineBufferOp>();
    SharedRange range = sharedRangeOf(device, buffer).value();
    Value start =
        arith::MulIOp::create(builder(), get(stage.getNumber()),
                              positions.integer(range.size / int64_t(buffer.getStages())));
    return {type, shared.lookup(range.element), start, range.offset, true};
  }
  auto window = value.getDefiningOp<tile::WindowOp>();
  if (APInt start; matchPattern(window.getOffset(), m_ConstantInt(&start)))
    return {type, window.getBuffer(), nullptr, start.getSExtValue(), true};
  return {type, window.getBuffer(), get(window.getOffset()), 0, true};
}

Value Registers::add(Value a, Value b) {
  if (!a || !b)
    return a ? a : b;
  Value &sum = sums[{builder().getInsertionBlock(), a, b}];
  if (!sum)
    sum = arith::AddIOp::create(builder(), a, b);
  return sum;
}

std::pair<Value, int64_t> Registers::addressIn(const Matrix &matrix, Offset offset, Value extra) {
  Value index = add(add(matrix.start, extra), offset.variable);
  return {index ? index : positions.integer(0), matrix.constant + offset.constant};
}

} // namespace nnc::distribution
