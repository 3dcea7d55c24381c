// What an entry is planned for.
#pragma once

#include "dialects/Device.h"
#include "dialects/nn/Globals.h"
#include "passes/graph/Batches.h"

namespace nnc::fusion {

struct Setting {
  Device device;
  const nn::Globals &globals;
  /// The batch that cuts and tile sizes are chosen for.
  int64_t batch;

  static Setting of(nn::EntryOp entry, const nn::Globals &globals) {
    return {Device::of(entry), globals, tunedBatchOf(entry->getParentOfType<ModuleOp>())};
  }
};

} // namespace nnc::fusion
