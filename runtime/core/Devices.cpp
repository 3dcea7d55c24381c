#include "runtime/core/Devices.h"

#include <algorithm>
#include <array>
#include <cctype>

namespace nnc::runtime {
namespace {

struct Backend {
  const char *api;
  std::unique_ptr<Driver> (*load)(const DriverOptions &);
};

[[maybe_unused]] std::unique_ptr<Driver> loadNothing(const DriverOptions &) {
  fail(NNC_NO_DEVICE, "this runtime was built without that back end");
}

#ifdef NNC_WITHOUT_VULKAN
constexpr auto kLoadVulkan = loadNothing;
#else
constexpr auto kLoadVulkan = loadVulkanDriver;
#endif
#ifdef NNC_WITHOUT_OPENCL
constexpr auto kLoadOpenCl = loadNothing;
#else
constexpr auto kLoadOpenCl = loadOpenClDriver;
#endif
#ifdef NNC_WITHOUT_WEBGPU
constexpr auto kLoadWebGpu = loadNothing;
#else
constexpr auto kLoadWebGpu = loadWebGpuDriver;
#endif

/// Among devices of one kind, the earlier API is the faster.
constexpr std::array kBackends{
    Backend{.api = "cuda", .load = loadCudaDriver},
    Backend{.api = "metal", .load = loadMetalDriver},
    Backend{.api = "vulkan", .load = kLoadVulkan},
    Backend{.api = "opencl", .load = kLoadOpenCl},
    Backend{.api = "webgpu", .load = kLoadWebGpu},
    Backend{.api = "cpu", .load = loadCpuDriver},
};

const Backend &backendFor(const std::string &api) {
  auto backend = std::ranges::find(kBackends, api, &Backend::api);
  if (backend == kBackends.end())
    fail(NNC_NO_DEVICE, "this runtime has no back end for the API '", api, "'");
  return *backend;
}

void sortBestFirst(std::vector<FoundDevice> &devices) {
  std::ranges::sort(devices, {}, [](const FoundDevice &device) {
    auto backend = std::ranges::find(kBackends, device.api, &Backend::api);
    return std::tuple(device.facts.kind, backend, device.facts.integrated, device.index);
  });
}

std::vector<FoundDevice> findDevices(const char *api, Driver &driver) {
  std::vector<FoundDevice> found;
  for (DeviceFacts &facts : driver.devices())
    found.push_back({.api = api, .index = found.size(), .facts = std::move(facts)});
  if (found.empty())
    fail(NNC_NO_DEVICE, "the driver has no usable device");
  sortBestFirst(found);
  return found;
}

const FoundDevice &findByName(const std::vector<FoundDevice> &devices, const std::string &name) {
  for (size_t position = 0; position < devices.size(); ++position)
    if (name.empty() || name == std::to_string(position))
      return devices[position];

  auto sameLetter = [](unsigned char a, unsigned char b) {
    return std::tolower(a) == std::tolower(b);
  };
  // One digit is a position, even where some name holds it.
  bool isPosition = name.size() == 1 && std::isdigit(static_cast<unsigned char>(name[0]));
  std::vector<std::string> names;
  for (const FoundDevice &device : devices) {
    if (!isPosition && !std::ranges::search(device.facts.name, name, sameLetter).empty())
      return device;
    names.push_back(device.facts.name);
  }
  fail(NNC_NO_DEVICE, "none matches '", name, "'; there is ", join(names));
}

/// 0 if the device does not fit.
uint32_t runProbe(Device &device, const BundleFiles &files, const Variant &variant) {
  const DispatchSpec &dispatch =
      std::ranges::find(variant.entries, kProbeEntry, &EntrySpec::name)->dispatches.front();
  const KernelSpec &spec = variant.kernels[dispatch.kernel];
  std::unique_ptr<Kernel> kernel = within(spec.file.string(), [&] {
    return device.load(files.read(spec.file), spec, variant.requirements);
  });
  std::unique_ptr<Buffer> result = device.allocate(kBufferAlignment);
  Launch launch{
      .kernel = kernel.get(), .buffers = {result.get()}, .workgroups = 1, .words = dispatch.words};
  std::unique_ptr<Recording> recording = device.record({&launch, 1});
  recording->submit();
  uint32_t found = 0;
  result->read(0, std::as_writable_bytes(std::span(&found, 1)));
  return found;
}

} // namespace

std::vector<std::string> unmetRequirements(const Schedule &schedule, const DeviceFacts &facts) {
  const Requirements &needs = schedule.requirements;
  std::vector<std::string> unmet;
  auto atLeast = [&](uint64_t need, uint64_t have, const std::string &what) {
    if (need > have)
      unmet.push_back(concat(need, " ", what, " (the device has ", have, ")"));
  };
  auto lacks = [](const auto &list, const auto &item) { return !std::ranges::count(list, item); };

  atLeast(needs.threads, facts.maxThreads, "threads in a workgroup");
  atLeast(needs.sharedBytes, facts.maxSharedBytes, "bytes of shared memory");
  atLeast(needs.bindings, facts.maxBindings, "buffers in a kernel");
  for (const BufferSpec &buffer : schedule.buffers)
    atLeast(buffer.bytes + buffer.bytesPerRow, facts.maxBufferBytes,
            "bytes in one buffer, for '" + buffer.name + "'");
  if (needs.shaderF16 && !facts.shaderF16)
    unmet.emplace_back("the feature shader-f16");
  if (needs.computeQueue && !facts.computeQueue)
    unmet.emplace_back("a queue without graphics");
  if (uint32_t need = needs.computeCapability, have = facts.computeCapability; need > have)
    unmet.push_back(concat("compute capability ", need / 10, ".", need % 10, " (the device has ",
                           have / 10, ".", have % 10, ")"));
  if (uint32_t most = needs.maxComputeCapability, have = facts.computeCapability; most < have)
    unmet.push_back(concat("a compute capability of at most ", most / 10, ".", most % 10,
                           " (the device has ", have / 10, ".", have % 10, ")"));
  if (needs.subgroupSize && lacks(facts.subgroupSizes, needs.subgroupSize))
    unmet.push_back(concat("full subgroups of ", needs.subgroupSize, " threads"));
  else if (uint64_t size = needs.subgroupSize; size && needs.threads <= facts.maxThreads)
    atLeast((needs.threads + size - 1) / size, facts.maxSubgroups, "subgroups in a workgroup");
  if (needs.minSubgroupSize > facts.minSubgroupSize)
    unmet.push_back(concat("subgroups of at least ", needs.minSubgroupSize, " threads"));
  if (uint32_t n = needs.cooperativeMatrix; n && lacks(facts.cooperativeMatrixSizes, n))
    unmet.push_back(concat(n, "x", n, "x", n, " cooperative matrices of f16"));
  else if (needs.cooperativeBf16 && lacks(facts.cooperativeBf16Sizes, n))
    unmet.push_back(concat(n, "x", n, "x", n, " cooperative matrices of bf16"));
  if (!needs.architecture.empty() && needs.architecture != facts.architecture)
    unmet.push_back("the architecture " + needs.architecture);
  for (const std::string &feature : needs.cpuFeatures)
    if (lacks(facts.cpuFeatures, feature))
      unmet.push_back("the CPU feature " + feature);
  for (const std::string &key : needs.unknown)
    unmet.push_back("'" + key + "', which this runtime does not know");
  return unmet;
}

Survey surveyDevices() {
  Survey survey;
  for (const Backend &backend : kBackends) {
    try {
      for (FoundDevice &device : findDevices(backend.api, *backend.load({})))
        survey.devices.push_back(std::move(device));
    } catch (const Error &error) {
      survey.missing.push_back({.api = backend.api, .reason = error.what()});
    }
  }
  sortBestFirst(survey.devices);
  return survey;
}

OpenDevice openDevice(const std::string &api, const std::string &name,
                      const DriverOptions &options) {
  const Backend &backend = backendFor(api);
  return within("no " + api + " device", [&] {
    std::unique_ptr<Driver> driver = backend.load(options);
    FoundDevice found = findByName(findDevices(backend.api, *driver), name);
    return OpenDevice{found, driver->open(found.index)};
  });
}

HostDevice findHostDevice(const nnc_host_desc &host) {
  const Backend &backend = backendFor(required(host.api, "api"));
  return within(concat("cannot use the host's ", backend.api, " device"), [&] {
    std::unique_ptr<Driver> driver = backend.load({.host = &host});
    FoundDevice found = findDevices(backend.api, *driver).front();
    return HostDevice{found, std::move(driver)};
  });
}

const Variant &chooseVariant(const Manifest &manifest, const FoundDevice &device,
                             const std::string &name,
                             const std::function<bool(const Variant &)> &passesProbe) {
  if (manifest.api != device.api)
    fail(NNC_INVALID_ARGUMENT, "the bundle is for ", manifest.api, ", but the device is a ",
         device.api, " device");
  std::vector<std::string> names, refusals;
  for (const Variant &variant : manifest.variants) {
    names.push_back(variant.name);
    if (!name.empty() && variant.name != name)
      continue;
    std::vector<std::string> unmet = unmetRequirements(variant, device.facts);
    if (unmet.empty() && variant.requirements.probe && !passesProbe(variant))
      unmet.emplace_back(variant.requirements.cooperativeMatrix
                             ? "a layout of cooperative matrices that this driver does not have"
                             : "f16 arithmetic that keeps subnormal numbers");
    if (unmet.empty())
      return variant;
    refusals.push_back("variant '" + variant.name + "' needs " + join(unmet, " and "));
  }
  if (refusals.empty())
    fail(NNC_INVALID_ARGUMENT, "the bundle has no variant '", name, "'; it has ", join(names));
  fail(NNC_NO_DEVICE, device.facts.name, " cannot run the bundle: ", join(refusals, "; "));
}

Variant probeVariants(const Manifest &manifest, const OpenDevice &device, const std::string &name) {
  uint32_t found = 0;
  Variant chosen = chooseVariant(manifest, device, name, [&](const Variant &variant) {
    found = runProbe(*device.device, manifest.files, variant);
    return found != 0;
  });
  chosen.requirements.specialization = found;
  return chosen;
}

} // namespace nnc::runtime
