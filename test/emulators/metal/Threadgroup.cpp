// The checked `longjmp` refuses to go to another stack.
#undef _FORTIFY_SOURCE // NOLINT(clang-diagnostic-reserved-macro-identifier)

#include "test/emulators/metal/Threadgroup.h"

#include "runtime/metal/Driver.h"

#include <algorithm>
#include <cstdlib>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

namespace nnc::runtime::metal {
namespace {

/// Code that is not optimized keeps each value on the stack. Untouched pages take no memory.
constexpr size_t kStackBytes = size_t{1} << 20;

/// `makecontext` passes no pointer.
thread_local NncThread *starting;

/// `swapcontext` would make a system call each time.
[[gnu::noinline]] void switchTo(std::jmp_buf &next, std::jmp_buf &current) {
  if (_setjmp(current) == 0)
    _longjmp(next, 1);
}

} // namespace

uint32_t simdWidth() {
  static const uint32_t kWidth = [] {
    constexpr uint32_t kWidest = 128;
    const char *setting = std::getenv("NNC_METAL_SIMD_WIDTH");
    if (!setting || !*setting)
      return kSimdWidth;
    for (uint32_t width = 1; width <= kWidest; width *= 2)
      if (setting == std::to_string(width))
        return width;
    fail(NNC_INVALID_ARGUMENT, "NNC_METAL_SIMD_WIDTH must be a power of two up to ", kWidest,
         ", not '", setting, "'");
  }();
  return kWidth;
}

GuardedMemory::GuardedMemory(size_t size) {
  size_t page = sysconf(_SC_PAGESIZE), inner = (size + page - 1) / page * page;
  void *start = mmap(nullptr, inner + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED)
    fail(NNC_OUT_OF_MEMORY, "out of memory");
  mapped = {static_cast<std::byte *>(start), inner + 2 * page};
  usable = mapped.subspan(page, inner).last(size);
  if (mprotect(&mapped[page], inner, PROT_READ | PROT_WRITE) != 0) {
    munmap(mapped.data(), mapped.size());
    fail(NNC_OUT_OF_MEMORY, "out of memory");
  }
}

GuardedMemory::~GuardedMemory() { munmap(mapped.data(), mapped.size()); }

Threadgroup::Fiber::Fiber(Threadgroup &owner) : NncThread{}, owner(owner), stack(kStackBytes) {
  barrier = [](NncThread *self, unsigned line) {
    static_cast<Fiber *>(self)->pause(Stop::Barrier, line);
  };
  shuffleXor = [](NncThread *self, unsigned line, unsigned bits, unsigned mask) {
    auto *fiber = static_cast<Fiber *>(self);
    fiber->offered = bits;
    fiber->mask = mask;
    fiber->pause(Stop::Shuffle, line);
    return fiber->received;
  };
  ucontext_t start;
  getcontext(&start);
  start.uc_link = nullptr;
  start.uc_stack = {.ss_sp = stack.bytes().data(), .ss_size = kStackBytes};
  makecontext(&start, enter, 0);
  starting = this;
  if (_setjmp(owner.scheduler) == 0)
    setcontext(&start);
}

void Threadgroup::Fiber::pause(Stop why, unsigned where) {
  stop = why;
  line = where;
  switchTo(owner.scheduler, context);
}

void Threadgroup::enter() {
  auto *fiber = static_cast<Fiber *>(starting);
  while (true) {
    fiber->pause(Stop::End, 0);
    fiber->owner.currentBody(fiber);
  }
}

uint32_t Threadgroup::inOrder(uint32_t position, uint32_t count) const {
  return backwards ? count - 1 - position : position;
}

void Threadgroup::checkSameStop(uint32_t first, uint32_t end) {
  auto describe = [&](uint32_t index) {
    const Fiber &fiber = fibers[index];
    return fiber.stop == Stop::End ? concat("thread ", index, " has ended")
                                   : concat("thread ", index, " waits at line ", fiber.line);
  };
  for (uint32_t index = first; index < end; ++index) {
    if (fibers[index].stoppedLike(fibers[first]))
      continue;
    std::string message = describe(first) + ", but " + describe(index);
    fibers.clear();
    fail(NNC_DEVICE_FAILED, message);
  }
}

/// Runs some threads through their shuffles, up to a barrier or their end.
void Threadgroup::runSimdGroup(uint32_t first, uint32_t end) {
  while (true) {
    for (uint32_t lane = 0; lane < end - first; ++lane)
      switchTo(fibers[first + inOrder(lane, end - first)].context, scheduler);
    checkSameStop(first, end);
    if (fibers[first].stop != Stop::Shuffle)
      return;
    for (uint32_t index = first; index < end; ++index) {
      uint32_t partner = index ^ fibers[index].mask;
      fibers[index].received = partner >= first && partner < end ? fibers[partner].offered : ~0U;
    }
  }
}

void Threadgroup::run(Body *body, uint32_t threads, const NncThread &place) {
  currentBody = body;
  backwards = !backwards;
  while (fibers.size() < threads)
    fibers.emplace_back(*this);
  for (uint32_t index = 0; index < threads; ++index) {
    Fiber &fiber = fibers[index];
    fiber.buffers = place.buffers;
    fiber.index = index;
    fiber.group = place.group;
    fiber.groups = place.groups;
  }
  uint32_t width = simdWidth(), simdGroups = (threads + width - 1) / width;
  do {
    for (uint32_t position = 0; position < simdGroups; ++position) {
      uint32_t first = inOrder(position, simdGroups) * width;
      runSimdGroup(first, std::min(first + width, threads));
    }
    checkSameStop(0, threads);
  } while (fibers.front().stop != Stop::End);
}

} // namespace nnc::runtime::metal
