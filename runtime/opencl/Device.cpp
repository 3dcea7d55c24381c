// The OpenCL back end: source compiled by the driver, and launches on one in-order queue.
#include "runtime/core/Backend.h"
#include "runtime/opencl/Compiler.h"

#include <CL/cl_ext.h>
#include <algorithm>
#include <array>
#include <deque>

namespace nnc::runtime::opencl {
namespace {

/// Keeps the device busy, while bounding the memory that a driver spends on queued launches.
constexpr size_t kSubmissionsInFlight = 4;

struct Queue {
  Queue(std::shared_ptr<const Api> api, cl_device_id device)
      : cl(std::move(api)),
        context(Api::make("open the device", cl->clCreateContext, cl->clReleaseContext, nullptr, 1,
                          &device, nullptr, nullptr)),
        commands(Api::make("make a queue", cl->clCreateCommandQueue, cl->clReleaseCommandQueue,
                           context.get(), device, 0)) {}

  /// Some drivers report a kernel's failure only through its event, and not from clFinish.
  void waitUntilInFlight(size_t submissions) {
    while (inFlight.size() > submissions) {
      Owned<cl_event> oldest = std::move(inFlight.front());
      inFlight.pop_front();
      cl_event event = oldest.get();
      check(cl->clWaitForEvents(1, &event), "finish its work");
    }
  }

  void finish() {
    check(cl->clFinish(commands.get()), "finish its work");
    waitUntilInFlight(0);
  }

  std::shared_ptr<const Api> cl;
  Owned<cl_context> context;
  Owned<cl_command_queue> commands;
  /// The last launch of each submission, oldest first.
  std::deque<Owned<cl_event>> inFlight;
};

class OpenClBuffer final : public Buffer {
public:
  OpenClBuffer(Queue &queue, uint64_t bytes)
      : queue(queue), bytes(bytes),
        memory(Api::make("make a buffer", queue.cl->clCreateBuffer, queue.cl->clReleaseMemObject,
                         queue.context.get(), CL_MEM_READ_WRITE, bytes, nullptr)) {}

  void write(uint64_t offset, std::span<const std::byte> data) override {
    check(queue.cl->clEnqueueWriteBuffer(queue.commands.get(), handle(), CL_TRUE, offset,
                                         data.size(), data.data(), 0, nullptr, nullptr),
          "write a buffer");
    queue.waitUntilInFlight(0);
  }

  void read(uint64_t offset, std::span<std::byte> data) override {
    check(queue.cl->clEnqueueReadBuffer(queue.commands.get(), handle(), CL_TRUE, offset,
                                        data.size(), data.data(), 0, nullptr, nullptr),
          "read a buffer");
    queue.waitUntilInFlight(0);
  }

  void fill(uint8_t byte) override {
    uint32_t word = byte * 0x01010101U;
    check(queue.cl->clEnqueueFillBuffer(queue.commands.get(), handle(), &word, sizeof word, 0,
                                        bytes, 0, nullptr, nullptr),
          "fill a buffer");
    queue.finish();
  }

  cl_mem handle() const { return memory.get(); }

private:
  Queue &queue;
  uint64_t bytes;
  Owned<cl_mem> memory;
};

class OpenClKernel final : public Kernel {
public:
  /// The kernel keeps its program alive.
  OpenClKernel(const Api &cl, cl_program program, const KernelSpec &spec)
      : threads(spec.threads), action("launch '" + spec.symbol + "'"),
        kernel(Api::make("load '" + spec.symbol + "'", cl.clCreateKernel, cl.clReleaseKernel,
                         program, spec.symbol.c_str())) {}

  void launch(const Queue &queue, const Launch &launch, cl_event *done) const {
    for (cl_uint binding = 0; binding < launch.buffers.size(); ++binding) {
      cl_mem memory = static_cast<OpenClBuffer *>(launch.buffers[binding])->handle();
      check(queue.cl->clSetKernelArg(kernel.get(), binding, sizeof(cl_mem),
                                     static_cast<const void *>(&memory)),
            action);
    }
    for (cl_uint position = launch.buffers.size(); int32_t word : launch.words)
      check(queue.cl->clSetKernelArg(kernel.get(), position++, sizeof word, &word), action);
    size_t allThreads = threads * launch.workgroups;
    check(queue.cl->clEnqueueNDRangeKernel(queue.commands.get(), kernel.get(), 1, nullptr,
                                           &allThreads, &threads, 0, nullptr, done),
          action);
  }

private:
  size_t threads;
  std::string action;
  Owned<cl_kernel> kernel;
};

/// OpenCL 1.2 has no command buffers, so each submission queues the launches again.
class OpenClRecording final : public Recording {
public:
  OpenClRecording(Queue &queue, std::span<const Launch> launches)
      : queue(queue), launches(launches.begin(), launches.end()) {}

  void submit() override {
    queue.waitUntilInFlight(kSubmissionsInFlight - 1);
    cl_event done = nullptr;
    for (const Launch &launch : launches)
      static_cast<const OpenClKernel *>(launch.kernel)
          ->launch(queue, launch, &launch == &launches.back() ? &done : nullptr);
    if (done)
      queue.inFlight.emplace_back(done, queue.cl->clReleaseEvent);
    check(queue.cl->clFlush(queue.commands.get()), "start its work");
  }

private:
  Queue &queue;
  std::vector<Launch> launches;
};

class OpenClDevice final : public Device {
public:
  OpenClDevice(std::shared_ptr<const Api> api, cl_device_id device)
      : queue(std::move(api), device), compiler(*queue.cl, queue.context.get(), device) {}

  std::unique_ptr<Buffer> allocate(uint64_t bytes) override {
    return std::make_unique<OpenClBuffer>(queue, bytes);
  }

  std::unique_ptr<Kernel> load(const std::string &code, const KernelSpec &spec,
                               const Requirements &) override {
    return std::make_unique<OpenClKernel>(*queue.cl, compiler.build(code).get(), spec);
  }

  std::unique_ptr<Recording> record(std::span<const Launch> launches) override {
    return std::make_unique<OpenClRecording>(queue, launches);
  }

  void wait() override { queue.finish(); }

private:
  Queue queue;
  Compiler compiler;
};

class OpenClDriver final : public Driver {
public:
  OpenClDriver() {
    cl_uint count = 0;
    cl_int status = cl->clGetPlatformIDs(0, nullptr, &count);
    if (status == CL_PLATFORM_NOT_FOUND_KHR || (status == CL_SUCCESS && count == 0))
      fail(NNC_NO_DEVICE, "no OpenCL driver is installed");
    check(status, "list its platforms");
    std::vector<cl_platform_id> platforms(count);
    check(cl->clGetPlatformIDs(count, platforms.data(), nullptr), "list its platforms");
    for (cl_platform_id platform : platforms)
      addDevices(platform);
  }

  std::vector<DeviceFacts> devices() override {
    std::vector<DeviceFacts> list;
    list.reserve(handles.size());
    for (cl_device_id device : handles)
      list.push_back(describe(device));
    return list;
  }

  std::unique_ptr<Device> open(size_t index) override {
    return std::make_unique<OpenClDevice>(cl, handles[index]);
  }

private:
  /// A platform that fails, as one does whose hardware is absent, must not hide the others.
  void addDevices(cl_platform_id platform) {
    cl_uint count = 0;
    if (cl->clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count) != CL_SUCCESS)
      return;
    std::vector<cl_device_id> found(count);
    if (cl->clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, found.data(), nullptr) ==
        CL_SUCCESS)
      std::ranges::copy_if(found, std::back_inserter(handles),
                           [&](cl_device_id device) { return isUsable(device); });
  }

  bool isUsable(cl_device_id device) const {
    if (!ask<cl_bool>(device, CL_DEVICE_AVAILABLE) ||
        !ask<cl_bool>(device, CL_DEVICE_COMPILER_AVAILABLE))
      return false;
    std::string language = Api::text(cl->clGetDeviceInfo, device, CL_DEVICE_OPENCL_C_VERSION);
    return !language.starts_with("OpenCL C 1.0") && !language.starts_with("OpenCL C 1.1");
  }

  /// Zero if the driver does not say.
  template <typename Value>
  Value ask(cl_device_id device, cl_device_info which) const {
    Value value{};
    cl->clGetDeviceInfo(device, which, sizeof value, &value, nullptr);
    return value;
  }

  DeviceFacts describe(cl_device_id device) const {
    bool onCpu = ask<cl_device_type>(device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU;
    auto threadsByAxis = ask<std::array<size_t, 8>>(device, CL_DEVICE_MAX_WORK_ITEM_SIZES);
    size_t argumentBytes = ask<size_t>(device, CL_DEVICE_MAX_PARAMETER_SIZE);
    argumentBytes -= std::min(argumentBytes, kMaxWords * sizeof(int32_t));
    return {.name = Api::text(cl->clGetDeviceInfo, device, CL_DEVICE_NAME),
            .kind = onCpu ? NNC_DEVICE_SOFTWARE : NNC_DEVICE_GPU,
            .integrated = onCpu || ask<cl_bool>(device, CL_DEVICE_HOST_UNIFIED_MEMORY),
            .units = std::max(ask<cl_uint>(device, CL_DEVICE_MAX_COMPUTE_UNITS), 1U),
            .maxThreads =
                std::min(ask<size_t>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE), threadsByAxis[0]),
            .maxSharedBytes = ask<cl_ulong>(device, CL_DEVICE_LOCAL_MEM_SIZE),
            .maxBindings = argumentBytes / sizeof(cl_ulong),
            .maxBufferBytes = ask<cl_ulong>(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE)};
  }

  std::shared_ptr<const Api> cl = std::make_shared<Api>();
  std::vector<cl_device_id> handles;
};

} // namespace
} // namespace nnc::runtime::opencl

std::unique_ptr<nnc::runtime::Driver> nnc::runtime::loadOpenClDriver(const DriverOptions &) {
  return std::make_unique<opencl::OpenClDriver>();
}
