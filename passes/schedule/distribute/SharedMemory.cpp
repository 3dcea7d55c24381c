// Moves tiles between registers and shared memory: as whole blocks where the layout has
// instructions for that, and otherwise element by element.

#include "dialects/nnc/Dialect.h"
#include "passes/schedule/distribute/Runs.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

#include <numeric>

namespace nnc::distribution {
namespace {
using tile::LayoutKind;

bool movesBlocks(const Geometry &geometry, const Matrix &matrix) {
  Type element = matrix.type.getElement();
  if (!geometry.extent.isFull() || !matrix.padded || !isa<FloatType>(element))
    return false;
  // A block moves as an accumulator, and none is of bf16.
  return (geometry.kind == LayoutKind::Opaque && !element.isBF16()) ||
         (geometry.kind == LayoutKind::Fragments && bytesOf(element) == 2);
}

Value fromStored(Registers &registers, Value loaded, Value tile) {
  if (!tile::elementOf(tile.getType()).isInteger(1))
    return loaded;
  return arith::CmpIOp::create(registers.builder(), arith::CmpIPredicate::ne, loaded,
                               registers.positions.integer(0));
}

// Its rows of padding then make only padding, so a step need not spend stores on them.
bool isOnlyRowsOfSteps(tile::ToSharedOp copy) {
  return attr::Recurrence::of(copy->getParentOp()) &&
         llvm::all_of(copy->getUses(), [](OpOperand &use) {
           auto dot = dyn_cast<tile::DotOp>(use.getOwner());
           return dot && &use == &dot.getAMutable() && !dot.getTransposeA();
         });
}

/// A position in a copy, and whether it is written; a null condition is true.
struct Place {
  Position position;
  Value inside;
};

/// Where `copy` puts its source's element at `position`. None if no thread's is among its rows.
std::optional<Place> placeIn(Registers &registers, tile::ToSharedOp copy, Position position) {
  Positions &positions = registers.positions;
  Value isInPart;
  if (copy.getLate()) {
    int64_t rows = copy.getType().getRows(), wanted = int64_t(copy.getFirstRow()) / rows;
    Offset part = positions.quotient(position.row, rows);
    if (wanted < part.constant || wanted > part.constant + part.range.most)
      return std::nullopt;
    isInPart = positions.equals(part, wanted);
    position.row = positions.remainder(position.row, rows);
  }
  Value isWithin = positions.isWithin(position, storedExtent(registers.device, copy));
  return Place{position, positions.both(isInPart, isWithin)};
}

/// A block in the layout of a matrix unit, as a cooperative matrix of `element`s.
Value cooperativeBlockOf(Registers &registers, Value tile, Slot slot, Type element) {
  Geometry geometry = registers.geometryOf(tile);
  if (geometry.kind == LayoutKind::Fragments) {
    SmallVector<Value> pairs;
    for (slot.element = 0; slot.element < geometry.elements; slot.element += 2)
      pairs.push_back(registers.getPair(tile, slot));
    return thread::FromFragmentsOp::create(
        registers.builder(), registers.blockType(element, thread::MatrixUse::A), pairs);
  }
  Value wide = registers.getBlock(tile, slot, true);
  auto type = registers.blockType(element, thread::MatrixUse::Accumulator);
  return wide.getType() == type ? wide
                                : thread::ConvertMatrixOp::create(registers.builder(), type, wide);
}

void storeBlock(Registers &registers, tile::ToSharedOp op, const Geometry &geometry, Slot slot) {
  Positions &positions = registers.positions;
  Matrix matrix = registers.matrixOf(op);
  std::optional<Place> place = placeIn(registers, op, positions.ofBlock(geometry, slot));
  if (!place)
    return;
  auto [block, inside] = *place;
  auto whenInside = [&](function_ref<void(OpBuilder &, Location)> store) {
    ImplicitLocOpBuilder &b = registers.builder();
    if (inside)
      scf::IfOp::create(b, inside, [&](OpBuilder &then, Location loc) {
        store(then, loc);
        scf::YieldOp::create(then, loc);
      });
    else
      store(b, b.getLoc());
  };

  if (registers.device.hasCooperativeMatrices()) {
    Value value = cooperativeBlockOf(registers, op.getSource(), slot, matrix.type.getElement());
    auto [index, offset] = pointerInto(registers, matrix, block, nullptr).address;
    return whenInside([&](OpBuilder &b, Location loc) {
      thread::StoreMatrixOp::create(b, loc, value, matrix.memory, index, offset,
                                    matrix.type.getRowStride());
    });
  }

  SmallVector<Value> pairs;
  for (slot.element = 0; slot.element < geometry.elements; slot.element += 2) {
    pairs.push_back(registers.getPair(op.getSource(), slot));
    if (registers.device.fragmentStores)
      continue;
    Position position = positions.of(geometry, slot);
    if (op.getLate())
      position.row = positions.remainder(position.row, matrix.type.getRows());
    auto [index, offset] = pointerInto(registers, matrix, position, nullptr).address;
    thread::StoreOp::create(registers.builder(), pairs.back(), matrix.memory, index, offset,
                            inside);
  }
  if (!registers.device.fragmentStores)
    return;
  auto [index, offset] =
      registers.addressIn(matrix, fragmentRow(positions, matrix.type, {block.row, block.col}));
  whenInside([&](OpBuilder &b, Location loc) {
    thread::StoreFragmentsOp::create(b, loc, pairs, matrix.memory, index, offset);
  });
}

void loadBlock(Registers &registers, tile::FromSharedOp op, const Geometry &geometry, Slot slot) {
  Positions &positions = registers.positions;
  Matrix matrix = registers.matrixOf(op.getSource());
  auto [row, col] = positions.ofBlock(geometry, slot);
  row = withinBlocks(positions, row, geometry.extent.rows, geometry.block.rows);
  col = withinBlocks(positions, col, geometry.extent.cols, geometry.block.cols);
  if (!registers.device.hasCooperativeMatrices()) {
    for (const Pair &pair : loadFragments(registers, matrix, {row, col})) {
      registers.setPair(op, slot, pair.front());
      slot.element += 2;
    }
    return;
  }

  ImplicitLocOpBuilder &b = registers.builder();
  auto [index, offset] = pointerInto(registers, matrix, {row, col}, nullptr).address;
  bool inPairs = geometry.kind == LayoutKind::Fragments;
  auto use = inPairs ? thread::MatrixUse::A : thread::MatrixUse::Accumulator;
  Value block =
      thread::LoadMatrixOp::create(b, registers.blockType(matrix.type.getElement(), use),
                                   matrix.memory, index, offset, matrix.type.getRowStride(), false);
  if (inPairs) {
    for (Value pair : thread::ToFragmentsOp::create(b, block).getFragments()) {
      registers.setPair(op, slot, pair);
      slot.element += 2;
    }
    return;
  }
  auto wide = registers.blockType(b.getF32Type(), thread::MatrixUse::Accumulator);
  registers.setBlock(
      op, slot, block.getType() == wide ? block : thread::ConvertMatrixOp::create(b, wide, block));
}

Pointer updatedColumn(Registers &registers, auto op, Slot slot) {
  Positions &positions = registers.positions;
  Matrix row = registers.matrixOf(op.getRow());
  Geometry geometry = registers.geometryOf(op.getValue());
  Value mask = op.getMask() ? registers.get(op.getMask(), slot) : nullptr;
  auto address = registers.addressIn(row, {}, registers.get(op.getColumns(), slot));
  if (Value inside = positions.isWithin(positions.of(geometry, slot), geometry.extent.join({1, 1})))
    mask = mask ? arith::AndIOp::create(registers.builder(), mask, inside) : inside;
  return {row.memory, address, mask};
}

} // namespace

void lowerToShared(Registers &registers, tile::ToSharedOp op) {
  Value source = op.getSource();
  if (op.getDirect() || isa<tile::MatrixType>(source.getType()))
    return lowerCopy(registers, op);

  Matrix matrix = registers.matrixOf(op);
  Geometry geometry = registers.geometryOf(source);
  if (movesBlocks(geometry, matrix)) {
    for (Slot slot : runsOf(geometry, geometry.elements))
      storeBlock(registers, op, geometry, slot);
    return;
  }

  tile::Extent extent = storedExtent(registers.device, op);
  if (op.getLate() || isOnlyRowsOfSteps(op))
    extent.rows = geometry.extent.rows;
  Geometry stored(tile::layoutOf(source.getType()), extent, registers.device);
  int64_t length = std::gcd(geometry.run(), matrix.type.getRowStride());
  for (Slot slot : runsOf(stored, length)) {
    SmallVector<Value> values;
    for (int64_t next : llvm::seq(length)) {
      Slot part{slot.down, slot.across, slot.element + next};
      Value value = matrix.padded ? registers.getPadded(source, part) : registers.get(source, part);
      if (value.getType().isInteger(1))
        value = arith::ExtUIOp::create(registers.builder(), matrix.type.getElement(), value);
      values.push_back(value);
    }
    if (std::optional<Place> place = placeIn(registers, op, registers.positions.of(stored, slot)))
      storeRun(registers, pointerInto(registers, matrix, place->position, place->inside),
               matrix.type.getElement(), values);
  }
}

void lowerFromShared(Registers &registers, tile::FromSharedOp op) {
  Matrix matrix = registers.matrixOf(op.getSource());
  Geometry geometry = registers.geometryOf(op);
  if (movesBlocks(geometry, matrix)) {
    for (Slot slot : runsOf(geometry, geometry.elements))
      loadBlock(registers, op, geometry, slot);
    return;
  }

  auto [rows, cols] = geometry.extent;
  int64_t length =
      cols == tile::kUniform ? 1 : std::gcd(geometry.run(), matrix.type.getRowStride());
  auto fixed = [&](int64_t size) { return Offset{nullptr, size > 1 ? int64_t(op.getAt()) : 0}; };
  for (Slot slot : runsOf(geometry, length)) {
    Position position = registers.positions.of(geometry, slot);
    Value inside = registers.positions.isWithin(position, geometry.extent);
    if (rows == tile::kUniform)
      position.row = fixed(matrix.type.getRows());
    if (cols == tile::kUniform)
      position.col = fixed(matrix.type.getCols());
    for (Value value : loadRun(registers, pointerInto(registers, matrix, position, inside),
                               matrix.type.getElement(), length)) {
      registers.set(op, slot, fromStored(registers, value, op));
      ++slot.element;
    }
  }
}

void lowerGather(Registers &registers, tile::GatherOp op) {
  Positions &positions = registers.positions;
  Matrix matrix = registers.matrixOf(op.getSource());
  Geometry geometry = registers.geometryOf(op);
  for (Slot slot : geometry.slots()) {
    Value across = registers.get(op.getColumns(), slot);
    ImplicitLocOpBuilder &b = registers.builder();
    if (int64_t stride = matrix.type.getPanelStride(), panel = matrix.type.getPanel();
        stride != 0) {
      Value panels = arith::DivUIOp::create(b, across, positions.integer(panel));
      across = registers.add(across,
                             arith::MulIOp::create(b, panels, positions.integer(stride - panel)));
    }
    Position position = positions.of(geometry, slot);
    Offset down =
        positions.times(position.row, matrix.type.getRows() > 1 ? matrix.type.getRowStride() : 0);
    Value inside = positions.isWithin(position, geometry.extent);
    // Padding reads an element of a list too, since that may be a divisor.
    if (inside && matrix.type.getRows() == 1)
      across = arith::SelectOp::create(b, std::exchange(inside, {}), across, positions.integer(0));
    Pointer pointer{matrix.memory, registers.addressIn(matrix, down, across), inside};
    Value value = loadRun(registers, pointer, matrix.type.getElement(), 1).front();
    registers.set(op, slot, fromStored(registers, value, op));
  }
}

void lowerSharedAtomicAdd(Registers &registers, tile::SharedAtomicAddOp op) {
  for (Slot slot : registers.geometryOf(op.getValue()).slots()) {
    Value value = registers.get(op.getValue(), slot);
    combineAtomically(registers, thread::AtomicKind::Add, updatedColumn(registers, op, slot), value,
                      op.getOld(), slot);
  }
}

void lowerSharedStore(Registers &registers, tile::SharedStoreOp op) {
  for (Slot slot : registers.geometryOf(op.getValue()).slots()) {
    Value value = registers.get(op.getValue(), slot);
    storeRun(registers, updatedColumn(registers, op, slot), value.getType(), value);
  }
}

} // namespace nnc::distribution
