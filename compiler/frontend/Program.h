// What all entries of a model share while they are built.
#pragma once

#include "compiler/frontend/RunTimeSizes.h"
#include "compiler/frontend/Sources.h"
#include "compiler/frontend/Steps.h"
#include "compiler/frontend/Term.h"
#include "dialects/nn/Globals.h"
#include "layers/Initializer.h"

#include "llvm/ADT/MapVector.h"

namespace nnc::frontend {

using layers::Initializer;

/// A term that has a name.
struct Binding {
  Term term;
  Place definition;
};
using Bindings = std::map<std::string, Binding, std::less<>>;

class Program {
public:
  Program(ModuleOp module, Sources &sources, RunTimeSizes &sizes)
      : module(module), globals(module), sources(sources), sizes(sizes) {}

  Location locate(Place place) { return sources.locate(*module.getContext(), place); }

  /// The input or output of this name, which hosts see as one tensor in all entries.
  nn::GlobalOp hostTensor(nn::Role role, const Name &name, RankedTensorType type);
  nn::GlobalOp parameter(const Name &name, ArrayRef<int64_t> shape, const Initializer &initializer);
  /// A constant that is too long to be code. All calls with the same `values` give one global.
  nn::GlobalOp storedConstant(Place place, RankedTensorType type, std::string values);

  /// Counts work, and refuses a model whose repeats and blocks multiply beyond reason.
  void spend(Place place, size_t work);

  ModuleOp module;
  nn::Globals globals;
  Sources &sources;
  RunTimeSizes &sizes;
  Bindings constants, namedSizes;
  std::map<std::string, UserBlock, std::less<>> blocks;
  llvm::MapVector<nn::GlobalOp, Initializer> parameters, states;
  /// The elements of those globals that start as an imported file has them.
  llvm::MapVector<nn::GlobalOp, std::string> initialValues;
  /// The parameters and running statistics that `freeze` matches.
  DenseSet<nn::GlobalOp> frozen;
  /// How many expressions have been evaluated.
  size_t progress = 0;
  size_t workDone = 0;

private:
  std::map<std::pair<nn::Role, std::string>, std::pair<RankedTensorType, Place>> hostTensors;
};

} // namespace nnc::frontend
