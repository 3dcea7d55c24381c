#include "passes/fusion/Constants.h"

#include "llvm/Support/SaveAndRestore.h"

namespace nnc::fusion {
using nn::MapKind;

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
// kernel starts by writing a long list to shared memory.
Value constantAt(KernelContext &kernel, nn::ConstantOp op, const Index &position) {
  constexpr int64_t kShortList = 8, kLongestList = 128;
  TileBuilder &b = kernel.b;
  auto values = cast<DenseElementsAttr>(op.getValue());
  auto element = [&](int64_t number) {
    Attribute value = values.getValues<Attribute>()[number];
    if (auto integer = dyn_cast<IntegerAttr>(value))
      return b.constant(IntegerAttr::get(tileElementOf(op), integer.getValue()));
    return b.constant(cast<TypedAttr>(value));
  };
  if (values.isSplat())
    return element(0);

  Value wanted = kernel.accesses.emit(position);
  int64_t size = values.getNumElements(), begin = std::max<int64_t>(position.min(), 0),
          end = std::min(position.max() + 1, size);
  tile::Extent extent = tile::extentOf(wanted.getType());
  if (kernel.device.isCpu() || extent == tile::Extent{} || end - begin <= kShortList ||
      size > kLongestList)
    return choose(b, wanted, begin, end, element);

  Value &list = kernel.lists[values];
  if (!list) {
    llvm::SaveAndRestore floor(b.floor, size_t{0}), home(b.iotaDepth, size_t{0});
    list = b.spread(choose(b, b.iota({tile::kUniform, size}), 0, size, element), {1, size});
  }
  // Columns past the end of a row have positions too.
  if (kernel.accesses.columns.limit)
    wanted = b.map(MapKind::Min, b.map(MapKind::Max, wanted, 0), size - 1);
  return tile::GatherOp::create(b.at(wanted), b.loc, tile::typeFor(extent, tileElementOf(op)), list,
                                wanted);
}

} // namespace nnc::fusion
