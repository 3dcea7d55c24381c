// Runs the threads of a threadgroup as fibers. Each goes as far as it can before the next starts,
// so a missing barrier gives a wrong result every time.
#pragma once

#include "test/emulators/metal/Thread.h"

#include <csetjmp>
#include <cstdint>
#include <deque>
#include <span>

namespace nnc::runtime::metal {

/// The threads of a SIMD-group: `NNC_METAL_SIMD_WIDTH`, by default Apple's.
uint32_t simdWidth();

/// Memory between two pages that fault, with its end at the second.
class GuardedMemory {
public:
  explicit GuardedMemory(size_t size);
  GuardedMemory(const GuardedMemory &) = delete;
  GuardedMemory &operator=(const GuardedMemory &) = delete;
  ~GuardedMemory();

  std::span<std::byte> bytes() const { return usable; }

private:
  std::span<std::byte> mapped, usable;
};

class Threadgroup {
public:
  using Body = void(NncThread *);

  /// `place` gives the buffers and the position in the grid. Fails if the threads wait for each
  /// other in different places.
  void run(Body *body, uint32_t threads, const NncThread &place);

private:
  enum class Stop : uint8_t { Barrier, Shuffle, End };

  /// It runs one thread after another, and is never left in the middle of one but by a failure.
  struct Fiber : NncThread {
    explicit Fiber(Threadgroup &owner);
    void pause(Stop why, unsigned where);
    bool stoppedLike(const Fiber &other) const { return stop == other.stop && line == other.line; }

    Threadgroup &owner;
    GuardedMemory stack;
    std::jmp_buf context{};
    Stop stop = Stop::End;
    unsigned line = 0;
    /// Of a shuffle.
    unsigned offered = 0, mask = 0, received = 0;
  };

  static void enter();
  void runSimdGroup(uint32_t first, uint32_t end);
  void checkSameStop(uint32_t first, uint32_t end);
  uint32_t inOrder(uint32_t position, uint32_t count) const;

  std::deque<Fiber> fibers;
  std::jmp_buf scheduler{};
  Body *currentBody = nullptr;
  /// Every other threadgroup runs its last thread first, as an order can hide a race.
  bool backwards = true;
};

} // namespace nnc::runtime::metal
