// What `nnc-run bench` needs beyond the C API. None of it is public. Failures are thrown.
#pragma once

#include "nnc/runtime.h"

#include <string>
#include <vector>

namespace nnc::runtime::profiling {

struct DispatchInfo {
  std::string kernel;
  uint32_t workgroups;
  uint32_t threads;
  uint32_t sharedBytes;
};

std::vector<DispatchInfo> dispatches(nnc_model *model, const std::string &entry);

/// Repeats one dispatch of an entry that has run. The model's results then mean nothing.
void runDispatch(nnc_model *model, const std::string &entry, size_t index, uint64_t times);

/// Keeps at least this many copies of each input and output with a batch axis, and makes the runs
/// of one nnc_model_run take them in turn, so that they are not all served from a cache.
void rotateBatches(nnc_model *model, uint32_t copies);

} // namespace nnc::runtime::profiling
