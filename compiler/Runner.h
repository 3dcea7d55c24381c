// Starts the nnc-run that stands beside this program, for `nnc train`.
#pragma once

#include "targets/Target.h"

#include <csignal>

namespace nnc {

constexpr std::array kStopSignals{SIGINT, SIGTERM, SIGHUP};

/// While one lives, these signals go to nnc-run, or keep it from starting. So this program outlives
/// that one, which may be writing a checkpoint, and can remove its own temporary files.
class StopSignals {
public:
  StopSignals();
  StopSignals(const StopSignals &) = delete;
  ~StopSignals();

private:
  std::array<struct sigaction, kStopSignals.size()> previous{};
};

class Runner {
public:
  static llvm::Expected<Runner> besideThisProgram(const char *argv0);

  /// The target of the first device that `device` names or, if that is empty, of the best GPU, or
  /// else of the CPU.
  llvm::Expected<const Target *> chooseTarget(StringRef device) const;
  /// Gives the exit status, as a shell would if one of `kStopSignals` ended the run.
  llvm::Expected<int> run(ArrayRef<std::string> arguments,
                          std::optional<StringRef> outputFile = std::nullopt) const;

private:
  explicit Runner(std::string path) : path(std::move(path)) {}
  llvm::Expected<llvm::json::Value> listDevices() const;

  std::string path;
};

} // namespace nnc
