// Turns a model file into the `nn` dialect.
#pragma once

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/SourceMgr.h"

#include <string>

namespace nnc {

struct Model {
  mlir::OwningOpRef<mlir::ModuleOp> module;
  std::string name;
  std::string precision;
  /// The manifest's keys of these names, each empty if the model has none.
  llvm::json::Object train, data;
  llvm::json::Array bounds;
  std::string network;
  /// The lines of its file, as far as they may be quoted: without comments and without `data`.
  std::string source;
};

/// Reads the model at `path` into `sources`. `defines` override constants, each as NAME=VALUE.
/// What is wrong with the model is reported as a diagnostic of `context`.
llvm::FailureOr<Model> loadModel(mlir::MLIRContext &context, llvm::SourceMgr &sources,
                                 llvm::StringRef path, llvm::ArrayRef<std::string> defines);

} // namespace nnc
