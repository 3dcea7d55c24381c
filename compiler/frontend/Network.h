// The sections that say what a model computes: all but entries, train and data.
#pragma once

#include "compiler/frontend/Scope.h"

#include "llvm/ADT/StringSet.h"

namespace nnc::frontend {

/// Evaluates settings, which see the constants and no tensor of the model.
class Settings {
public:
  explicit Settings(Program &program) : trace(program, scratch, Mode::Inference), scope(trace) {}
  Term evaluate(const Node &node) { return scope.evaluate(node); }

  Block scratch;
  Trace trace;
  Scope scope;
};

/// The values of the `-D` options, by their names, which must be among `known`.
llvm::StringMap<Syntax> readDefines(const Sources &sources, ArrayRef<StringRef> known);

class Network {
public:
  struct Tensor {
    Name name;
    nn::GlobalOp global;
    /// As it is written, if it has run-time sizes.
    std::optional<Syntax> shape;
  };

  Network(Program &program, const Node &root);

  /// Defines the inputs, the free parameters and the state in `scope`.
  void defineTensors(Scope &scope) const;
  /// Defines those, and every named step.
  void run(Scope &scope) const;
  /// The manifest's `network`.
  std::string hash() const;

  Program &program;
  std::vector<Tensor> inputs, freeParameters, states;
  std::vector<Name> outputs;
  llvm::StringSet<> halfOutputs;
  /// `sizes.batch`.
  std::optional<int64_t> tunedBatch;
  /// What `-D steps=N` puts in the place of `train.steps`, where that names no constant.
  std::optional<int64_t> definedSteps;

private:
  void readTypedOutputs(const Node &mapping);

  std::vector<Step> steps;
  bool returnsLastStep = false;
};

} // namespace nnc::frontend
