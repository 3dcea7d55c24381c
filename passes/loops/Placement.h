// Decides which tiles of a kernel are stored, and where in its shared array.
#pragma once

#include "dialects/tile/Ops.h"

namespace nnc::loops {

/// Element (r, c) of a stored tile is word `offset + r * rowStride + c`. A row, or the one column
/// of a tile that varies only from row to row, is padded to whole vectors.
struct TileStorage {
  int64_t offset = 0;
  int64_t rowStride = 0;
};

struct Placement {
  /// A tile that is absent is computed wherever it is read. A loop's argument shares the storage of
  /// its result, and two tiles of one type share storage where one can overwrite the other.
  DenseMap<Value, TileStorage> storage;
  int64_t words = 0;
  /// Stored tiles of one extent that one loop nest computes, by the op of the last of them. Each
  /// stored result of an elementwise op is in one. All are computed before any is written.
  DenseMap<Operation *, SmallVector<Value>> groups;
};

/// Also adds copies to `kernel`, so that each tile that a loop yields is made for that purpose.
Placement placeTiles(thread::KernelOp kernel, int64_t lanes);

} // namespace nnc::loops
