#include "passes/sample/Compact.h"

#include "dialects/nn/Globals.h"
#include "dialects/sample/Ops.h"
#include "passes/graph/StoredFormat.h"

namespace nnc::sample {

using namespace nn;
namespace {

/// Cooperative vectors want a matrix aligned to 64 bytes, and its rows to 16.
constexpr int64_t kPartWords = 16, kRowHalves = 8;

int64_t wordsOf(int64_t bytes) { return roundUp(bytes, 4 * kPartWords) / 4; }

/// The axis that all uses of `matrix` sum over, if they are all products with a sample's values.
std::optional<int64_t> summedAxisOf(Value matrix) {
  SmallVector<std::optional<int64_t>> axes;
  for (OpOperand &use : matrix.getUses()) {
    auto product = dyn_cast<ContractOp>(use.getOwner());
    if (isMap(use.getOwner(), MapKind::Cast))
      axes.push_back(summedAxisOf(use.getOwner()->getResult(0)));
    else if (product && use.getOperandNumber() == 1 && product.getRhsAxes().size() == 1)
      axes.push_back(product.getRhsAxes().front());
    else
      return std::nullopt;
  }
  return !axes.empty() && llvm::all_equal(axes) ? axes.front() : std::nullopt;
}

/// By way of f32's bits, since a bitcast has 32.
Expr bitsOfHalves(Expr halves) {
  ImplicitLocOpBuilder &builder = halves.builder();
  Expr x = convert(halves, builder.getF32Type()), size = map(MapKind::Abs, x);
  Expr bits = convert(x, builder.getI32Type(), MapKind::Bitcast);
  if (halves.element().isBF16())
    return (bits >> 16) & 0xffff;
  Expr normal = map(MapKind::Min, {((bits & 0x7fffffff) >> 13) - (112 << 10), bits.scalar(0x7c00)});
  Expr subnormal = convert(size * 0x1p24, builder.getI32Type());
  return select(size < 0x1p-14, subnormal, select(size == size, normal, bits.scalar(0x7e00))) |
         ((bits >> 16) & 0x8000);
}

/// Its bytes as i32, padded to a whole part.
Expr asWords(Expr x) {
  ImplicitLocOpBuilder &builder = x.builder();
  Type word = builder.getI32Type();
  int64_t bytes = bytesOf(x.element()), count = x.type().getNumElements(), perWord = 4 / bytes;
  x = reshape(x, count);
  Expr bits = x.element().isF32() ? convert(x, word, MapKind::Bitcast)
              : bytes == 2        ? bitsOfHalves(x)
                                  : convert(x, word);
  int64_t words = wordsOf(count * bytes);
  bits = pad(bits, 0, 0, words * perWord - count);
  Expr packed = slice(bits, 0, 0, words, perWord);
  for (int64_t part : llvm::seq<int64_t>(1, perWord))
    packed = packed | (slice(bits, 0, part, words, perWord) << double(8 * bytes * part));
  return packed;
}

} // namespace

RankedTensorType CompactLayout::Part::storedType() const {
  if (!summedAxis)
    return type;
  return RankedTensorType::get({type.getDimSize(*summedAxis), roundUp(columns(), kRowHalves)},
                               Float16Type::get(type.getContext()));
}

// A driver pads a matrix to whole tiles of its own. Offsets that the host chose would cost the
// function more than half of its speed, so each gets ample room.
int64_t CompactLayout::Part::slotBytes() const {
  constexpr int64_t kTile = 64;
  return 2 * roundUp(type.getDimSize(0), kTile) * roundUp(type.getDimSize(1), kTile);
}

CompactLayout::CompactLayout(EntryOp entry, bool narrowsMatrices) {
  llvm::StringMap<SmallVector<std::optional<int64_t>>> uses;
  for (ReadOp read : entry.getOps<ReadOp>())
    uses[read.getGlobal()].push_back(summedAxisOf(read));
  for (GlobalOp global : entry->getBlock()->getOps<GlobalOp>()) {
    auto axes = uses.find(global.getSymName());
    if (axes == uses.end() || global->hasAttr(kTexture) ||
        !llvm::is_contained({Role::Parameter, Role::State}, global.getRole()))
      continue;
    RankedTensorType type = global.getTensorType();
    Type element = type.getElementType();
    bool isMatrix = type.getRank() == 2 && llvm::all_equal(axes->second) &&
                    (element.isF16() || (element.isF32() && narrowsMatrices));
    parts.push_back({global.getRole(), global.getLabel().str(), type,
                     isMatrix ? axes->second.front() : std::nullopt});
    if (global.getStorage())
      storage[global.getLabel()] = *global.getStorage();
  }
  words = wordsOf(4 * std::ssize(directory()));
  int64_t slots = 0;
  for (Part &part : parts) {
    if (part.summedAxis)
      part.slot = std::exchange(slots, slots + part.slotBytes());
    RankedTensorType type = part.storedType();
    part.offset = std::exchange(
        words, words + wordsOf(type.getNumElements() * bytesOf(type.getElementType())));
  }
}

std::vector<int32_t> CompactLayout::directory() const {
  std::vector<int32_t> list{0};
  for (const Part &part : parts)
    if (part.summedAxis) {
      ArrayRef<int64_t> shape = part.storedType().getShape();
      for (int64_t number :
           {4 * part.offset, shape[0], part.columns(), 2 * shape[1], part.slot, part.slotBytes()})
        list.push_back(int32_t(number));
      ++list.front();
    }
  return list;
}

void CompactLayout::applyTo(EntryOp entry) const {
  Globals globals(entry->getParentOfType<ModuleOp>());
  std::map<std::pair<Role, StringRef>, const Part *> byLabel;
  for (const Part &part : parts)
    byLabel[{part.role, part.label}] = &part;
  for (ReadOp old : llvm::to_vector(entry.getOps<ReadOp>())) {
    GlobalOp global = globals.lookup(old.getGlobal());
    const Part *part = byLabel[{global.getRole(), global.getLabel()}];
    if (!part)
      continue;
    ImplicitLocOpBuilder builder(old.getLoc(), old);
    global->setAttr(kOffset, builder.getI64IntegerAttr(part->offset));
    if (!part->summedAxis)
      continue;
    global->setAttr(kColumns, builder.getI64IntegerAttr(part->columns()));
    global->setAttr(kSlot, builder.getI64IntegerAttr(part->slot));
    global.setType(part->storedType());
    Expr matrix = slice(read(builder, global), 1, 0, part->columns());
    matrix = permute(matrix, {*part->summedAxis, 1 - *part->summedAxis});
    old.replaceAllUsesWith(convert(matrix, part->type.getElementType()).value());
    old.erase();
  }
  // It would write the old types.
  if (EntryOp init = globals.findEntry("init"))
    init.erase();
}

void CompactLayout::addPackEntry(ModuleOp module, StringRef label) const {
  Globals globals(module);
  std::map<std::pair<Role, std::string>, GlobalOp> byLabel;
  for (GlobalOp global : module.getOps<GlobalOp>())
    byLabel[{global.getRole(), global.getLabel().str()}] = global;
  EntryOp entry = globals.addEntry(module.getLoc(), (label + ".pack").str());
  auto builder = ImplicitLocOpBuilder::atBlockEnd(entry.getLoc(), entry.getBody());

  std::vector<int32_t> list = directory();
  auto listType = RankedTensorType::get(std::ssize(list), builder.getI32Type());
  SmallVector<Expr> pieces{
      asWords({builder, ConstantOp::create(builder, listType,
                                           DenseElementsAttr::get(listType, ArrayRef(list)))})};
  // Where this module trains a parameter, it has only the master.
  llvm::StringMap<Expr> scales;
  for (const Part &part : parts) {
    Expr x = scales.lookup(part.label);
    if (!x)
      x = read(builder, byLabel.at({part.role, part.label}));
    if (x.type() != part.type) {
      auto stored = StoredFormat(storage.at(part.label), module.getContext()).encode(x);
      x = stored.elements;
      scales[part.label + ".scale"] = stored.scales;
    }
    if (part.summedAxis) {
      x = permute(x, {*part.summedAxis, 1 - *part.summedAxis});
      x = pad(x, 1, 0, part.storedType().getDimSize(1) - part.columns());
      x = convert(x, builder.getF16Type());
    }
    pieces.push_back(asWords(x));
  }
  Expr all = concat(pieces, 0);
  write(globals.get(entry.getLoc(), Role::Output, (label + ".weights").str(), all.type()), all);
}

} // namespace nnc::sample
