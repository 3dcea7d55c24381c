// `nnc MODEL --function=ENTRY`.
#pragma once

#include "tools/nnc/Command.h"

namespace nnc::cli {

struct FunctionOptions {
  std::string entry, language, weights, name, binding, reader;
  std::string precision = "f32";
  std::vector<std::string> textures;
  bool ignoresExtra = false, isCompact = false, isCooperative = false;

  /// Gives `--function`, which the others need.
  CLI::Option *addTo(CLI::App &app);
};

/// An empty `path` stands for standard output.
Status writeFunction(const ModelOptions &model, const FunctionOptions &options, StringRef path);

} // namespace nnc::cli
