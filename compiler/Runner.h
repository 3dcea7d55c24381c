// Starts the nnc-run that stands beside this program, for `nnc train`.
#pragma once

#include "targets/Target.h"

namespace nnc {

class Runner {
public:
  static llvm::Expected<Runner> besideThisProgram(const char *argv0);

  /// The target of the first device that `device` names or, if that is empty, of the best GPU, or
  /// else of the CPU.
  llvm::Expected<const Target *> chooseTarget(StringRef device) const;
  /// Gives the exit status.
  llvm::Expected<int> run(ArrayRef<std::string> arguments,
                          std::optional<StringRef> outputFile = std::nullopt) const;

private:
  explicit Runner(std::string path) : path(std::move(path)) {}
  llvm::Expected<llvm::json::Value> listDevices() const;

  std::string path;
};

} // namespace nnc
