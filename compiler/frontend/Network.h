// The sections that say what a model computes: constants, inputs, params, blocks, model, outputs.
#pragma once

#include "compiler/frontend/Scope.h"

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

class Network {
public:
  struct Tensor {
    Name name;
    nn::GlobalOp global;
  };

  /// `defines` override constants; each is NAME=VALUE, in a buffer of the source manager.
  Network(Program &program, const Node &root, ArrayRef<StringRef> defines);

  /// Defines the inputs, the free parameters and every named step in `scope`.
  void run(Scope &scope) const;
  /// The manifest's `network`.
  std::string hash() const;

  Program &program;
  std::vector<Tensor> inputs;
  std::vector<Name> outputs;
  /// What `-D steps=N` puts in the place of `train.steps`, where that names no constant.
  std::optional<int64_t> definedSteps;

private:
  std::vector<Tensor> freeParameters;
  std::vector<Step> steps;
  bool returnsLastStep = false;
};

/// A list of one or more names of values, none of them repeated.
std::vector<Name> readValueNames(const Node &list, StringRef what);

} // namespace nnc::frontend
