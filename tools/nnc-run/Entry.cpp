// `nnc-run DIR ENTRY` and `nnc-run devices`.
#include "tools/data/Results.h"
#include "tools/nnc-run/ChunkedRun.h"
#include "tools/nnc-run/Destinations.h"
#include "tools/nnc-run/Overflow.h"
#include "tools/nnc-run/Report.h"
#include "tools/nnc-run/Weights.h"
#include "tools/nnc-run/training/Rate.h"

#include <algorithm>
#include <iostream>

namespace nnc::runtime {
namespace {

/// An entry that changes some parameters gives all, so that its file serves as --weights.
Tensors resultsOf(const Session &session, const std::string &entry) {
  Tensors results, written = session.writtenBy(entry);
  if (std::ranges::count(written, NNC_ROLE_PARAMETER, &nnc_tensor_info::role))
    results = session.weights();
  for (const nnc_tensor_info *tensor : written)
    if (tensor->role == NNC_ROLE_OUTPUT || tensor->role == NNC_ROLE_GRADIENT)
      results.push_back(tensor);
  return results;
}

} // namespace

void runEntry(const Options &options) {
  const std::string &entry = options.entry;
  Destinations destinations(options);
  Session session(options);
  destinations.check(session);
  loadWeightsFor(entry, session, options);
  if (!options.state.empty())
    loadState(session, options.state);
  Inputs inputs = gatherInputs(session, entry, options.inputs, options.split, session.conventions);
  if (inputs.rows && options.batch && inputs.rows != options.batch &&
      session.entry(entry).chunk_passes == 0)
    fail(NNC_INVALID_ARGUMENT, "'", entry, "' takes all ", *inputs.rows,
         " rows as one batch, but --batch is ", *options.batch);
  bool trains = entry == "grad" || entry == "backward" || entry == "update";
  if (trains)
    inputs.checkFor(Purpose::Training, session);

  NamedArrays results =
      ChunkedRun(session, entry, inputs, options.batch).run(resultsOf(session, entry));
  if (!trains)
    checkForOverflow(session, entry, inputs, results, rowOfHiddenOverflow(session, entry));
  if (std::optional<uint64_t> step = stepOfBadRate(session))
    fail(NNC_INVALID_ARGUMENT,
         session.readsControl(entry, "steps") && session.control("steps") == 0
             ? "the model uses 'steps', which only training knows unless it has 'train.steps'"
             : describeBadRate(*step));
  if (session.control("skipped"))
    std::cerr << "nnc-run: warning: the update was skipped, because a gradient is not finite\n";

  if (!options.save.empty())
    saveResults(options.save, std::exchange(results, {}),
                options.picture ? options.picture : inputs.image, inputs.conventions.toMetadata());
  // Last, so that a run that fails can be repeated.
  if (!options.state.empty())
    writeSafetensors(options.state, session.read(session.tensors(NNC_ROLE_STATE)));
  else if (std::ranges::count(session.writtenBy(entry), NNC_ROLE_STATE, &nnc_tensor_info::role) &&
           entry != "init" && !trains)
    std::cerr << "nnc-run: note: '" << entry << "' assigns state, which only --state FILE keeps\n";
  printArrays(results, options.json);
}

void listDevices(const Options &options) {
  nnc_device_list *created = nullptr;
  check(nnc_device_list_create(&created));
  std::unique_ptr<nnc_device_list, void (*)(nnc_device_list *)> list(created,
                                                                     nnc_device_list_destroy);
  printDevices(*list, options.json);
}

} // namespace nnc::runtime
