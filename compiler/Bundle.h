// Bundles, as docs/bundle.md describes them.
#pragma once

#include "compiler/frontend/Frontend.h"
#include "targets/Target.h"

#include <filesystem>
#include <map>

namespace nnc {

constexpr StringLiteral kManifestFile = "manifest.json";

/// A model as thread code for one variant.
struct Program {
  const Variant *variant;
  /// What its products use.
  std::string precision;
  ModuleOp module;
  /// If not empty, this is another schedule of some entries of the variant's own program.
  StringRef candidate;
};

struct Bundle {
  llvm::json::Object manifest;
  std::string manifestText;
  /// Kernels and initial values, by file name.
  std::map<std::string, std::string> files;
  /// NAME.h, NAME.c and, for a CPU, NAME.o, by file name.
  std::map<std::string, std::string> linkable;
};

/// What each of a bundle's `files` has between the two dots of its name.
std::string hashOfContents(StringRef bytes);

/// Emits the kernels of `programs`, and describes them. They are best first, and candidates follow
/// their variant. `source` is the text of the model's file.
FailureOr<Bundle> makeBundle(const Model &model, const Target &target, ArrayRef<Program> programs,
                             StringRef source = "");

/// Fails unless `folder` is absent, empty or a bundle, and can be written.
llvm::Error checkBundleFolder(const std::filesystem::path &folder);
/// Makes `folder`, or replaces the bundle in it and leaves its other files alone. Whenever this is
/// stopped, the folder holds the old bundle or the new one.
llvm::Error writeBundle(const Bundle &bundle, const std::filesystem::path &folder);

} // namespace nnc
