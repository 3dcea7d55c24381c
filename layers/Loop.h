// A recurrence along axis 1 of tensors of [rows, length, ...].
#pragma once

#include "layers/Shapes.h"

namespace nnc::layers {

/// Its body is built once, on tensors of [rows * length, ...] that hold all steps, so the body must
/// keep rows apart. `rows` is a batch axis.
class Loop {
public:
  Loop(ImplicitLocOpBuilder &builder, int64_t rows, int64_t length, bool reverse);

  /// The size of the first axis of the body's tensors.
  int64_t bodyRows() const { return position.shape().front(); }
  /// These bring [rows, length, ...], and [rows, ...] that is the same in each step, into the body.
  Expr enter(Expr sequence) const;
  Expr repeat(Expr x) const;
  /// These take all steps of a tensor of the body, and the step that runs last.
  Expr sequenceOf(Expr x) const;
  Expr finalOf(Expr x) const;

  /// A value that is `start`, of [rows, ...], in the first step, and then what `pass` was given.
  Expr receive(Expr start);
  /// In the order of `receive`, in the same shapes and types.
  void pass(ArrayRef<Expr> next);

private:
  int64_t rows, length;
  bool reverse;
  Expr position;
  SmallVector<Expr> received;
};

struct Recurrence {
  /// [rows, length, ...].
  Expr outputs;
  SmallVector<Expr> finalStates;
};

/// Gives a step's output, and then the next states. `enter` gives the step's part of a sequence.
using Step = function_ref<SmallVector<Expr>(function_ref<Expr(Expr)> enter, ArrayRef<Expr> states)>;

/// As a `Loop`, or unrolled if both sizes are fixed, since a loop needs dynamic rows.
Recurrence runSteps(int64_t length, ArrayRef<Expr> starts, bool reverse, Step step);

/// `chosen` in the rows where `condition`, which has one axis, holds.
Expr selectRows(Expr condition, Expr chosen, Expr otherwise);

} // namespace nnc::layers
