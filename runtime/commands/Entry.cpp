// `nnc-run DIR ENTRY` and `nnc-run devices`.
#include "runtime/commands/Destinations.h"
#include "runtime/commands/Inputs.h"
#include "runtime/commands/Report.h"
#include "runtime/data/Results.h"

#include <algorithm>
#include <iostream>

namespace nnc::runtime {
namespace {

/// An entry that changes some parameters gives all, so that its file serves as --weights.
Tensors resultsOf(const Session &session, const std::string &entry) {
  Tensors results, written = session.writtenBy(entry);
  if (std::ranges::count(written, NNC_ROLE_PARAMETER, &nnc_tensor_info::role))
    results = session.tensors(NNC_ROLE_PARAMETER);
  for (const nnc_tensor_info *tensor : written)
    if (tensor->role == NNC_ROLE_OUTPUT || tensor->role == NNC_ROLE_GRADIENT)
      results.push_back(tensor);
  return results;
}

} // namespace

void runEntry(const Options &options) {
  Session session(options);
  checkDestinations(options, session);
  Inputs inputs =
      gatherInputs(session, options.entry, options.inputs, options.split, session.classes);
  if (inputs.rows && options.batch && inputs.rows != options.batch)
    fail(NNC_INVALID_ARGUMENT, "'", options.entry, "' takes all ", *inputs.rows,
         " rows as one batch, but --batch is ", *options.batch);
  session.resize(inputs.rows.value_or(options.batch.value_or(1)));
  inputs.writeAll(session);
  session.run(options.entry);
  session.wait();
  if (session.control("skipped"))
    std::cerr << "nnc-run: warning: the update was skipped, because a gradient is not finite\n";

  NamedArrays results = session.read(resultsOf(session, options.entry));
  if (options.save.empty())
    return printArrays(results, options.json);
  saveResults(options.save, results, inputs.image, classesToMetadata(inputs.classes));
  printArrays({}, options.json);
}

void listDevices(const Options &options) {
  nnc_device_list *created = nullptr;
  check(nnc_device_list_create(&created));
  std::unique_ptr<nnc_device_list, void (*)(nnc_device_list *)> list(created,
                                                                     nnc_device_list_destroy);
  printDevices(*list, options.json);
}

} // namespace nnc::runtime
