// What the commands of nnc share.
#pragma once

#include "compiler/Pipeline.h"

#include <CLI/CLI.hpp>

namespace nnc::cli {

enum Status { Done = 0, BadInput = 1, WrongUsage = 2, NoDevice = 3 };

Status fail(Status status, const Twine &message);
Status fail(Status status, llvm::Error error);
/// A status, if the command ends here.
std::optional<int> parse(CLI::App &app, int argc, char **argv);

/// The options of every command that reads a model.
struct ModelOptions {
  std::string model, variant, architecture, system;
  std::vector<std::string> targets, defines, families;

  /// Adds all but `--variant`, `--arch` and `--os`.
  void addTo(CLI::App &app);
  /// Spells `all` out, and checks that each target has the variant, the architecture and the
  /// families.
  Status resolve();
  /// With the variants for the chosen families. It lives as long as these options.
  const Target &narrowed(const Target &target) const;

private:
  Status checkFamilies() const;

  mutable std::map<std::string, Target> narrowedTargets;
};

std::string targetNames();

/// A model, with the context that it lives in and whose diagnostics go to standard error.
struct Compilation {
  explicit Compilation(const ModelOptions &options);

  /// Leaves the model at Phase::Nn. The `defines` are those of `options`.
  LogicalResult load(LoadOptions how = {});
  StringRef source() const { return model.source; }
  /// Best first.
  SmallVector<const Variant *> variantsOf(const Target &target) const;
  /// Compiles a model that is at Phase::Graph.
  FailureOr<Bundle> bundleFor(const Target &target, bool withCandidates) const;

  const ModelOptions &options;
  MLIRContext context;
  llvm::SourceMgr sources;
  SourceMgrDiagnosticHandler diagnostics{sources, &context};
  Model model;
};

// Each takes the arguments from its own name on.
int build(int argc, char **argv);
int importModel(int argc, char **argv);
int train(int argc, char **argv, const char *program);
int summary(int argc, char **argv, const char *program);

} // namespace nnc::cli
