// The CPU back end: a workgroup is a call of a function, on a thread of the pool.
#include "runtime/core/HostMemory.h"
#include "runtime/cpu/ElfObject.h"
#include "runtime/cpu/ThreadPool.h"

#include <algorithm>
#include <fstream>
#include <sched.h>
#include <sys/mman.h>
#include <thread>

namespace nnc::runtime::cpu {
namespace {

/// Pages of its own, so it is aligned for any vector and shares no cache line.
class Memory final : public HostBuffer {
public:
  explicit Memory(uint64_t bytes) {
    void *pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
      fail(NNC_OUT_OF_MEMORY, "out of memory");
    place = {.handle = toHandle(pages), .size = bytes};
  }
  Memory(const Memory &) = delete;
  Memory &operator=(const Memory &) = delete;
  ~Memory() override { munmap(addressOf(place), place.size); }
};

using KernelFunction = void(void *const *bindings, uint32_t workgroup, uint32_t workgroups,
                            void *shared, const int32_t *words);

struct CpuKernel final : Kernel {
  CpuKernel(const std::string &code, const std::string &symbol) : object(code, symbol) {}

  ElfObject object;
};

struct Call {
  KernelFunction *function;
  std::vector<void *> bindings;
  uint32_t workgroups;
  std::vector<int32_t> words;
};

class CpuDevice final : public Device {
public:
  explicit CpuDevice(unsigned threads) : pool(threads), shared(threads) {}

  std::unique_ptr<Buffer> allocate(uint64_t bytes) override {
    return std::make_unique<Memory>(bytes);
  }

  std::unique_ptr<Region> borrow(const nnc_buffer &place) override {
    checkAddress(place);
    return Device::borrow(place);
  }

  std::unique_ptr<Kernel> load(const std::string &code, const KernelSpec &spec,
                               const Requirements &) override {
    for (std::unique_ptr<Memory> &memory : shared)
      if (!memory || memory->place.size < spec.sharedBytes)
        memory = std::make_unique<Memory>(std::max(spec.sharedBytes, 1U));
    return std::make_unique<CpuKernel>(code, spec.symbol);
  }

  std::unique_ptr<Recording> record(std::span<const Launch> launches) override;

  std::unique_ptr<Recording> recordCopies(std::span<const Copy> copies) override {
    return std::make_unique<HostCopies>(copies);
  }

  /// Submitting has waited already.
  void wait() override {}

  void run(std::span<const Call> calls) {
    pool.lead([&] {
      for (const Call &call : calls)
        pool.share(call.workgroups, [&](uint32_t workgroup, unsigned thread) {
          call.function(call.bindings.data(), workgroup, call.workgroups,
                        addressOf(shared[thread]->place), call.words.data());
        });
    });
  }

private:
  ThreadPool pool;
  /// For each thread, enough for any loaded kernel.
  std::vector<std::unique_ptr<Memory>> shared;
};

struct CallList final : Recording {
  explicit CallList(CpuDevice &device) : device(device) {}
  void submit() override { device.run(calls); }

  CpuDevice &device;
  std::vector<Call> calls;
};

std::unique_ptr<Recording> CpuDevice::record(std::span<const Launch> launches) {
  auto list = std::make_unique<CallList>(*this);
  for (const Launch &launch : launches) {
    void *function = static_cast<CpuKernel *>(launch.kernel)->object.function();
    Call call{.function = reinterpret_cast<KernelFunction *>(function),
              .workgroups = launch.workgroups,
              .words = launch.words};
    for (Region *buffer : launch.buffers)
      call.bindings.push_back(addressOf(buffer->place));
    list->calls.push_back(std::move(call));
  }
  return list;
}

unsigned usableCores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof(cores), &cores) == 0)
    return CPU_COUNT(&cores);
  return std::max(std::thread::hardware_concurrency(), 1U);
}

std::string processorName() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);)
    if (size_t colon = line.find(": "); line.starts_with("model name") && colon != line.npos)
      return line.substr(colon + 2);
  return "CPU";
}

void describeInstructions(DeviceFacts &facts) {
#ifdef __x86_64__
  facts.architecture = "x86_64";
  // The built-in takes only a literal.
#define NNC_FEATURE(name) std::pair(name, __builtin_cpu_supports(name) != 0)
  std::pair<const char *, bool> features[] = {
      NNC_FEATURE("sse2"),     NNC_FEATURE("sse3"),      NNC_FEATURE("ssse3"),
      NNC_FEATURE("sse4.1"),   NNC_FEATURE("sse4.2"),    NNC_FEATURE("popcnt"),
      NNC_FEATURE("avx"),      NNC_FEATURE("avx2"),      NNC_FEATURE("fma"),
      NNC_FEATURE("f16c"),     NNC_FEATURE("bmi"),       NNC_FEATURE("bmi2"),
      NNC_FEATURE("lzcnt"),    NNC_FEATURE("movbe"),     NNC_FEATURE("avx512f"),
      NNC_FEATURE("avx512vl"), NNC_FEATURE("avx512bw"),  NNC_FEATURE("avx512dq"),
      NNC_FEATURE("avx512cd"), NNC_FEATURE("avx512bf16")};
#undef NNC_FEATURE
  for (auto [name, present] : features)
    if (present)
      facts.cpuFeatures.emplace_back(name);
#else
  fail(NNC_NO_DEVICE, "CPU kernels run only on x86-64");
#endif
}

class CpuDriver final : public Driver {
public:
  std::vector<DeviceFacts> devices() override {
    DeviceFacts facts{.name = processorName(), .kind = NNC_DEVICE_CPU, .units = usableCores()};
    describeInstructions(facts);
    return {facts};
  }

  std::unique_ptr<Device> open(size_t) override {
    return std::make_unique<CpuDevice>(usableCores());
  }
};

} // namespace
} // namespace nnc::runtime::cpu

std::unique_ptr<nnc::runtime::Driver> nnc::runtime::loadCpuDriver(const DriverOptions &options) {
  if (options.host)
    fail(NNC_INVALID_ARGUMENT, "there is nothing to adopt; call nnc_device_open");
  return std::make_unique<cpu::CpuDriver>();
}
