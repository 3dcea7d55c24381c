// From a model to the function of docs/shaders.md, which evaluates one sample.
#pragma once

#include "compiler/frontend/Frontend.h"
#include "targets/Target.h"
#include "targets/function/Function.h"

namespace nnc {

using Weights = DenseMap<nn::GlobalOp, DenseElementsAttr>;
/// Gives a value for each of a model's parameters.
using WeightSource = std::function<llvm::Expected<Weights>(ArrayRef<nn::GlobalOp> parameters)>;

struct FunctionRequest {
  std::string entry;
  /// An empty name becomes one made of the model's and the entry's.
  function::Style style;
  /// If set, its weights become constants.
  WeightSource weights;
  /// Whether the other parameters become the constants that an imported file has for them.
  bool takesImportedWeights = false;
  /// Whether the weights are in a compact buffer. They are anyway where no bundle's would do.
  bool isCompact = false;
  /// Whether layers compute in f16, if the model and the language allow that.
  bool prefersHalves = false;
  std::vector<std::string> textures;
  /// The variants of the bundles whose buffers the function must be able to read.
  SmallVector<const Variant *> variants;
};

/// Takes a model at Phase::Nn, and uses it up. `source` is the text of its file.
FailureOr<std::string> compileFunction(Model &model, StringRef source, FunctionRequest request);

/// As `lowerToGraph`, where `entries` may also have ENTRY.pack, which fills a compact buffer.
LogicalResult lowerWithPacks(Model &model, ArrayRef<std::string> entries,
                             ArrayRef<std::string> textures);

} // namespace nnc
