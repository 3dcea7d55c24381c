// Sums in shared memory of integers that count a *unit*, which is a power of two.
#pragma once

#include "passes/emit/Evaluator.h"

namespace nnc::fusion {

constexpr int kFractionBits = 23, kExponentBias = 127, kInfinityBits = 0x7f800000;
/// No bound on magnitudes is taken to be smaller, so that a unit stays a normal number.
constexpr float kLeastMagnitude = 0x1p-90F;

Value real(TileBuilder &b, double value);
Value powerOfTwo(TileBuilder &b, Value exponent);
/// What rounding to a whole number leaves of `units`, exactly.
Value roundingError(TileBuilder &b, Value units);
Value toShared(KernelContext &kernel, Value row);
/// A row of so many zeros in shared memory.
Value sharedZeros(KernelContext &kernel, int64_t words);
/// The elements of such a row at `columns`.
Value wordsAt(TileBuilder &b, Value row, Value columns);
/// Combines the elements of `tile` into one for each thread.
Value overThreads(TileBuilder &b, nn::ReduceKind kind, Value tile, int64_t threads);
Value overAll(TileBuilder &b, nn::ReduceKind kind, Value tile, int64_t threads);

} // namespace nnc::fusion
