#include "runtime/core/Tuning.h"

#include "runtime/core/Field.h"
#include "runtime/core/Variants.h"

#include <nlohmann/json.hpp>

namespace nnc::runtime {
namespace {

constexpr uint64_t kFormat = 1;

/// The variant's buffer that stands for the candidate's at `index`. Scratch memory outlives no
/// entry, so all schedules share the buffers of one name.
size_t adoptBuffer(Variant &variant, const Candidate &candidate, size_t index) {
  auto holdsTensor = [&](size_t buffer) {
    return std::ranges::count(variant.tensors, buffer, &TensorSpec::buffer) != 0;
  };
  if (holdsTensor(index))
    return index;
  const BufferSpec &wanted = candidate.buffers[index];
  auto identity = [](const BufferSpec &spec) {
    return std::tie(spec.name, spec.bytesGap, spec.bytesPerRowGap);
  };
  auto twinOf = [&](const BufferSpec &spec) {
    size_t found = 0;
    while (found < variant.buffers.size() &&
           (identity(variant.buffers[found]) != identity(spec) || holdsTensor(found)))
      ++found;
    if (found == variant.buffers.size())
      variant.buffers.emplace_back(spec).overlap.reset();
    return found;
  };
  // Two schedules may overlap only as far as each can.
  std::optional<Overlap> overlap = wanted.overlap;
  if (overlap)
    overlap->buffer = twinOf(candidate.buffers[overlap->buffer]);
  size_t count = variant.buffers.size(), found = twinOf(wanted);
  BufferSpec &shared = variant.buffers[found];
  if (found == count)
    shared.overlap = overlap;
  else if (overlap && shared.overlap && overlap->buffer == shared.overlap->buffer)
    shared.overlap = {overlap->buffer, std::min(overlap->bytes, shared.overlap->bytes),
                      std::min(overlap->bytesPerRow, shared.overlap->bytesPerRow)};
  else
    shared.overlap.reset();
  shared.bytes = std::max(shared.bytes, wanted.bytes);
  shared.bytesPerRow = std::max(shared.bytesPerRow, wanted.bytesPerRow);
  return found;
}

size_t adoptKernel(Variant &variant, const KernelSpec &wanted) {
  auto found = std::ranges::find_if(variant.kernels, [&](const KernelSpec &own) {
    return std::tie(own.file, own.symbol, own.threads, own.sharedBytes, own.writable, own.words) ==
           std::tie(wanted.file, wanted.symbol, wanted.threads, wanted.sharedBytes, wanted.writable,
                    wanted.words);
  });
  if (found != variant.kernels.end())
    return found - variant.kernels.begin();
  variant.kernels.push_back(wanted);
  return variant.kernels.size() - 1;
}

void adoptEntry(Variant &variant, const Candidate &candidate, const EntrySpec &wanted) {
  EntrySpec &entry = *std::ranges::find(variant.entries, wanted.name, &EntrySpec::name);
  entry.schedule = candidate.name;
  entry.dispatches = wanted.dispatches;
  entry.loop.reset();
  entry.maxBatch = wanted.maxBatch;
  entry.maxBatchGap = wanted.maxBatchGap;
  for (DispatchSpec &dispatch : entry.dispatches) {
    dispatch.kernel = adoptKernel(variant, candidate.kernels[dispatch.kernel]);
    for (size_t &buffer : dispatch.buffers)
      buffer = adoptBuffer(variant, candidate, buffer);
  }
  variant.maxBatch = std::min(variant.maxBatch, entry.maxBatch);
}

/// Passes over the choices of other devices, and of candidates that the variant no longer has.
void useChoices(Variant &variant, const DeviceFacts &facts, std::span<const Choice> choices) {
  for (const Choice &choice : choices) {
    auto candidate = std::ranges::find(variant.candidates, choice.id, &Candidate::id);
    if (choice.device != facts.name || choice.units != facts.units ||
        candidate == variant.candidates.end() || !unmetRequirements(*candidate, facts).empty())
      continue;
    auto entry = std::ranges::find(candidate->entries, choice.entry, &EntrySpec::name);
    if (entry != candidate->entries.end())
      adoptEntry(variant, *candidate, *entry);
  }
}

void useSchedule(Variant &variant, const DeviceFacts &facts, const std::string &name) {
  if (name == kDefaultSchedule)
    return;
  auto candidate = std::ranges::find(variant.candidates, name, &Candidate::name);
  if (candidate == variant.candidates.end()) {
    std::vector<std::string> names{kDefaultSchedule};
    for (const Candidate &other : variant.candidates)
      names.push_back(other.name);
    fail(NNC_INVALID_ARGUMENT, "variant '", variant.name, "' has no schedule '", name, "'; it has ",
         join(names));
  }
  if (std::vector<std::string> unmet = unmetRequirements(*candidate, facts); !unmet.empty())
    fail(NNC_NO_DEVICE, "schedule '", name, "' needs ", join(unmet, " and "));
  for (const EntrySpec &entry : candidate->entries)
    adoptEntry(variant, *candidate, entry);
}

} // namespace

bool hasCandidates(const Manifest &manifest) {
  return std::ranges::any_of(manifest.variants,
                             [](const Variant &variant) { return !variant.candidates.empty(); });
}

std::vector<Choice> readChoices(const BundleFiles &files) {
  std::filesystem::path path = files.path(kTuningFile);
  if (!files.exists(path))
    return {};
  std::string text = files.read(path);
  try {
    Field root = Field::parse(text, "the file");
    root.expectFormat(kFormat);
    std::vector<Choice> choices;
    for (const Field &choice : root["choices"].list())
      choices.push_back({.device = choice["device"].text(),
                         .units = static_cast<uint32_t>(choice["units"].number()),
                         .entry = choice["entry"].text(),
                         .id = choice["id"].text()});
    return choices;
  } catch (const Error &error) {
    fail(error.code, path.string(), ": ", error.what(), "; delete it, and tune again");
  }
}

std::string choicesAsText(std::span<const Choice> choices) {
  nlohmann::json list = nlohmann::json::array();
  for (const Choice &choice : choices)
    list.push_back({{"device", choice.device},
                    {"units", choice.units},
                    {"entry", choice.entry},
                    {"id", choice.id}});
  nlohmann::json document{{"format", kFormat}, {"choices", list}};
  return document.dump(1, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
}

void chooseSchedules(Variant &variant, const DeviceFacts &facts, const std::string &name,
                     std::span<const Choice> choices) {
  if (name.empty())
    useChoices(variant, facts, choices);
  else
    useSchedule(variant, facts, name);
}

} // namespace nnc::runtime
