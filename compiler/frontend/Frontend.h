// Turns a model file or an ONNX file into the `nn` dialect.
#pragma once

#include "compiler/frontend/RunTimeSizes.h"
#include "dialects/nn/Ops.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/SourceMgr.h"

#include <string>

namespace nnc {

namespace frontend {
class Sources;
}

/// By a global's role and label, its elements as f32, i32 or u8.
using ImportedValues = std::map<std::pair<nn::Role, std::string>, std::string>;

struct Model {
  mlir::OwningOpRef<mlir::ModuleOp> module;
  std::string name;
  std::string precision;
  /// The manifest's keys of these names, each empty if the model has none.
  llvm::json::Object train, data;
  llvm::json::Array bounds;
  std::string network;
  std::vector<NamedSize> sizes;
  std::vector<Need> needs;
  /// The batch to plan for, if the model implies one.
  std::optional<int64_t> tunedBatch;
  /// The lines of its file, as far as they may be quoted: without comments and without `data`.
  std::string source;
  std::shared_ptr<frontend::Sources> sources;
  /// What the globals that come from ONNX files start as.
  ImportedValues importedValues;
  /// The parameters that would train but for `freeze`.
  std::vector<std::string> frozen;
  /// Whether hosts see also the inputs that no entry reads.
  bool keepsInputs = false;
  /// Whether it has the entry `measure`, which training needs.
  bool standardizes = false;
  /// The manifest's `signature`, which only `takeDerivatives` gives it.
  llvm::json::Object signature;
};

/// With `Fixed`, each of a model's `sizes` is the number that it is tuned for.
enum class Sizes : uint8_t { AtRunTime, Fixed };

struct LoadOptions {
  /// Each is NAME=VALUE, and overrides a constant or a size.
  llvm::ArrayRef<std::string> defines;
  Sizes sizes = Sizes::AtRunTime;
  /// Whether an ONNX file gives `forward` too, and not only `infer`.
  bool withForward = false;
};

bool isOnnxFile(llvm::StringRef path);

/// Reads the model at `path` into `sources`. What is wrong with it is reported as a diagnostic of
/// `context`.
llvm::FailureOr<Model> loadModel(mlir::MLIRContext &context, llvm::SourceMgr &sources,
                                 llvm::StringRef path, const LoadOptions &options = {});

} // namespace nnc
