// A bundle opened on a device, as the options ask: the C API with arrays and exceptions.
#pragma once

#include "tools/data/Conventions.h"
#include "tools/data/Safetensors.h"
#include "tools/data/Source.h"
#include "tools/nnc-run/Commands.h"
#include "tools/nnc-run/LoadingNotice.h"
#include "tools/nnc-run/TrainSettings.h"

#include <chrono>
#include <memory>

namespace nnc::runtime {

/// Throws the error, if there is one.
void check(nnc_error *error);

/// Says it on standard error, unless it is empty.
void noteShortfall(const std::string &shortfall);

std::shared_ptr<nnc_bundle> openBundle(const Options &options);
std::shared_ptr<nnc_device> openDeviceFor(const nnc_bundle &bundle, const Options &options);

using Tensors = std::vector<const nnc_tensor_info *>;

inline bool isScalar(const nnc_tensor_info &tensor) {
  return !hasRows(tensor) && countElements(shapeOf(tensor)) == 1;
}

/// The others are for hosts.
inline bool isForUsers(const nnc_entry_info &entry) {
  return !std::string_view(entry.name).starts_with("nnc/");
}

class Session {
public:
  /// The model has its initial weights, and a batch of 1.
  explicit Session(const Options &options);
  /// Another model of the bundle that `other` opened, on its device.
  Session(const Options &options, const Session &other);

  nnc_model *model() const { return modelHandle.get(); }
  const nnc_model_info &info() const { return *nnc_model_describe(model()); }
  const nnc_device_info &device() const { return *nnc_device_describe(deviceHandle.get()); }

  std::string name() const;
  /// A hash of what the parameters mean; empty if the manifest does not say.
  std::string network() const;
  /// The name of the file that was compiled; empty if the manifest does not say.
  std::string modelFile() const;
  /// Relative to the bundle's folder.
  std::vector<std::string> bundleFiles() const;
  /// The sources of a split of the model's `data`, by input; none if there is no such split.
  std::map<std::string, Source> sources(const std::string &split) const;

  bool hasEntry(const std::string &name) const { return findEntry(name) != nullptr; }
  const nnc_entry_info &entry(const std::string &name) const;
  Tensors tensors(nnc_role role) const;
  /// The parameters, and the state.
  Tensors weights() const;
  Tensors readBy(const std::string &entryName) const;
  /// What the host must write before an entry runs.
  Tensors inputsOf(const std::string &entryName) const;
  Tensors writtenBy(const std::string &entryName) const;
  bool readsControl(const std::string &entryName, std::string_view word) const;

  /// Whether --size has chosen this size, or all that it could follow from if it is empty.
  bool isPinned(std::string_view size) const;
  /// Takes the sizes that these shapes tell.
  void setShapes(std::span<const nnc_shape> shapes) const;

  /// Sets the largest batch, and the batch, for runs of this entry.
  void resize(const std::string &entryName, uint64_t rows);
  void setBatch(uint32_t rows);
  /// Says where the batch of the next run lies among all rows.
  void setChunk(uint32_t pass, uint32_t first, uint32_t total);
  uint32_t rows() const { return batch; }
  void write(const nnc_tensor_info &tensor, std::span<const std::byte> bytes);
  void write(nnc_role role, const char *name, std::span<const std::byte> bytes);
  void read(const nnc_tensor_info &tensor, std::span<std::byte> bytes);
  Array read(const nnc_tensor_info &tensor);
  NamedArrays read(const Tensors &list);
  /// 0 if the variant has no such word.
  uint32_t control(std::string_view name);
  /// Does nothing if the variant has no such word.
  void setControl(std::string_view name, uint32_t value);
  /// Has the driver compile the entry now, so that no refusal changes the variant as it runs.
  void load(const std::string &entryName);
  void run(const std::string &entryName, uint64_t times = 1);
  void wait();

  TrainSettings settings;
  /// Those saved with the weights.
  Conventions conventions;

private:
  template <typename T>
  using Handle = std::unique_ptr<T, void (*)(T *)>;

  const nnc_entry_info *findEntry(const std::string &name) const;
  void createModel(const Options &options);
  void reportNews();

  std::shared_ptr<const nlohmann::json> manifest;
  std::shared_ptr<nnc_bundle> bundle;
  std::shared_ptr<nnc_device> deviceHandle;
  /// The model points to it, also after the session has moved.
  std::unique_ptr<LoadingNotice> loading = std::make_unique<LoadingNotice>();
  Handle<nnc_model> modelHandle{nullptr, nnc_model_destroy};
  uint32_t batch = 1;
  std::map<std::string, uint32_t> pinnedSizes;
  std::string reportedShortfall;
  bool hasWarnedOfLaunch = false;
};

class Stopwatch {
public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start).count(); }

private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start = Clock::now();
};

} // namespace nnc::runtime
