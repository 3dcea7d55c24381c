// `nnc-run DIR bench`.
#include "tools/nnc-run/Weights.h"
#include "tools/nnc-run/Workload.h"

namespace nnc::runtime {

void bench(const Options &options) {
  Session session(options);
  loadWeightsToTime(session, options);
  Workload workload(session, options, entryToTime(session, options));
  workload.load(session);
  printTimings(session, workload.time(session, kThorough), options.json);
}

} // namespace nnc::runtime
