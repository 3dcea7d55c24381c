// `nnc-run DIR ENTRY` and `nnc-run devices`.
#include "tools/data/Results.h"
#include "tools/nnc-run/ChunkedRun.h"
#include "tools/nnc-run/Destinations.h"
#include "tools/nnc-run/Gather.h"
#include "tools/nnc-run/Overflow.h"
#include "tools/nnc-run/Predictions.h"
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

/// Those that are printed must be few, or else be classes.
bool suitsTable(const Session &session, const Options &options, const Inputs &inputs) {
  constexpr size_t kMostPrinted = 32;
  std::string ending = extensionOf(options.save);
  bool isPrinted = options.save.empty() && !options.json;
  const auto &classifier = session.settings.classifier;
  return inputs.readKeys && (isPrinted || ending == ".csv" || ending == ".tsv") &&
         std::ranges::all_of(resultsOf(session, options.entry), [&](auto *result) {
           return hasRows(*result) &&
                  (!isPrinted || countElements(shapeWithRows(*result, 1)) <= kMostPrinted ||
                   (classifier && classifier->output == result->name));
         });
}

void writePredictions(const Session &session, const Options &options, const Inputs &inputs,
                      NamedArrays results) {
  std::string table = tabulatePredictions(session, inputs, std::move(results),
                                          extensionOf(options.save) == ".tsv" ? '\t' : ',');
  if (!options.save.empty())
    return writeFile(options.save, table);
  // A terminal would act on these.
  std::ranges::replace_if(table, [](unsigned char c) { return c != '\n' && std::iscntrl(c); }, '?');
  std::cout << table;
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
  Inputs inputs = gatherToRun(session, entry, options, options.split);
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

  if (suitsTable(session, options, inputs))
    writePredictions(session, options, inputs, std::exchange(results, {}));
  else if (!options.save.empty())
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
