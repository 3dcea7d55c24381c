// PTX compiled by the driver, and launches replayed as graphs on one stream.
#include "runtime/cuda/Device.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <list>

namespace nnc::runtime::cuda {
namespace {

Address addressOf(const nnc_buffer &place) { return place.handle + place.offset; }

class CudaBuffer final : public Buffer {
public:
  CudaBuffer(const Queue &queue, uint64_t bytes) : queue(queue), memory(queue) {
    Current(queue)->memAlloc(&memory.handle, bytes);
    place = {.handle = memory.handle, .size = bytes};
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
    api->memset(memory.handle, byte, place.size, queue.stream);
    api->streamSynchronize(queue.stream);
  }

private:
  const Queue &queue;
  Owned<Address, &Api::memFree> memory;
};

/// Copies on a stream of its own, from pinned memory: only such copies overlap with kernels.
class CudaUploader final : public Uploader {
public:
  explicit CudaUploader(const Queue &queue)
      : queue(queue), stream(queue), retired(queue), pinned(queue) {
    Current api(queue);
    api->streamCreate(&stream.handle, kStreamNonBlocking);
    api->eventCreate(&retired.handle, kEventDisableTiming);
    api->memAllocHost(&pinned.handle, 2 * kPieceBytes);
  }

  void retire() override { Current(queue)->eventRecord(retired.handle, queue.stream); }

  /// The host fills one half of the pinned memory while the device reads the other.
  void write(Buffer &buffer, uint64_t offset, std::span<const std::byte> data) override {
    Current api(queue);
    api->eventSynchronize(retired.handle);
    for (size_t done = 0; done < data.size(); done += kPieceBytes) {
      size_t bytes = std::min(kPieceBytes, data.size() - done);
      std::byte *half = static_cast<std::byte *>(pinned.handle) + done % (2 * kPieceBytes);
      std::memcpy(half, &data[done], bytes);
      api->streamSynchronize(stream.handle);
      api->copyToDevice(addressOf(buffer.place) + offset + done, half, bytes, stream.handle);
    }
    api->streamSynchronize(stream.handle);
  }

private:
  static constexpr size_t kPieceBytes = size_t{4} << 20;

  const Queue &queue;
  Owned<Stream, &Api::streamDestroy> stream;
  Owned<Event, &Api::eventDestroy> retired;
  Owned<void *, &Api::memFreeHost> pinned;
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
      throw Error(
          NNC_DEVICE_FAILED,
          concat("the driver cannot compile it: ", api->describe(result), "\n", log.c_str()),
          /*isRefusal=*/std::ranges::count(kRefusals, result) != 0);
    api->moduleGetFunction(&function, module.handle, spec.symbol.c_str());
    // More than 48 KiB must be asked for.
    api->functionSetAttribute(function, kMaxDynamicSharedSizeBytes, static_cast<int>(sharedBytes));
    if (ptx.find("griddepcontrol.wait") != std::string::npos)
      launchEarly = api->launchWithAttributes();
  }

  /// Spills go to local memory, but the driver does not count them.
  KernelStatistics statistics() const override {
    auto attribute = [&](int which) {
      int value = 0;
      Current(module.queue)->functionGetAttribute(&value, which, function);
      return static_cast<uint64_t>(value);
    };
    KernelStatistics found{.registers = attribute(kRegisterCount),
                           .scratchBytes = attribute(kLocalSizeBytes),
                           .subgroupSize = kWarpSize};
    if (found.scratchBytes == 0U)
      found.spills = 0;
    return found;
  }

  void launch(const Api &api, Stream stream, uint32_t workgroups, void **arguments,
              bool mayStartEarly) const {
    if (launchEarly && mayStartEarly) {
      LaunchAttribute overlap{kProgrammaticStreamSerialization, {1}};
      LaunchConfig config{{workgroups, 1, 1}, {threads, 1, 1}, sharedBytes, stream, &overlap, 1};
      return (*launchEarly)(&config, function, arguments, nullptr);
    }
    api.launchKernel(function, workgroups, 1, 1, threads, 1, 1, sharedBytes, stream, arguments,
                     nullptr);
  }

private:
  Owned<Module, &Api::moduleUnload> module;
  Function function = nullptr;
  uint32_t threads;
  uint32_t sharedBytes;
  /// Set if the kernel itself waits for the launch before it, and so may start during that one.
  std::optional<Api::LaunchWithAttributes> launchEarly;
};

/// A launch with its arguments as the driver takes them.
class Call {
public:
  explicit Call(const Launch &launch)
      : kernel(*static_cast<const CudaKernel *>(launch.kernel)), workgroups(launch.workgroups),
        words(launch.words) {
    for (const Region *buffer : launch.buffers)
      addresses.push_back(addressOf(buffer->place));
    for (Address &address : addresses)
      arguments.push_back(&address);
    for (int32_t &word : words)
      arguments.push_back(&word);
  }
  Call(const Call &) = delete;
  Call &operator=(const Call &) = delete;

  void launch(const Api &api, Stream stream, bool mayStartEarly) {
    kernel.launch(api, stream, workgroups, arguments.data(), mayStartEarly);
  }

private:
  const CudaKernel &kernel;
  uint32_t workgroups;
  std::vector<Address> addresses;
  std::vector<int32_t> words;
  std::vector<void *> arguments;
};

class CudaGraph final : public Recording {
public:
  CudaGraph(const Queue &queue, Stream capturing, std::span<const Launch> launches)
      : queue(queue), calls(launches.begin(), launches.end()), executable(queue) {
    Current api(queue);
    Owned<Graph, &Api::graphDestroy> graph(queue);
    api->streamBeginCapture(capturing, kCaptureThreadLocal);
    try {
      for (Call &call : calls)
        call.launch(*queue.api, capturing, /*mayStartEarly=*/true);
    } catch (...) {
      api->streamEndCapture.unchecked(capturing, &graph.handle);
      throw;
    }
    api->streamEndCapture(capturing, &graph.handle);
    api->graphInstantiate(&executable.handle, graph.handle, 0);
  }

  void submit() override { Current(queue)->graphLaunch(executable.handle, queue.stream); }

  /// Plain launches, which the host can capture in a graph of its own. The first waits in full for
  /// the host's kernel.
  void encode(void *stream) override {
    Current current(queue);
    for (Call &call : calls)
      call.launch(*queue.api, static_cast<Stream>(stream), &call != &calls.front());
  }

private:
  const Queue &queue;
  std::list<Call> calls;
  Owned<GraphExec, &Api::graphExecDestroy> executable;
};

class CudaCopies final : public Recording {
public:
  CudaCopies(const Queue &queue, std::span<const Copy> copies)
      : queue(queue), copies(copies.begin(), copies.end()) {}

  void submit() override { encode(queue.stream); }

  void encode(void *stream) override {
    Current api(queue);
    for (const Copy &copy : copies)
      api->copyOnDevice(addressOf(copy.to), addressOf(copy.from), copy.to.size,
                        static_cast<Stream>(stream));
  }

private:
  const Queue &queue;
  std::vector<Copy> copies;
};

struct PrimaryContext {
  PrimaryContext(std::shared_ptr<const Api> loaded, Ordinal ordinal)
      : api(std::move(loaded)), ordinal(ordinal) {
    api->primaryContextRetain(&context, ordinal);
  }
  PrimaryContext(const PrimaryContext &) = delete;
  PrimaryContext &operator=(const PrimaryContext &) = delete;
  ~PrimaryContext() { api->primaryContextRelease.unchecked(ordinal); }

  std::shared_ptr<const Api> api;
  Ordinal ordinal;
  Context context = nullptr;
};

class CudaDevice final : public Device {
public:
  /// Without a `primary` context, the context and the stream are the host's.
  CudaDevice(Queue given, std::unique_ptr<PrimaryContext> retained)
      : primary(std::move(retained)), queue(std::move(given)), ownStream(queue) {
    Current(queue)->streamCreate(&ownStream.handle, kStreamNonBlocking);
    if (primary)
      queue.stream = ownStream.handle;
  }

  std::unique_ptr<Region> borrow(const nnc_buffer &place) override {
    checkAddress(place);
    return Device::borrow(place);
  }

  std::unique_ptr<Uploader> createUploader() override {
    return std::make_unique<CudaUploader>(queue);
  }

  std::unique_ptr<Buffer> allocate(uint64_t bytes) override {
    return std::make_unique<CudaBuffer>(queue, bytes);
  }

  std::unique_ptr<Kernel> load(const std::string &code, const KernelSpec &spec,
                               const Requirements &) override {
    return std::make_unique<CudaKernel>(queue, code, spec);
  }

  bool loadsInParallel() const override { return true; }

  std::unique_ptr<Recording> record(std::span<const Launch> launches) override {
    return std::make_unique<CudaGraph>(queue, ownStream.handle, launches);
  }

  std::unique_ptr<Recording> recordCopies(std::span<const Copy> copies) override {
    return std::make_unique<CudaCopies>(queue, copies);
  }

  void launch(std::span<const Launch> launches, void *stream) override {
    Current current(queue);
    for (const Launch &each : launches)
      Call(each).launch(*queue.api, static_cast<Stream>(stream), &each != launches.data());
  }

  void wait() override { Current(queue)->streamSynchronize(queue.stream); }

private:
  std::unique_ptr<PrimaryContext> primary;
  Queue queue;
  /// Graphs are captured here, since the host's stream may be one that cannot capture.
  Owned<Stream, &Api::streamDestroy> ownStream;
};

} // namespace

std::unique_ptr<Device> openDevice(std::shared_ptr<const Api> api, Ordinal ordinal) {
  auto primary = std::make_unique<PrimaryContext>(api, ordinal);
  Queue queue{.api = std::move(api), .context = primary->context};
  return std::make_unique<CudaDevice>(std::move(queue), std::move(primary));
}

std::unique_ptr<Device> adoptDevice(Queue queue) {
  return std::make_unique<CudaDevice>(std::move(queue), nullptr);
}

} // namespace nnc::runtime::cuda
