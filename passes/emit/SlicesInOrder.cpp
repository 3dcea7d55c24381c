// On a CPU, a slice has all columns of its rows, and the item's partial itself holds the sums:
//
//     partial = 0; partial[index] += update, one after the other

#include "passes/emit/FixedPoint.h"
#include "passes/emit/Partials.h"
#include "passes/emit/Slices.h"

#include "llvm/Support/SaveAndRestore.h"

namespace nnc::fusion {
namespace {
using nn::MapKind;

class OrderedSlice : Slice {
public:
  explicit OrderedSlice(const Slice &slice)
      : Slice(slice), partials(kernel.scratch.of(op)),
        start(accesses.variable(part) * Scratch::partStride(op) +
              accesses.variable(firstRow) * slicing.width) {}

  void emit() {
    overPartial({}, [&](const Index &position, ValueRange) {
      accesses.store(real(b, 0), partials, position);
      return SmallVector<Value>();
    });
    overTiles(part, item.rowTiles, {}, [&](Value valid, ValueRange) {
      for (auto [updates, indices] : llvm::zip(op.getUpdates(), op.getIndices()))
        add(updates, indices, valid);
      return SmallVector<Value>();
    });
    if (group.checked.contains(op))
      storeMagnitude(kernel, group, largestBits(), item.number, item.parts);
  }

private:
  static constexpr int64_t kPiece = 256;

  ValueRange overPartial(ValueRange initial,
                         function_ref<SmallVector<Value>(const Index &, ValueRange)> body) {
    Value count = b.times(rowCount, slicing.width);
    return b.loop(b.integer(0), count, b.integer(kPiece), initial,
                  [&](Value first, ValueRange carried) {
                    Index piece = accesses.columnsOf(kPiece, kPiece).index;
                    Value left = b.map(MapKind::Sub, {count, first});
                    llvm::SaveAndRestore limited(accesses.columns, Columns{piece, kPiece, left});
                    return body(start + accesses.variable(first) + piece, carried);
                  });
  }

  // An update that is left out adds zero to the first row, which needs no branch.
  void add(Value updates, Value indices, Value valid) {
    auto [row, wanted] = rowsNamedBy(indices, valid);
    Value safeRow = b.masked(wanted, row, b.innermost().getI32IntegerAttr(0));
    Index rowStart = start + accesses.variable(safeRow) * slicing.width;
    auto addColumns = [&, wanted](const Columns &some) {
      Value terms = evaluator.columnsOf(updates, some);
      accesses.accumulate(b.masked(wanted, terms, b.innermost().getF32FloatAttr(0)), partials,
                          rowStart + some.index - band * slicing.width);
    };
    if (2 * slicing.width >= kernel.device.vectorLanes)
      return addColumns(columns);
    // A short row would leave most lanes idle, so they take a row each.
    for (int64_t column : llvm::seq(slicing.width))
      addColumns({band * slicing.width + column});
  }

  /// Bits are ordered like integers, with infinity and NaN above the rest.
  Value largestBits() {
    Value zeros = b.broadcast(b.integer(0), {tile::kUniform, kPiece});
    ValueRange largest = overPartial(zeros, [&](const Index &position, ValueRange carried) {
      Value bits = b.map(MapKind::And, accesses.load(partials, position, i32), INT32_MAX);
      return SmallVector<Value>{b.map(MapKind::Max, {carried.front(), bits})};
    });
    return tile::ReduceOp::create(b.innermost(), b.loc, i32, nn::ReduceKind::Max, largest.front());
  }

  Address partials;
  /// Of the slice, in the item's partial.
  Index start;
};

} // namespace

void addInOrder(const Slice &slice) { OrderedSlice(slice).emit(); }

} // namespace nnc::fusion
