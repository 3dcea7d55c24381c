// The C API's launcher: a variant's kernels, and no memory.
#include "runtime/core/Handles.h"

using namespace nnc::runtime;

struct nnc_launcher {
  void load();
  void run(const nnc_launch_desc &desc);

  std::shared_ptr<SharedDevice> device;
  std::shared_ptr<const Manifest> manifest;
  Variant variant;
  /// What the variant is filled in for.
  std::vector<uint32_t> sizes;
  std::optional<KernelSet> kernels;
};

void nnc_launcher::load() {
  Device &opened = *device->open.device;
  sizes = manifest->formulas.tuned.sizes;
  for (VariantQueue queue(*manifest, device->open, "");;) {
    variant = queue.front(probeOn(opened, manifest->files));
    kernels.emplace(opened, manifest->files, variant, nnc_model_desc{});
    try {
      for (const EntrySpec &entry : variant.entries)
        kernels->load(entry.dispatches);
      return;
    } catch (const Error &error) {
      if (!error.isRefusal)
        throw;
      queue.dropFront(error);
    }
  }
}

void nnc_launcher::run(const nnc_launch_desc &desc) {
  const DeviceFacts &facts = device->open.facts;
  const Formulas &formulas = manifest->formulas;
  std::span changes(desc.size_count ? required(desc.sizes, "sizes") : nullptr, desc.size_count);
  if (std::vector<uint32_t> next = formulas.change(formulas.tuned.sizes, changes); next != sizes) {
    fillGaps(variant, formulas.evaluate(next));
    sizes = std::move(next);
  }
  const EntrySpec &entry = entryNamed(variant, required(desc.entry, "entry"));
  if (uint32_t most = batchLimit(variant, entry, facts); desc.batch == 0 || desc.batch > most)
    fail(NNC_INVALID_ARGUMENT, "on ", facts.name, ", '", entry.name, "' takes from 1 to ", most,
         " rows, not ", desc.batch);
  if (desc.address_count != variant.buffers.size())
    fail(NNC_INVALID_ARGUMENT, "the variant has ", variant.buffers.size(), " buffers, not ",
         desc.address_count);

  std::vector<Region> regions;
  for (uint64_t address : std::span(required(desc.addresses, "addresses"), desc.address_count))
    regions.emplace_back(nnc_buffer{.handle = address});
  std::vector<Launch> launches;
  forEachLaunch(entry.dispatches, [&](const DispatchSpec &dispatch, uint64_t turn) {
    Launch &launch =
        launches.emplace_back(Launch{.kernel = (*kernels)[dispatch.kernel].get(),
                                     .workgroups = fastestGrid(dispatch.grid, desc.batch, facts),
                                     .words = dispatch.wordsAt(turn)});
    for (size_t index : dispatch.buffers) {
      if (desc.addresses[index] == 0 || desc.addresses[index] % kBufferAlignment != 0)
        fail(NNC_INVALID_ARGUMENT, "the address of '", variant.buffers[index].name,
             "' must be a multiple of ", kBufferAlignment, ", and not 0");
      launch.buffers.push_back(&regions[index]);
    }
  });
  device->open.device->launch(launches, desc.stream);
}

nnc_error *nnc_launcher_create(nnc_device *device, const nnc_bundle *bundle,
                               nnc_launcher **out_launcher) {
  return create(out_launcher, [&](nnc_launcher &launcher) {
    launcher.device = required(device, "device")->shared;
    launcher.manifest = required(bundle, "bundle")->manifest;
    std::scoped_lock lock(launcher.device->mutex);
    launcher.load();
  });
}

const char *nnc_launcher_variant(const nnc_launcher *launcher) {
  return launcher->variant.name.c_str();
}

nnc_error *nnc_launcher_run(nnc_launcher *launcher, const nnc_launch_desc *desc) {
  return guard([&] {
    std::scoped_lock lock(required(launcher, "launcher")->device->mutex);
    launcher->run(complete(desc));
  });
}

void nnc_launcher_destroy(nnc_launcher *launcher) {
  if (launcher) {
    std::scoped_lock lock(launcher->device->mutex);
    launcher->kernels.reset();
  }
  delete launcher;
}
