// Opens a bundle, makes models of it on the CPU, and writes and reads each tensor. The input is
// manifest.json, tuning.json and the kernel "k", parted by form feeds. No kernel can load, so none
// runs.
#include "runtime/core/Manifest.h"
#include "test/fuzz/Harness.h"

#include <string>
#include <vector>

namespace {

constexpr uint32_t kBatch = 3, kDatasetRows = 5;
constexpr double kMostBytes = 1 << 16;

bool succeeds(nnc_error *error) {
  bool fine = !error;
  nnc_error_destroy(error);
  return fine;
}

nnc_device *cpu() {
  static nnc_device *device = [] {
    nnc_device_desc desc{.size = sizeof(desc), .api = "cpu"};
    nnc_device *opened = nullptr;
    if (!succeeds(nnc_device_open(&desc, &opened)))
      std::abort();
    return opened;
  }();
  return device;
}

/// In tuning.json, $HERE stands for this device.
std::string forThisDevice(std::string tuning) {
  constexpr std::string_view kMark = "$HERE";
  const nnc_device_info &device = *nnc_device_describe(cpu());
  if (size_t at = tuning.find(kMark); at != std::string::npos)
    tuning.replace(at, kMark.size(),
                   R"("device": ")" + std::string(device.name) + R"(", "units": )" +
                       std::to_string(device.units));
  return tuning;
}

void exercise(nnc_model *model) {
  succeeds(nnc_model_set_dataset(model, kDatasetRows, false));
  for (size_t i = 0; const nnc_tensor_info *tensor = nnc_model_tensor(model, i); ++i) {
    double rows = tensor->role == NNC_ROLE_DATASET ? kDatasetRows : kBatch;
    double size = nnc::runtime::elementBytes(tensor->type);
    for (int64_t axis : std::span(tensor->shape, tensor->rank))
      size *= axis == NNC_BATCH ? rows : axis;
    if (size > kMostBytes)
      continue;
    std::vector<char> bytes(static_cast<size_t>(size));
    succeeds(nnc_model_write(model, tensor->role, tensor->name, bytes.data(), bytes.size()));
    succeeds(nnc_model_read(model, tensor->role, tensor->name, bytes.data(), bytes.size()));
  }
  for (size_t i = 0; const nnc_entry_info *entry = nnc_model_entry(model, i); ++i)
    succeeds(nnc_model_run(model, entry->name, 1));
}

std::string_view takePart(std::string_view &input) {
  std::string_view part = input.substr(0, input.find('\f'));
  input.remove_prefix(std::min(part.size() + 1, input.size()));
  return part;
}

nnc_bundle_file fileOf(const char *name, std::string_view text) {
  return {name, reinterpret_cast<const unsigned char *>(text.data()), text.size()};
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  std::string_view input = nnc::fuzz::asText(data, size);
  std::string_view manifest = takePart(input);
  std::string tuning = forThisDevice(std::string(takePart(input)));
  std::string kernel = " " + std::string(input);
  nnc_bundle_file files[] = {fileOf("manifest.json", manifest), fileOf("k", kernel),
                             fileOf("tuning.json", tuning)};
  nnc_bundle *bundle = nullptr;
  if (!succeeds(nnc_bundle_open_memory(files, tuning.empty() ? 2 : 3, &bundle)))
    return 0;
  for (const char *schedule : {"", "other"}) {
    nnc_model_desc desc{.size = sizeof(desc), .max_batch = kBatch, .schedule = schedule};
    nnc_model *model = nullptr;
    if (succeeds(nnc_model_create(cpu(), bundle, &desc, &model)))
      exercise(model);
    nnc_model_destroy(model);
  }
  nnc_bundle_destroy(bundle);
  return 0;
}
