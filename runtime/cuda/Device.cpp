// The CUDA back end: PTX compiled by the driver, and launches replayed as graphs on one stream.
#include "runtime/core/Backend.h"
#include "runtime/cuda/Api.h"

#include <array>

namespace nnc::runtime::cuda {
namespace {

/// The most that a kernel's arguments can take.
constexpr size_t kArgumentBytes = 4096;

/// A stream in a device's primary context.
struct Queue {
  std::shared_ptr<const Api> api;
  Context context = nullptr;
  Stream stream = nullptr;
};

/// Gives the API with the context current, and restores the thread's own context afterwards. If
/// that fails, so does the next call.
class Current {
public:
  explicit Current(const Queue &queue)
      : api(*queue.api), pushed(api.contextPush.unchecked(queue.context) == kSuccess) {}
  Current(const Current &) = delete;
  Current &operator=(const Current &) = delete;
  ~Current() {
    if (Context popped = nullptr; pushed)
      api.contextPop.unchecked(&popped);
  }

  const Api *operator->() const { return &api; }

private:
  const Api &api;
  bool pushed;
};

/// Owns a handle, which the API's function `Destroy` frees.
template <typename Handle, auto Destroy>
struct Owned {
  explicit Owned(const Queue &queue) : queue(queue) {}
  Owned(const Owned &) = delete;
  Owned &operator=(const Owned &) = delete;
  ~Owned() {
    if (Current current(queue); handle)
      (*queue.api.*Destroy).unchecked(handle);
  }

  const Queue &queue;
  Handle handle{};
};

class CudaBuffer final : public Buffer {
public:
  CudaBuffer(const Queue &queue, uint64_t bytes) : queue(queue), memory(queue), bytes(bytes) {
    Current(queue)->memAlloc(&memory.handle, bytes);
  }

  void write(uint64_t offset, std::span<const std::byte> data) override {
    Current api(queue);
    api->copyToDevice(memory.handle + offset, data.data(), data.size(), queue.stream);
    api->streamSynchronize(queue.stream);
  }

  void read(uint64_t offset, std::span<std::byte> data) override {
    Current api(queue);
    api->copyToHost(data.data(), memory.handle + offset, data.size(), queue.stream);
    api->streamSynchronize(queue.stream);
  }

  void fill(uint8_t byte) override {
    Current api(queue);
    api->memset(memory.handle, byte, bytes, queue.stream);
    api->streamSynchronize(queue.stream);
  }

  Address *address() { return &memory.handle; }

private:
  const Queue &queue;
  Owned<Address, &Api::memFree> memory;
  uint64_t bytes;
};

class CudaKernel final : public Kernel {
public:
  CudaKernel(const Queue &queue, const std::string &ptx, const KernelSpec &spec)
      : module(queue), threads(spec.threads), sharedBytes(spec.sharedBytes) {
    Current api(queue);
    std::string log(size_t{16} << 10, '\0');
    std::array options{kJitErrorLogBuffer, kJitErrorLogBufferSizeBytes};
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the API passes numbers as pointers.
    std::array<void *, 2> values{log.data(), reinterpret_cast<void *>(log.size() - 1)};
    Result result = api->moduleLoad.unchecked(&module.handle, ptx.c_str(), options.size(),
                                              options.data(), values.data());
    if (result != kSuccess)
      fail(NNC_DEVICE_FAILED, "the driver cannot compile it: ", api->describe(result), "\n",
           log.c_str());
    api->moduleGetFunction(&function, module.handle, spec.symbol.c_str());
    // More than 48 KiB must be asked for.
    api->functionSetAttribute(function, kMaxDynamicSharedSizeBytes, static_cast<int>(sharedBytes));
    if (ptx.find("griddepcontrol.wait") != std::string::npos)
      launchEarly = api->launchWithAttributes();
  }

  void launch(const Queue &queue, const Launch &launch) const {
    std::vector<int32_t> words = launch.words;
    std::vector<void *> arguments;
    arguments.reserve(launch.buffers.size() + words.size());
    for (Buffer *buffer : launch.buffers)
      arguments.push_back(static_cast<CudaBuffer *>(buffer)->address());
    for (int32_t &word : words)
      arguments.push_back(&word);
    if (launchEarly) {
      LaunchAttribute overlap{kProgrammaticStreamSerialization, {1}};
      LaunchConfig config{
          {launch.workgroups, 1, 1}, {threads, 1, 1}, sharedBytes, queue.stream, &overlap, 1};
      return (*launchEarly)(&config, function, arguments.data(), nullptr);
    }
    queue.api->launchKernel(function, launch.workgroups, 1, 1, threads, 1, 1, sharedBytes,
                            queue.stream, arguments.data(), nullptr);
  }

private:
  Owned<Module, &Api::moduleUnload> module;
  Function function = nullptr;
  uint32_t threads;
  uint32_t sharedBytes;
  /// Set if the kernel itself waits for the launch before it, and so may start during that one.
  std::optional<Api::LaunchWithAttributes> launchEarly;
};

class CudaGraph final : public Recording {
public:
  CudaGraph(const Queue &queue, std::span<const Launch> launches)
      : queue(queue), executable(queue) {
    Current api(queue);
    Owned<Graph, &Api::graphDestroy> graph(queue);
    api->streamBeginCapture(queue.stream, kCaptureThreadLocal);
    try {
      for (const Launch &launch : launches)
        static_cast<const CudaKernel *>(launch.kernel)->launch(queue, launch);
    } catch (...) {
      api->streamEndCapture.unchecked(queue.stream, &graph.handle);
      throw;
    }
    api->streamEndCapture(queue.stream, &graph.handle);
    api->graphInstantiate(&executable.handle, graph.handle, 0);
  }

  void submit() override { Current(queue)->graphLaunch(executable.handle, queue.stream); }

private:
  const Queue &queue;
  Owned<GraphExec, &Api::graphExecDestroy> executable;
};

class CudaDevice final : public Device {
public:
  CudaDevice(std::shared_ptr<const Api> api, Ordinal ordinal)
      : queue{.api = std::move(api)}, ordinal(ordinal) {
    queue.api->primaryContextRetain(&queue.context, ordinal);
    try {
      Current(queue)->streamCreate(&queue.stream, kStreamNonBlocking);
    } catch (...) {
      queue.api->primaryContextRelease.unchecked(ordinal);
      throw;
    }
  }
  CudaDevice(const CudaDevice &) = delete;
  CudaDevice &operator=(const CudaDevice &) = delete;
  ~CudaDevice() override {
    Current(queue)->streamDestroy.unchecked(queue.stream);
    queue.api->primaryContextRelease.unchecked(ordinal);
  }

  std::unique_ptr<Buffer> allocate(uint64_t bytes) override {
    return std::make_unique<CudaBuffer>(queue, bytes);
  }

  std::unique_ptr<Kernel> load(const std::string &code, const KernelSpec &spec,
                               const Requirements &) override {
    return std::make_unique<CudaKernel>(queue, code, spec);
  }

  std::unique_ptr<Recording> record(std::span<const Launch> launches) override {
    return std::make_unique<CudaGraph>(queue, launches);
  }

  void wait() override { Current(queue)->streamSynchronize(queue.stream); }

private:
  Queue queue;
  Ordinal ordinal;
};

class CudaDriver final : public Driver {
public:
  CudaDriver() { api->init(0); }

  std::vector<DeviceFacts> devices() override {
    int count = 0;
    api->deviceGetCount(&count);
    std::vector<DeviceFacts> list;
    list.reserve(count);
    for (int index = 0; index < count; ++index)
      list.push_back(describe(ordinalOf(index)));
    return list;
  }

  std::unique_ptr<Device> open(size_t index) override {
    return std::make_unique<CudaDevice>(api, ordinalOf(static_cast<int>(index)));
  }

private:
  Ordinal ordinalOf(int index) const {
    Ordinal ordinal = 0;
    api->deviceGet(&ordinal, index);
    return ordinal;
  }

  DeviceFacts describe(Ordinal ordinal) const {
    auto attribute = [&](int which) {
      int value = 0;
      api->deviceGetAttribute(&value, which, ordinal);
      return static_cast<uint32_t>(value);
    };
    std::array<char, 256> name{};
    api->deviceGetName(name.data(), name.size() - 1, ordinal);
    return {.name = name.data(),
            .kind = NNC_DEVICE_GPU,
            .units = attribute(kMultiprocessorCount),
            .maxThreads = attribute(kMaxThreadsPerBlock),
            .maxSharedBytes = attribute(kMaxSharedMemoryPerBlockOptIn),
            .maxBindings = (kArgumentBytes - kMaxWords * sizeof(int32_t)) / sizeof(Address),
            .maxWorkgroups = attribute(kMaxGridDimX),
            .computeCapability =
                attribute(kComputeCapabilityMajor) * 10 + attribute(kComputeCapabilityMinor),
            .subgroupSizes = {32}};
  }

  std::shared_ptr<const Api> api = std::make_shared<Api>();
};

} // namespace
} // namespace nnc::runtime::cuda

std::unique_ptr<nnc::runtime::Driver> nnc::runtime::loadCudaDriver(const DriverOptions &) {
  return std::make_unique<cuda::CudaDriver>();
}
