// The commands of nnc-run. Results go to standard output, progress to standard error, and failures
// are thrown as Error.
#pragma once

#include "tools/data/Picture.h"

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace nnc::runtime {

/// The command line, as docs/running.md describes it. Empty text means that an option is absent.
struct Options {
  std::string bundle;
  std::string entry;
  bool json = false;

  std::string device;
  /// Where no device is named: how many processes on this machine choose one before this one.
  uint32_t deviceTurn = 0;
  std::string variant;
  std::string schedule;
  uint32_t workgroups = 0;
  bool poison = false;
  bool validate = false;
  /// Whether the driver keeps the statistics of its kernels.
  bool inspect = false;
  bool noRun = false;

  /// Later files win.
  std::vector<std::string> weights;
  bool partial = false;
  bool ignoresExtra = false;
  std::vector<std::string> inputs;
  std::string split;
  std::optional<uint64_t> hostMemory;
  std::string save;
  bool onlyTrained = false;
  std::string state;
  std::optional<ImageSize> picture;
  std::map<std::string, uint32_t> sizes;

  std::optional<uint64_t> steps;
  std::optional<uint64_t> epochs;
  std::optional<uint32_t> batch;
  std::optional<uint32_t> seed;
  bool noShuffle = false;

  std::string checkpoint;
  std::optional<uint32_t> checkpointEvery;
  std::string resume;
  std::string log;
  std::string report;
  std::optional<uint32_t> evalEvery;
  std::optional<uint64_t> dataMemory;
  bool mpi = false;
  bool statisticsByRank = false;
  /// See SignalRelay.
  std::string signalsFrom;
};

/// Thrown by a command that a signal has asked to stop, once it has.
struct Interrupted {
  int signal;
};

void listDevices(const Options &options);
void runEntry(const Options &options);
void train(const Options &options);
void evaluate(const Options &options);
void bench(const Options &options);
void profile(const Options &options);
void tune(const Options &options);

} // namespace nnc::runtime
