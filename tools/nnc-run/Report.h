// Prints the commands' results, as text or as one JSON object.
#pragma once

#include "tools/nnc-run/Session.h"

#include <nlohmann/json_fwd.hpp>

namespace nnc::runtime {

/// Of `train` and `eval`.
struct Scores {
  uint64_t steps = 0;
  uint32_t skipped = 0;
  double seconds = 0;
  /// `loss` and the metrics.
  NamedArrays values;
  /// The row of an overflow that `values` may not show.
  std::optional<uint32_t> hiddenOverflow = std::nullopt;
};

struct Timings {
  std::string schedule;
  uint32_t batch = 0;
  size_t launches = 0;
  uint64_t deviceBytes = 0;
  uint64_t dataBytes = 0;
  double microseconds = 0;
};

/// Such as "NVIDIA H100 (cuda, variant sm_80, f16)".
std::string describeDevice(const Session &session);

nlohmann::json deviceFields(const Session &session);
nlohmann::json timingFields(const Session &session, const Timings &timings);
void printJson(const nlohmann::json &object);

void printDevices(const nnc_device_list &list, bool asJson);
void printArrays(const NamedArrays &arrays, bool asJson);
void printScores(const Session &session, const Scores &scores, bool asJson);
void printTimings(const Session &session, const Timings &timings, bool asJson);

} // namespace nnc::runtime
