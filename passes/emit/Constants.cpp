#include "passes/emit/Constants.h"

#include "passes/prepare/LongLists.h"

#include "llvm/Support/SaveAndRestore.h"

namespace nnc::fusion {
using nn::MapKind;

namespace {

Value numberIn(TileBuilder &b, nn::ConstantOp list, int64_t position, Type type) {
  Attribute value = cast<DenseElementsAttr>(list.getValue()).getValues<Attribute>()[position];
  if (auto integer = dyn_cast<IntegerAttr>(value))
    return b.constant(
        IntegerAttr::get(type, integer.getValue().zext(type.getIntOrFloatBitWidth())));
  return b.constant(cast<TypedAttr>(value));
}

} // namespace

Value choose(TileBuilder &b, Value wanted, int64_t begin, int64_t end,
             function_ref<Value(int64_t)> element) {
  if (end - begin == 1)
    return element(begin);
  int64_t middle = (begin + end) / 2;
  Value low = choose(b, wanted, begin, middle, element);
  Value high = choose(b, wanted, middle, end, element);
  return low == high ? low
                     : b.map(MapKind::Select, {b.map(MapKind::Lt, wanted, middle), low, high});
}

// A search for each element of each tile costs more than the work that it serves. So on a GPU, the
// kernel starts by writing all but the shortest lists to shared memory.
Value constantAt(KernelContext &kernel, nn::ConstantOp op, const Index &position) {
  constexpr int64_t kShortList = 8;
  TileBuilder &b = kernel.b;
  auto values = cast<DenseElementsAttr>(op.getValue());
  auto element = [&](int64_t number) { return numberIn(b, op, number, tileElementOf(op)); };
  if (values.isSplat())
    return element(0);

  Value wanted = kernel.accesses.emit(position);
  int64_t size = values.getNumElements(), begin = std::max<int64_t>(position.min(), 0),
          end = std::min(position.max() + 1, size);
  tile::Extent extent = tile::extentOf(wanted.getType());
  if (!kernel.device.scratchpad || extent == tile::Extent{} || end - begin <= kShortList)
    return choose(b, wanted, begin, end, element);

  Value &list = kernel.lists[values];
  if (!list) {
    llvm::SaveAndRestore floor(b.floor, size_t{0}), home(b.iotaDepth, size_t{0});
    list = b.broadcast(choose(b, b.iota({tile::kUniform, size}), 0, size, element), {1, size});
  }
  // Columns past the end of a row have positions too.
  if (kernel.accesses.columns.limit)
    wanted = b.map(MapKind::Min, b.map(MapKind::Max, wanted, 0), size - 1);
  return tile::GatherOp::create(b.at(wanted), b.loc, tile::typeFor(extent, tileElementOf(op)), list,
                                wanted);
}

// Each piece has a loop of its own, since compilers take more than linear time for a long block.
void storeList(KernelContext &kernel, nn::ConstantOp op, Value first, int64_t count) {
  TileBuilder &b = kernel.b;
  Type type = scratchType(tileElementOf(op));
  Value last = b.add(first, b.integer(count));
  int64_t size = op.getValue().getNumElements();
  for (int64_t begin = 0; begin < size; begin += kLongestSearchedList) {
    int64_t end = std::min(begin + kLongestSearchedList, size);
    auto storeOne = [&](Value position, ValueRange) {
      Value element =
          choose(b, position, begin, end, [&](int64_t at) { return numberIn(b, op, at, type); });
      kernel.accesses.store(element, kernel.scratch.of(op), kernel.accesses.variable(position));
      return SmallVector<Value>();
    };
    b.loop(b.map(MapKind::Max, first, begin), b.map(MapKind::Min, last, end), b.integer(1), {},
           storeOne);
  }
}

} // namespace nnc::fusion
