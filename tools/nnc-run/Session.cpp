#include "tools/nnc-run/Session.h"

#include "runtime/core/Profiling.h"
#include "tools/nnc-run/Manifest.h"

#include <algorithm>
#include <cmath>
#include <iostream>
#include <nlohmann/json.hpp>
#include <utility>

namespace nnc::runtime {
namespace {

using nlohmann::json;

void collectKernelFiles(const json &schedules, std::vector<std::string> &files) {
  for (const json &schedule : schedules) {
    if (schedule.contains("kernels"))
      for (const json &kernel : schedule["kernels"])
        files.push_back(textOf(kernel, "file"));
    if (schedule.contains("candidates"))
      collectKernelFiles(schedule["candidates"], files);
  }
}

Tensors tensorsAt(const nnc_model *model, std::span<const size_t> indices) {
  Tensors list;
  for (size_t index : indices)
    list.push_back(nnc_model_tensor(model, index));
  return list;
}

/// The position of a device. Turns go round the API's devices of the best kind.
std::string deviceInTurn(const std::string &api, uint32_t turn) {
  nnc_device_list *created = nullptr;
  check(nnc_device_list_create(&created));
  std::unique_ptr<nnc_device_list, void (*)(nnc_device_list *)> list(created,
                                                                     nnc_device_list_destroy);
  std::vector<nnc_device_kind> kinds;
  for (size_t i = 0; const nnc_device_info *device = nnc_device_list_device(list.get(), i); ++i)
    if (device->api == api)
      kinds.push_back(device->kind);
  return kinds.empty() ? "" : std::to_string(turn % std::ranges::count(kinds, kinds.front()));
}

} // namespace

void check(nnc_error *error) {
  std::unique_ptr<nnc_error, void (*)(nnc_error *)> owned(error, nnc_error_destroy);
  if (error)
    throw Error(nnc_error_code(error), nnc_error_message(error));
}

void noteShortfall(const std::string &shortfall) {
  if (!shortfall.empty())
    std::cerr << "nnc-run: note: " + shortfall + "\n";
}

std::shared_ptr<nnc_bundle> openBundle(const Options &options) {
  nnc_bundle *opened = nullptr;
  check(nnc_bundle_open(options.bundle.c_str(), &opened));
  return {opened, nnc_bundle_destroy};
}

std::shared_ptr<nnc_device> openDeviceFor(const nnc_bundle &bundle, const Options &options) {
  std::string api = nnc_bundle_api(&bundle), device = options.device;
  if (device.empty() && options.deviceTurn != 0 && api != "cpu")
    device = deviceInTurn(api, options.deviceTurn);
  nnc_device_desc desc{.size = sizeof(desc),
                       .api = api.c_str(),
                       .name = device.c_str(),
                       .validate = options.validate};
  nnc_device *opened = nullptr;
  if (options.inspect)
    opened = profiling::openToInspect(desc);
  else
    check(nnc_device_open(&desc, &opened));
  return {opened, nnc_device_destroy};
}

Session::Session(const Options &options) : bundle(openBundle(options)) {
  manifest = std::make_shared<json>(json::parse(nnc_bundle_manifest(bundle.get())));
  settings = TrainSettings::of(section(*manifest, "train"));
  deviceHandle = openDeviceFor(*bundle, options);
  createModel(options);
}

Session::Session(const Options &options, const Session &other)
    : settings(other.settings), manifest(other.manifest), bundle(other.bundle),
      deviceHandle(other.deviceHandle) {
  createModel(options);
}

void Session::createModel(const Options &options) {
  pinnedSizes = options.sizes;
  std::vector<nnc_size> sizes;
  sizes.reserve(pinnedSizes.size());
  for (const auto &[name, value] : pinnedSizes)
    sizes.push_back({name.c_str(), value});
  nnc_model_desc modelDesc{.size = sizeof(modelDesc),
                           .seed = options.seed.value_or(settings.seed),
                           .variant = options.variant.c_str(),
                           .workgroups = options.workgroups,
                           .poison = options.poison,
                           .schedule = options.schedule.c_str(),
                           // The commands check for themselves, in their own words.
                           .untrained = true,
                           .unchecked = true,
                           .on_kernel_loaded = LoadingNotice::onKernelLoaded,
                           .user = loading.get(),
                           .sizes = sizes.data(),
                           .size_count = sizes.size()};
  nnc_model *created = nullptr;
  loading->start();
  check(nnc_model_create(deviceHandle.get(), bundle.get(), &modelDesc, &created));
  modelHandle.reset(created);
  reportNews();
}

void Session::reportNews() {
  if (reportedShortfall != info().shortfall) {
    reportedShortfall = info().shortfall;
    noteShortfall(reportedShortfall);
  }
  double seconds = info().longest_launch_seconds;
  if (seconds > 1 && device().kind == NNC_DEVICE_GPU && !std::exchange(hasWarnedOfLaunch, true))
    std::cerr << concat("nnc-run: warning: one launch takes ", std::round(seconds * 10) / 10,
                        " s, and a GPU that drives a display is reset after about 2; a smaller "
                        "--batch shortens it\n");
}

std::string Session::name() const { return textOf(*manifest, "name"); }

std::string Session::network() const { return textOf(*manifest, "network"); }

std::string Session::modelFile() const { return textOf(section(*manifest, "source"), "file"); }

std::vector<std::string> Session::bundleFiles() const {
  std::vector<std::string> files{"manifest.json", "tuning.json"};
  collectKernelFiles(manifest->at("variants"), files);
  return files;
}

std::map<std::string, Source> Session::sources(const std::string &split) const {
  std::map<std::string, Source> found;
  for (const auto &item : section(section(*manifest, "data"), split).items())
    found[item.key()] = within(concat("data.", split, ".", item.key()),
                               [&] { return sourceFromJson(item.value()); });
  return found;
}

const nnc_entry_info *Session::findEntry(const std::string &name) const {
  for (size_t i = 0; const nnc_entry_info *entry = nnc_model_entry(model(), i); ++i)
    if (entry->name == name)
      return entry;
  return nullptr;
}

const nnc_entry_info &Session::entry(const std::string &name) const {
  if (const nnc_entry_info *found = findEntry(name))
    return *found;
  std::vector<std::string> names;
  for (size_t i = 0; const nnc_entry_info *other = nnc_model_entry(model(), i); ++i)
    if (isForUsers(*other))
      names.emplace_back(other->name);
  fail(NNC_INVALID_ARGUMENT, "the bundle has no entry '", name, "'",
       name == "fit" ? ", which training needs" : "", "; it has ", join(names));
}

Tensors Session::tensors(nnc_role role) const {
  Tensors list;
  for (size_t i = 0; const nnc_tensor_info *tensor = nnc_model_tensor(model(), i); ++i)
    if (tensor->role == role)
      list.push_back(tensor);
  return list;
}

Tensors Session::weights() const {
  Tensors list = tensors(NNC_ROLE_PARAMETER);
  std::ranges::copy(tensors(NNC_ROLE_STATE), std::back_inserter(list));
  return list;
}

Tensors Session::readBy(const std::string &entryName) const {
  const nnc_entry_info &info = entry(entryName);
  return tensorsAt(model(), {info.reads, info.read_count});
}

Tensors Session::inputsOf(const std::string &entryName) const {
  Tensors list, written = writtenBy(entryName);
  for (const nnc_tensor_info *tensor : readBy(entryName))
    if (tensor->role == NNC_ROLE_INPUT || tensor->role == NNC_ROLE_DATASET ||
        (tensor->role == NNC_ROLE_GRADIENT && !std::ranges::count(written, tensor)))
      list.push_back(tensor);
  return list;
}

Tensors Session::writtenBy(const std::string &entryName) const {
  const nnc_entry_info &info = entry(entryName);
  return tensorsAt(model(), {info.writes, info.write_count});
}

bool Session::readsControl(const std::string &entryName, std::string_view word) const {
  return std::ranges::any_of(readBy(entryName), [&](const nnc_tensor_info *tensor) {
    return tensor->role == NNC_ROLE_CONTROL && tensor->name == word;
  });
}

bool Session::isPinned(std::string_view size) const {
  return size.empty() ? !nnc_model_size(model(), pinnedSizes.size())
                      : pinnedSizes.contains(std::string(size));
}

void Session::setShapes(std::span<const nnc_shape> shapes) const {
  check(nnc_model_set_shapes(model(), shapes.data(), shapes.size()));
}

void Session::resize(const std::string &entryName, uint64_t rows) {
  if (uint32_t limit = entry(entryName).batch_limit; rows > limit)
    fail(NNC_INVALID_ARGUMENT, "a batch of ", rows, " rows is too large: on ", device().name, " '",
         entryName, "' takes at most ", limit);
  check(nnc_model_resize(model(), rows));
  batch = rows;
}

void Session::setChunk(uint32_t pass, uint32_t first, uint32_t total) {
  check(nnc_model_set_chunk(model(), pass, first, total));
}

void Session::setBatch(uint32_t rows) {
  check(nnc_model_set_batch(model(), rows));
  batch = rows;
}

void Session::write(const nnc_tensor_info &tensor, std::span<const std::byte> bytes) {
  write(tensor.role, tensor.name, bytes);
}

void Session::write(nnc_role role, const char *name, std::span<const std::byte> bytes) {
  check(nnc_model_write(model(), role, name, bytes.data(), bytes.size()));
}

void Session::read(const nnc_tensor_info &tensor, std::span<std::byte> bytes) {
  check(nnc_model_read(model(), tensor.role, tensor.name, bytes.data(), bytes.size()));
}

Array Session::read(const nnc_tensor_info &tensor) {
  Array array = Array::zeros(toType(tensor.type), shapeWithRows(tensor, batch));
  read(tensor, array.bytes);
  return array;
}

NamedArrays Session::read(const Tensors &list) {
  NamedArrays arrays;
  for (const nnc_tensor_info *tensor : list)
    if (!arrays.emplace(tensor->name, read(*tensor)).second)
      fail(NNC_INVALID_ARGUMENT, "two results are named '", tensor->name, "'; rename one");
  return arrays;
}

uint32_t Session::control(std::string_view name) {
  uint32_t value = 0;
  for (const nnc_tensor_info *word : tensors(NNC_ROLE_CONTROL))
    if (word->name == name)
      check(nnc_model_read(model(), word->role, word->name, &value, sizeof(value)));
  return value;
}

void Session::setControl(std::string_view name, uint32_t value) {
  for (const nnc_tensor_info *word : tensors(NNC_ROLE_CONTROL))
    if (word->name == name)
      write(*word, std::as_bytes(std::span(&value, 1)));
}

void Session::load(const std::string &entryName) {
  loading->start();
  profiling::load(model(), entryName);
  reportNews();
}

void Session::run(const std::string &entryName, uint64_t times) {
  loading->start();
  check(nnc_model_run(model(), entryName.c_str(), times));
  reportNews();
}

void Session::wait() { check(nnc_model_wait(model())); }

} // namespace nnc::runtime
