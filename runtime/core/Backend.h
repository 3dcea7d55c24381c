// What a back end provides. Each has a folder, and a line in the table in Devices.cpp.
#pragma once

#include "runtime/core/Error.h"
#include "runtime/core/Manifest.h"

#include <memory>
#include <span>

namespace nnc::runtime {

/// What a device is and can do. The core compares this with a variant's requirements.
struct DeviceFacts {
  std::string name;
  nnc_device_kind kind = NNC_DEVICE_GPU;
  /// A GPU that shares the host's memory, and so ranks after one with its own.
  bool integrated = false;
  uint32_t units = 1;
  uint64_t maxThreads = UINT64_MAX;
  uint64_t maxSharedBytes = UINT64_MAX;
  /// Beside the most words that a kernel can have.
  uint64_t maxBindings = UINT64_MAX;
  uint64_t maxBufferBytes = UINT64_MAX;
  uint64_t maxWorkgroups = INT32_MAX;
  uint32_t computeCapability = 0;
  /// The sizes that a kernel can ask for.
  std::vector<uint32_t> subgroupSizes;
  /// The least size that a kernel may get where it cannot ask; 0 if there are none, or it is
  /// unknown.
  uint32_t minSubgroupSize = 0;
  std::vector<uint32_t> cooperativeMatrixSizes;
  bool shaderF16 = false;
  std::string architecture;
  std::vector<std::string> cpuFeatures;
};

/// Copies and fills come after all submitted work, and have ended when they return.
class Buffer {
public:
  virtual ~Buffer() = default;
  virtual void write(uint64_t offset, std::span<const std::byte> data) = 0;
  virtual void read(uint64_t offset, std::span<std::byte> data) = 0;
  virtual void fill(uint8_t byte) = 0;
};

class Kernel {
public:
  virtual ~Kernel() = default;
};

struct Launch {
  Kernel *kernel;
  std::vector<Buffer *> buffers;
  uint32_t workgroups;
  std::vector<int32_t> words;
};

/// Launches in the form that the API replays fastest.
class Recording {
public:
  virtual ~Recording() = default;
  /// Queues the launches, each of which sees all earlier writes.
  virtual void submit() = 0;
};

/// Used by one thread at a time. It outlives what it makes, which is destroyed only when idle.
class Device {
public:
  virtual ~Device() = default;
  /// `bytes` is a multiple of 16, and not 0.
  virtual std::unique_ptr<Buffer> allocate(uint64_t bytes) = 0;
  virtual std::unique_ptr<Kernel> load(const std::string &code, const KernelSpec &spec,
                                       const Requirements &requirements) = 0;
  virtual std::unique_ptr<Recording> record(std::span<const Launch> launches) = 0;
  virtual void wait() = 0;
};

/// A loaded API. The devices that it opens do not need it to stay.
class Driver {
public:
  virtual ~Driver() = default;
  virtual std::vector<DeviceFacts> devices() = 0;
  virtual std::unique_ptr<Device> open(size_t index) = 0;
};

struct DriverOptions {
  bool validate = false;
};

// These fail with the reason why the API is not there.
std::unique_ptr<Driver> loadCpuDriver(const DriverOptions &options);
std::unique_ptr<Driver> loadCudaDriver(const DriverOptions &options);
std::unique_ptr<Driver> loadMetalDriver(const DriverOptions &options);
std::unique_ptr<Driver> loadOpenClDriver(const DriverOptions &options);
std::unique_ptr<Driver> loadVulkanDriver(const DriverOptions &options);
std::unique_ptr<Driver> loadWebGpuDriver(const DriverOptions &options);

} // namespace nnc::runtime
