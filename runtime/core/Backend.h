// What a back end provides. Each has a folder, and a line in the table in Devices.cpp.
#pragma once

#include "runtime/core/Error.h"
#include "runtime/core/Manifest.h"

#include <memory>
#include <span>

namespace nnc::runtime {

/// Of every buffer's start and size.
constexpr uint32_t kBufferAlignment = 16;

/// Of a product of cooperative matrices: `rows` x `side` x `side`.
struct MatrixShape {
  uint32_t rows = 0;
  uint32_t side = 0;

  auto operator<=>(const MatrixShape &) const = default;
};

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
  /// Of the offset of a host's buffer.
  uint32_t bufferAlignment = kBufferAlignment;
  /// Whether a kernel may bind ranges of one buffer that overlap, if it uses no byte through both.
  bool bindsOverlaps = false;
  uint32_t computeCapability = 0;
  /// The sizes that a kernel can ask for, from the least up.
  std::vector<uint32_t> subgroupSizes;
  /// In a workgroup that asks for a size.
  uint64_t maxSubgroups = UINT32_MAX;
  /// The least size that a kernel may get where it cannot ask; 0 if there are none, or it is
  /// unknown.
  uint32_t minSubgroupSize = 0;
  /// Those with operands of f16, and sums of both f16 and f32.
  std::vector<MatrixShape> halfMatrices;
  /// Those of them whose operands can be of bf16.
  std::vector<MatrixShape> bfloatMatrices;
  bool shaderF16 = false;
  /// Whether kernels run on a queue that cannot draw.
  bool computeQueue = false;
  std::string architecture;
  std::vector<std::string> cpuFeatures;
  /// As a variant's `prefers` names it. Empty if it is none of those, as for a software device.
  std::string vendor;
  /// Whether the API's matrix instructions have hardware of their own.
  bool matrixUnit = false;
};

/// An API's handle as an nnc_buffer holds it.
template <typename Handle>
uint64_t toHandle(Handle handle) {
  return (uint64_t)handle;
}

template <typename Handle>
Handle handleOf(const nnc_buffer &buffer) {
  return (Handle)buffer.handle; // NOLINT(performance-no-int-to-ptr)
}

/// For the APIs whose handles are addresses.
inline void checkAddress(const nnc_buffer &place) {
  if (place.handle % kBufferAlignment != 0)
    fail(NNC_INVALID_ARGUMENT, "its address is no multiple of ", kBufferAlignment);
}

/// For the APIs that know a buffer's size.
inline void checkInside(const nnc_buffer &place, uint64_t bytes) {
  if (place.offset > bytes || place.size > bytes - place.offset)
    fail(NNC_INVALID_ARGUMENT, "its ", place.size, " bytes from offset ", place.offset,
         " end beyond the buffer's ", bytes);
}

/// Memory that a kernel can bind: the model's own, or the host's.
class Region {
public:
  explicit Region(const nnc_buffer &place = {}) : place(place) {}
  virtual ~Region() = default;

  nnc_buffer place;
};

/// Copies and fills come after all submitted work, and have ended when they return.
class Buffer : public Region {
public:
  virtual void write(uint64_t offset, std::span<const std::byte> data) = 0;
  virtual void read(uint64_t offset, std::span<std::byte> data) = 0;
  virtual void fill(uint8_t byte) = 0;
};

/// What a driver tells of the code that it has made, in its own way of counting.
struct KernelStatistics {
  std::optional<uint64_t> registers;
  std::optional<uint64_t> spills;
  /// For each thread.
  std::optional<uint64_t> scratchBytes;
  std::optional<uint64_t> subgroupSize;
  std::optional<uint64_t> matrixInstructions;
};

class Kernel {
public:
  virtual ~Kernel() = default;
  /// It may tell more on a device that was opened to `inspect`.
  virtual KernelStatistics statistics() const { return {}; }
};

struct Launch {
  Kernel *kernel;
  std::vector<Region *> buffers;
  uint32_t workgroups;
  std::vector<int32_t> words;
};

/// Of whole, aligned words, between ranges of one size.
struct Copy {
  nnc_buffer from;
  nnc_buffer to;
};

/// Launches or copies in the form that the API replays fastest.
class Recording {
public:
  virtual ~Recording() = default;
  /// Queues them. Each sees all earlier writes.
  virtual void submit() = 0;
  /// Appends them to the host's commands, on an adopted device. It must not allocate or wait, nor
  /// change anything of the device's, which another thread may be using.
  virtual void encode(void *) {
    fail(NNC_INVALID_ARGUMENT, "this device takes no host's commands");
  }
};

/// Fills buffers while submitted work, which does not use them, still runs. This one is for
/// devices whose work has ended when `submit` returns.
class Uploader {
public:
  virtual ~Uploader() = default;
  /// Says that the work submitted so far may use the buffers of later writes.
  virtual void retire() {}
  /// Comes after the retired work and before all later work, and waits for no other. Nothing that
  /// matters follows the data in its buffer.
  virtual void write(Buffer &buffer, uint64_t offset, std::span<const std::byte> data) {
    buffer.write(offset, data);
  }
};

/// Used by one thread at a time. It outlives what it makes, which is destroyed only when idle.
class Device {
public:
  virtual ~Device() = default;
  /// `bytes` is a multiple of 16, and not 0.
  virtual std::unique_ptr<Buffer> allocate(uint64_t bytes) = 0;
  /// `place` is aligned, and has the size that kernels may use.
  virtual std::unique_ptr<Region> borrow(const nnc_buffer &place) {
    return std::make_unique<Region>(place);
  }
  virtual std::unique_ptr<Uploader> createUploader() { return std::make_unique<Uploader>(); }
  virtual std::unique_ptr<Kernel> load(const std::string &code, const KernelSpec &spec,
                                       const Requirements &requirements) = 0;
  /// Whether several threads may be in `load` at once.
  virtual bool loadsInParallel() const { return false; }
  virtual std::unique_ptr<Recording> record(std::span<const Launch> launches) = 0;
  virtual std::unique_ptr<Recording> recordCopies(std::span<const Copy> copies) = 0;
  /// Queues them on the host's stream and keeps nothing, where buffers are addresses.
  virtual void launch(std::span<const Launch>, void * /*stream*/) {
    fail(NNC_INVALID_ARGUMENT, "only cuda and cpu devices launch on the host's addresses");
  }
  virtual void wait() = 0;
};

/// What a host must enable on its device, as in nnc_needs_info.
struct Needs {
  std::vector<const char *> features;
  std::shared_ptr<const void> nativeFeatures;
  std::vector<const char *> extensions;
  std::vector<nnc_limit> limits;
};

/// A loaded API. The devices that it opens do not need it to stay.
class Driver {
public:
  virtual ~Driver() = default;
  virtual std::vector<DeviceFacts> devices() = 0;
  virtual std::unique_ptr<Device> open(size_t index) = 0;
  /// For a host's device, which meets the requirements.
  virtual Needs needs(const Requirements &, uint64_t /*largestBuffer*/) { return {}; }
};

struct DriverOptions {
  bool validate = false;
  /// Has the driver keep its kernels' statistics, for which it may have to pass its caches by.
  bool inspect = false;
  /// Makes the host's device the driver's only one, which `open` adopts. It outlives the driver.
  const nnc_host_desc *host = nullptr;
};

// These fail with the reason why the API is not there.
std::unique_ptr<Driver> loadCpuDriver(const DriverOptions &options);
std::unique_ptr<Driver> loadCudaDriver(const DriverOptions &options);
std::unique_ptr<Driver> loadMetalDriver(const DriverOptions &options);
std::unique_ptr<Driver> loadOpenClDriver(const DriverOptions &options);
std::unique_ptr<Driver> loadVulkanDriver(const DriverOptions &options);
std::unique_ptr<Driver> loadWebGpuDriver(const DriverOptions &options);

} // namespace nnc::runtime
