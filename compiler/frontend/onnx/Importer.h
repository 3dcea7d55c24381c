// Runs an ONNX graph on symbolic tensors, as `Scope` runs a model's steps.
#pragma once

#include "compiler/frontend/onnx/Call.h"

#include "llvm/ADT/StringSet.h"

namespace nnc::frontend::onnx {

/// The values of a graph or of a function's body.
struct Frame {
  Frame(const Graph &graph, int64_t opset);

  const Declaration *declarationOf(StringRef name) const { return declarations.lookup(name); }
  /// Null for a reference to an attribute that the function's caller leaves out.
  const Attribute *resolve(const Attribute &attribute) const;

  const Graph &graph;
  int64_t opset;
  /// The graph around a subgraph, whose values that sees.
  Frame *outer = nullptr;
  llvm::StringMap<Tensor> values;
  llvm::StringMap<const Data *> initializers;
  llvm::StringMap<const Declaration *> declarations;
  llvm::StringMap<const Attribute *> arguments;
  /// For a value, another of the same shape that is computed from it.
  llvm::StringMap<StringRef> successors;
};

struct ImportOptions {
  /// Goes before the names of parameters.
  std::string prefix;
  /// Whether its parameters must exist already, and whether they may.
  bool sharesParameters = false, mayShareParameters = false;
  /// Whether batch norms use and track the batch's statistics in training, whatever the file says.
  bool tracksStatistics = false;
  /// Whether the file is all of the model, so that `infer` too does as its nodes say.
  bool standsAlone = false;
};

class Importer {
public:
  Importer(Trace &trace, const File &file, ImportOptions options)
      : trace(trace), file(file), options(std::move(options)), main(file.graph, file.opset) {}

  /// Gives the values that `results` names. Inputs that the file gives a fixed first size may have
  /// the batch there, if the graph keeps their rows apart. `place` is blamed for those that do not
  /// fit.
  Tensors run(ArrayRef<Tensor> inputs, ArrayRef<std::string> results, Place place);

  // The rest is for operators.

  const Tensor &valueOf(Frame &frame, StringRef name, Place place);
  Tensor constant(const Data &data, Place place);
  Tensors runSubgraph(Call &call, StringRef attribute, ArrayRef<Tensor> inputs);
  std::optional<SmallVector<Size>> declaredShapeOf(const Frame &frame, StringRef name) const;

  Trace &trace;
  const File &file;
  const ImportOptions options;
  Frame main;
  Folder certain{trace, false}, assuming{trace, true};
  /// The fixed size that the batch stands in for.
  std::optional<int64_t> exportedBatch;

private:
  void bind(const Declaration &declared, const Tensor &given, Place place);
  Tensors runGraph(Frame &frame, ArrayRef<Tensor> inputs, Place place,
                   ArrayRef<std::string> results = {});
  void runNode(Frame &frame, const Node &node);
  Tensors apply(Call &call);
  Tensors callFunction(Call &call, const Function &function);
  Tensor parameter(const Data &data, Place place);

  llvm::StringMap<Size> symbols;
  llvm::StringSet<> madeParameters;
  int depth = 0;
};

/// The type of `nn` that holds an ONNX type; null if there is none.
Type elementFor(Builder &builder, DataType type);

} // namespace nnc::frontend::onnx
