// The body of one entry, which is built by running the model's steps on symbolic tensors.
#pragma once

#include "compiler/frontend/Program.h"
#include "layers/BatchNorm.h"
#include "layers/Graph.h"
#include "layers/Ragged.h"
#include "layers/Standardization.h"

namespace nnc::frontend {

enum class Mode { Inference, Training };

class Trace : public layers::Graph {
public:
  Trace(Program &program, Block &body, Mode mode)
      : Graph(program.globals, body, program.module.getLoc()), program(program), mode(mode) {}

  Expr tensor(const Term &term);
  /// Like `tensor`, but f32. A constant is converted directly, so it may be beyond i32.
  Expr floats(const Term &term);

  /// By the batch's statistics or by the running ones, as the mode and `freeze` ask.
  Expr batchNorm(Expr x, const layers::BatchNormParameters &parameters,
                 layers::BatchNormOptions options);

  /// Blames `place` for any tensor beyond the limits that was made since the last call.
  void checkNewOps(Place place);
  /// An error now if both are constants, and otherwise one when a host sets the sizes.
  void needAtMost(Place place, StringRef what, const Size &size, const Size &most);
  void removeDeadOps();

  Program &program;
  const Mode mode;
  /// The parameters that the steps so far have made, by their full names.
  std::map<std::string, nn::GlobalOp, std::less<>> parameters;
  /// How many expressions are being evaluated, one inside the other, in all blocks.
  int nesting = 0;
  layers::RunningStatistics statistics;
  /// For each result of `grad`, how many times it differentiates.
  DenseMap<Value, int> gradientOrders;
  /// The named steps of the blocks so far, by their full names; empty where two have one name.
  llvm::StringMap<std::optional<Term>> innerValues;
  /// For each mask that `compact` was given, the rows that it keeps.
  llvm::MapVector<Value, layers::Compaction> compactions;
  std::vector<layers::Standardization> standardizations;
  /// Each call of a built-in function that has returned, with its first two arguments if they are
  /// tensors.
  struct Application {
    StringRef function;
    Value first, second, result;
  };
  std::vector<Application> applications;
  /// In the block of a loop, its steps. Its tensors then have that many rows for each of the batch.
  std::optional<Size> loopSteps;

private:
  Expr constant(const Term &term, bool asFloats);

  Operation *lastChecked = nullptr;
};

} // namespace nnc::frontend
