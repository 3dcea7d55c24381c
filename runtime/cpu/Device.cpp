// The CPU back end: a workgroup is a call of a function, on a thread of the pool.
#include "runtime/core/HostMemory.h"
#include "runtime/cpu/ElfObject.h"
#include "runtime/cpu/Machine.h"
#include "runtime/cpu/ThreadPool.h"
#include "runtime/system/Pages.h"
#include "runtime/system/Processor.h"

#include <algorithm>
#include <chrono>

namespace nnc::runtime::cpu {
namespace {

/// Pages of its own, so it is aligned for any vector and shares no cache line.
class Memory final : public HostBuffer {
public:
  explicit Memory(uint64_t bytes) : pages(bytes) {
    place = {.handle = toHandle(pages.data()), .size = bytes};
  }

private:
  system::Pages pages;
};

using KernelFunction = void NNC_SYSTEM_V_ABI(void *const *bindings, uint32_t workgroup,
                                             uint32_t workgroups, void *shared,
                                             const int32_t *words);

struct CpuKernel final : Kernel {
  CpuKernel(const std::string &code, const std::string &symbol) : object(code, symbol) {}

  ElfObject object;
};

struct Call {
  KernelFunction *function;
  std::vector<void *> bindings;
  uint32_t workgroups;
  std::vector<int32_t> words;
  /// When last timed, it was too little work to share among threads.
  bool brief = false;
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

  void launch(std::span<const Launch> launches, void *) override { record(launches)->submit(); }

  /// Submitting has waited already.
  void wait() override {}

  void run(std::span<Call> calls, bool timed) {
    pool.lead([&] {
      for (Call &call : calls)
        run(call, timed);
    });
  }

private:
  /// Workgroups are independent, so which threads run them does not change the result.
  void run(Call &call, bool timed) {
    // Another core takes about this long to join in, and to fetch what the last launch wrote.
    constexpr std::chrono::microseconds kBrief{4};
    using Clock = std::chrono::steady_clock;
    auto work = [&](uint32_t workgroup, unsigned thread) {
      bool measures = timed && workgroup == 0;
      Clock::time_point start = measures ? Clock::now() : Clock::time_point();
      call.function(call.bindings.data(), workgroup, call.workgroups,
                    addressOf(shared[thread]->place), call.words.data());
      if (measures)
        call.brief = (Clock::now() - start) * call.workgroups < kBrief;
    };
    if (!call.brief && call.workgroups > 1)
      return pool.share(call.workgroups, std::ref(work));
    for (uint32_t workgroup = 0; workgroup < call.workgroups; ++workgroup)
      work(workgroup, 0);
  }

  ThreadPool pool;
  /// For each thread, enough for any loaded kernel.
  std::vector<std::unique_ptr<Memory>> shared;
};

struct CallList final : Recording {
  explicit CallList(CpuDevice &device) : device(device) {}
  void submit() override {
    // The first run meets cold caches, and reading the clock is much of a brief launch.
    bool timed = submissions < 2 || submissions % 16 == 0;
    ++submissions;
    device.run(calls, timed);
  }

  CpuDevice &device;
  std::vector<Call> calls;
  uint64_t submissions = 0;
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

class CpuDriver final : public Driver {
public:
  std::vector<DeviceFacts> devices() override {
    DeviceFacts facts{
        .name = system::processorName(), .kind = NNC_DEVICE_CPU, .units = system::usableCores()};
    facts.bindsOverlaps = true;
    facts.architecture = Machine::host().architecture;
    facts.cpuFeatures = hostFeatures();
    return {facts};
  }

  std::unique_ptr<Device> open(size_t) override {
    return std::make_unique<CpuDevice>(system::usableCores());
  }
};

} // namespace
} // namespace nnc::runtime::cpu

std::unique_ptr<nnc::runtime::Driver> nnc::runtime::loadCpuDriver(const DriverOptions &options) {
  if (options.host)
    fail(NNC_INVALID_ARGUMENT, "there is nothing to adopt; call nnc_device_open");
  return std::make_unique<cpu::CpuDriver>();
}
