// The meaning of each map and reduction, as `arith` and `math` on scalars or vectors.
#pragma once

#include "dialects/nn/Ops.h"

namespace nnc {

/// The type in which thread code holds an element: f32 for any float, i32 for u8.
Type registerType(Type element);

/// Applies `kind` to operands of register types: all scalars, or all vectors of one length.
/// `element` is the map's result type in tile code, which decides how a cast rounds or saturates.
Value buildMap(ImplicitLocOpBuilder &builder, nn::MapKind kind, ValueRange operands, Type element);

/// Converts a scalar or vector that was loaded from memory to its register type.
Value widenLoaded(ImplicitLocOpBuilder &builder, Value loaded);
/// Converts a scalar or vector of registers to `element`, to be stored.
Value narrowForStore(ImplicitLocOpBuilder &builder, Value value, Type element);

/// Whether `op` is a `math.fma` on pairs of f16, the only arithmetic that is not done in f32.
bool isPackedMultiplyAdd(Operation *op);

/// The map that combines two elements of a reduction.
nn::MapKind combinerOf(nn::ReduceKind kind);
/// The f32 or i32 that a reduction ignores.
TypedAttr identityOf(nn::ReduceKind kind, Type element);

} // namespace nnc
