// One layer and direction of a recurrent network.
#pragma once

#include "layers/Loop.h"
#include "layers/Types.h"

namespace nnc::layers {

/// As in PyTorch, but for `ResetFirstGru`, which resets the state before its matmul.
enum class Cell : uint8_t { Lstm, Gru, ResetFirstGru, Tanh, Relu };

constexpr int64_t gatesOf(Cell cell) { return cell == Cell::Lstm ? 4 : cell < Cell::Tanh ? 3 : 1; }
/// The hidden state, and an LSTM's cell state.
constexpr size_t statesOf(Cell cell) { return cell == Cell::Lstm ? 2 : 1; }

/// Each has the rows of one gate after those of another.
struct CellParameters {
  Expr inputWeight, hiddenWeight, inputBias, hiddenBias;
  /// Where each gate lies; empty for PyTorch's order.
  Shape gateOrder;
  /// Null, or how an LSTM's input, output and forget gates weigh its cell state.
  Expr peepholes;
};

/// `x` is [rows, length, features], and each of `starts` is [rows, units]. Past its row's
/// one of `lengths`, which may be null, a step gives zeros and changes no state.
Recurrence recur(Cell cell, Expr x, const CellParameters &parameters, ArrayRef<Expr> starts,
                 bool reverse, Expr lengths = {});

} // namespace nnc::layers
