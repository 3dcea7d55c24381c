// The body of one entry, which is built by running the model's steps on symbolic tensors.
#pragma once

#include "compiler/frontend/Program.h"

namespace nnc::frontend {

enum class Mode { Inference, Training };

/// What one call of `batch_norm` would blend into a running statistic.
struct Observation {
  /// The call's result.
  Value result;
  nn::GlobalOp statistic;
  Expr value, momentum;
};

class Trace {
public:
  Trace(Program &program, Block &body, Mode mode);
  Trace(const Trace &) = delete;

  /// One value for all reads of a global, so that `grad` can name it.
  Expr read(nn::GlobalOp global);
  Expr controlWord(StringRef label) { return read(program.globals.control(label)); }

  Expr tensor(const Term &term);
  /// Like `tensor`, but f32. A constant is converted directly, so it may be beyond i32.
  Expr floats(const Term &term);
  /// How many elements these sizes hold, as an f32 of shape [].
  Expr count(ArrayRef<int64_t> sizes);

  /// Blames `place` for any unfit tensor that was made since the last call.
  void checkNewOps(Place place);
  /// Drops what nothing is written from, so that an entry reads only the inputs that it needs.
  void removeDeadOps();

  Program &program;
  const Mode mode;
  ImplicitLocOpBuilder builder;
  /// The parameters that the steps so far have made, by their full names.
  std::map<std::string, nn::GlobalOp, std::less<>> parameters;
  /// The expressions that are being evaluated, in all blocks.
  int nesting = 0;
  std::vector<Observation> observations;
  /// For each result of `grad`, how many times it differentiates.
  DenseMap<Value, int> gradientOrders;
  /// How many keys the random functions have taken.
  int randomKeys = 0;

private:
  Expr constant(const Term &term, bool asFloats);

  Block &body;
  DenseMap<nn::GlobalOp, Value> reads;
  Operation *lastChecked = nullptr;
};

/// `value`, and all that it is computed from.
llvm::SetVector<Value> sourcesOf(Value value);

} // namespace nnc::frontend
