// A table may have so many slices that each cannot look through all updates for its own. Then the
// updates are counted and sorted by slice first, and a workgroup reads only one *bin* of them.
#pragma once

#include "dialects/Device.h"
#include "dialects/nn/Expr.h"

namespace nnc {

struct Binning {
  /// The first row of each band, and then the number of rows.
  SmallVector<int64_t> firstRows;
  /// In each band; a power of two.
  int64_t bins = 1;
  int64_t width = 1;
  /// Whether the updates have so few good bits that their low ones can hold something else.
  bool isNarrow = false;

  int64_t bandCount() const { return std::ssize(firstRows) - 1; }
  /// A band's rows are dealt to its bins in blocks of so many, which evens out their updates.
  /// Device memory wants a block to span a few cache lines.
  int64_t blockRows() const {
    return std::max<int64_t>(128 / int64_t(llvm::PowerOf2Ceil(width)), 16);
  }
  bool isPacked() const { return isNarrow && width > 1; }
  int64_t recordWords() const { return width + !isPacked(); }
  /// The rows of the largest bin.
  int64_t mostRows() const;

  /// None unless that takes a multiprocessor fewer than `cyclesToBeat`.
  static std::optional<Binning> choose(ArrayRef<int64_t> table, ValueRange indices, bool isNarrow,
                                       const Device &device, int64_t batch, double cyclesToBeat);
  /// The sum in a `table` of that shape, and a value that is finite if the sum is.
  std::pair<nn::Expr, nn::Expr> sum(ArrayRef<int64_t> table, ArrayRef<nn::Expr> updates,
                                    ArrayRef<nn::Expr> indices) const;
};

/// The words of shared memory that sorting takes for each row of a tile, and for each bin.
inline int64_t stagedWordsPerRow(int64_t terms, int64_t recordWords) {
  return terms * (recordWords + 1);
}
constexpr int64_t kWordsPerBin = 3;

} // namespace nnc
