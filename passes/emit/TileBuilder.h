// Writes the body of a kernel. Each op goes into the outermost loop that has its operands, so
// whatever a loop does not change is computed before it.
#pragma once

#include "dialects/tile/Ops.h"
#include "passes/schedule/Work.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

#include <map>

namespace nnc::fusion {

struct LoopHints {
  /// If not 0, the operands of the body's matmuls are copied ahead; see `tile-pipeline-loops`.
  int64_t stages = 0;
  /// See `kTrips`.
  std::optional<int64_t> trips;
  bool isRecurrence = false;
};

class TileBuilder {
public:
  TileBuilder(thread::KernelOp kernel, bool isTrial);

  /// The place in the model that new ops come from.
  Location loc;
  /// No op goes outside this many of the open loops.
  size_t floor = 0;
  /// The depth at which iotas are emitted, and so all that is computed from them. Otherwise a bias
  /// would be hoisted out of the loop over tiles, and hold registers throughout.
  size_t iotaDepth = 0;

  size_t depth() const { return scopes.size() - 1; }
  /// Whether `value` is not in a loop that has ended.
  bool isVisible(Value value) const { return depthOf(value).has_value(); }
  /// The builder for an op with these operands, of which some may be null.
  OpBuilder &at(ArrayRef<Value> operands);
  OpBuilder &innermost() { return scopes.back().builder; }

  /// The kernel's argument for a buffer, added if need be.
  Value binding(StringAttr buffer, bool writable = false);
  ArrayRef<Attribute> boundBuffers() const { return buffers; }

  /// A number that each launch passes, so that kernels which differ only in it can be merged. `key`
  /// identifies the tensor that it belongs to.
  Value launchConstant(const void *key, int64_t number);
  ArrayRef<int32_t> launchConstants() const { return numbers; }

  Value constant(TypedAttr value);
  Value integer(int64_t value);
  Value iota(tile::Extent extent);
  Value broadcast(Value value, tile::Extent extent);
  Value transposed(Value tile);
  /// `element` defaults to i1 for a comparison, and to the last operand's otherwise.
  Value map(nn::MapKind kind, ArrayRef<Value> inputs, Type element = {});
  Value map(nn::MapKind kind, Value a, int64_t b) { return map(kind, {a, integer(b)}); }
  Value add(Value a, Value b);
  Value times(Value a, int64_t factor);
  Value ceilDiv(Value a, int64_t divisor);
  /// `a & b`, where null stands for true.
  Value both(Value a, Value b);
  /// `value` where `mask` holds or is null, and `other` elsewhere.
  Value masked(Value mask, Value value, TypedAttr other);

  using LoopBody = function_ref<SmallVector<Value>(Value counter, ValueRange carried)>;
  ValueRange loop(Value from, Value to, Value step, ValueRange initial, LoopBody body,
                  const LoopHints &hints = {});

private:
  struct Scope {
    Block *block;
    OpBuilder builder;
  };

  std::optional<size_t> depthOf(Value value) const;

  thread::KernelOp kernel;
  bool isTrial;
  std::vector<Scope> scopes;
  SmallVector<Attribute> buffers;
  SmallVector<int32_t> numbers;
  DenseMap<std::pair<const void *, int64_t>, Value> knownConstants;
  DenseMap<Attribute, Value> constants;
  /// Index arithmetic that has been written already.
  std::map<std::tuple<nn::MapKind, void *, void *>, Value> integers;
};

} // namespace nnc::fusion
