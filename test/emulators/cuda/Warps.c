// Runs the threads of a CUDA workgroup as fibers. The build compiles this to assembly, which
// becomes a part of every emulated kernel, so it calls no library and has no global variable.
//
// The `shared` block holds the kernel's shared arrays, a record for each thread, and their stacks.

#include "test/emulators/cuda/Warps.h"

#include <stdbool.h>
#include <stdint.h>

enum { kLanes = 32, kMostOperands = 10 };

typedef float Row __attribute__((ext_vector_type(8)));
typedef struct Thread Thread;
typedef void Body(void *const *bindings, uint32_t workgroup, uint32_t workgroups, void *shared,
                  const int32_t *words, Thread *thread, uint32_t id);

typedef struct {
  Body *body;
  void *const *bindings;
  uint32_t workgroup, workgroups;
  void *shared;
  const int32_t *words;
  Thread *threads;
  void *schedulerStack;
} Workgroup;

typedef union {
  uint32_t bits;
  float number;
  uint16_t halves[2];
  _Float16 f16[2];
} Register;

struct Thread {
  Register registers[kMostOperands];
  enum Meeting meeting;
  uintptr_t argument;
  /// Where in the kernel it has stopped.
  void *site;
  void *stack;
  Workgroup *group;
};
_Static_assert(sizeof(Thread) <= kThreadRecordBytes, "a thread's record must fit in its space");

//===--- Faults ---===//

static void print(const char *text, uint64_t bytes) {
  uint64_t call = 1; // write, to standard error
  __asm__ volatile("syscall"
                   : "+a"(call)
                   : "D"(2L), "S"(text), "d"(bytes)
                   : "rcx", "r11", "memory");
}

#define FAIL(text)                                                                                 \
  do {                                                                                             \
    static const char kLine[] = "emulated kernel: " text "\n";                                     \
    print(kLine, sizeof kLine - 1);                                                                \
    __builtin_trap();                                                                              \
  } while (false)

void nncCheckAlignment(uintptr_t address, uint64_t bytes) {
  if (address & (bytes - 1))
    FAIL("an access is not aligned to its size");
}

void nncCheckShared(uintptr_t address, uint64_t bytes, uintptr_t array, uint64_t arrayBytes) {
  if (address < array || address - array + bytes > arrayBytes)
    FAIL("an access is outside its shared array");
  nncCheckAlignment(address, bytes);
}

//===--- What a warp does together ---===//
// As in the PTX manual, lane l has the group l / 4 and the place l % 4 in it.

static void shuffle(Thread *warp) {
  for (uint32_t lane = 0; lane < kLanes; ++lane)
    warp[lane].registers[1] = warp[(lane ^ warp[lane].argument) % kLanes].registers[0];
  for (uint32_t lane = 0; lane < kLanes; ++lane)
    warp[lane].registers[0] = warp[lane].registers[1];
}

static inline float element(Register from, int half, enum Meeting type) {
  if (type == kMeetMmaF16)
    return from.f16[half];
  Register wide = {type == kMeetMmaBf16 ? (uint32_t)from.halves[half] << 16 : from.bits & ~0x1fffU};
  return wide.number;
}

/// A register holds `packed` neighbours along k. Registers 0 to 3 hold `a`: the odd ones for the
/// lower 8 rows, and the last two for the second half of k. Registers 4 and 5 hold the halves of k
/// in a column of `b`. Registers 6 to 9 hold two neighbours in an upper and in a lower row of `c`.
__attribute__((always_inline)) static inline void multiply(Thread *warp, enum Meeting type) {
  const int packed = type == kMeetMmaTf32 ? 1 : 2, depth = 8 * packed;
  float a[16][16];
  union {
    Row row;
    float at[8];
  } b[16], c[16];
  for (int lane = 0; lane < kLanes; ++lane) {
    const Register *in = warp[lane].registers;
    int group = lane / 4, place = lane % 4;
    for (int side = 0; side < 2; ++side)
      for (int half = 0; half < packed; ++half) {
        int k = side * depth / 2 + place * packed + half;
        a[group][k] = element(in[2 * side], half, type);
        a[group + 8][k] = element(in[2 * side + 1], half, type);
        b[k].at[group] = element(in[4 + side], half, type);
      }
    for (int i = 0; i < 4; ++i)
      c[group + i / 2 * 8].at[2 * place + i % 2] = in[6 + i].number;
  }
  for (int row = 0; row < 16; ++row)
    for (int k = 0; k < depth; ++k)
      c[row].row += a[row][k] * b[k].row;
  for (int lane = 0; lane < kLanes; ++lane)
    for (int i = 0; i < 4; ++i)
      warp[lane].registers[i].number = c[lane / 4 + i / 2 * 8].at[lane % 4 * 2 + i % 2];
}

static uint16_t *fragmentElement(Thread *warp, int block, int row, int col) {
  return (uint16_t *)warp[8 * block + row].argument + col;
}

/// In each block a lane has two neighbours in the row of its group or, if transposed, that column.
static void moveFragments(Thread *warp, enum Meeting move) {
  for (int lane = 0; lane < kLanes; ++lane)
    for (int block = 0; block < 4; ++block)
      for (int half = 0; half < 2; ++half) {
        int group = lane / 4, along = lane % 4 * 2 + half;
        uint16_t *held = &warp[lane].registers[block].halves[half];
        if (move == kMeetStoreFragments)
          *fragmentElement(warp, block, group, along) = *held;
        else if (move == kMeetLoadFragments)
          *held = *fragmentElement(warp, block, group, along);
        else
          *held = *fragmentElement(warp, block, along, group);
      }
}

//===--- Fibers ---===//

enum { kSavedRegisters = 6 };

/// Leaves this stack in `*from`, and goes on where `to` was left. A fresh stack starts a function
/// with `thread` as its argument.
__attribute__((naked, noinline)) static void switchStacks(Thread *thread, void **from, void *to) {
  __asm__("push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
          "mov %rsp, (%rsi); mov %rdx, %rsp\n"
          "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret");
}

__attribute__((noinline)) void nncMeet(Thread *thread, enum Meeting meeting, uintptr_t argument) {
  thread->meeting = meeting;
  thread->argument = argument;
  thread->site = __builtin_return_address(0);
  switchStacks(thread, &thread->stack, thread->group->schedulerStack);
}

static void resume(Thread *thread) {
  switchStacks(thread, &thread->group->schedulerStack, thread->stack);
}

static void runThread(Thread *thread) {
  Workgroup *group = thread->group;
  group->body(group->bindings, group->workgroup, group->workgroups, group->shared, group->words,
              thread, thread - group->threads);
  nncMeet(thread, kMeetEnd, 0);
}

static void prepare(Thread *thread, Workgroup *group, char *stackTop) {
  void **stack = (void **)stackTop;
  *--stack = 0; // In the place of a return address.
  *--stack = (void *)runThread;
  thread->stack = stack - kSavedRegisters;
  thread->group = group;
  thread->meeting = kMeetBarrier;
}

/// Runs a warp until it is at a barrier or the end.
static void runWarp(Thread *warp, uint32_t lanes) {
  while (true) {
    for (uint32_t lane = 0; lane < lanes; ++lane) {
      resume(&warp[lane]);
      if (warp[lane].site != warp->site)
        FAIL("the lanes of a warp wait at different ops");
    }
    enum Meeting meeting = warp->meeting;
    if (meeting == kMeetBarrier || meeting == kMeetEnd)
      return;
    if (lanes != kLanes)
      FAIL("an op needs a whole warp");
    if (meeting == kMeetShuffle)
      shuffle(warp);
    else if (meeting == kMeetMmaF16)
      multiply(warp, kMeetMmaF16);
    else if (meeting == kMeetMmaBf16)
      multiply(warp, kMeetMmaBf16);
    else if (meeting == kMeetMmaTf32)
      multiply(warp, kMeetMmaTf32);
    else
      moveFragments(warp, meeting);
  }
}

/// For each thread; a multiple of 16.
__attribute__((visibility("hidden"))) extern const uint64_t nncStackBytes;

void nncRunWorkgroup(void *const *bindings, uint32_t workgroup, uint32_t workgroups, char *shared,
                     const int32_t *words, Body *body, uint32_t threadCount, uint64_t arrayBytes) {
  // All ones is a NaN of every float type.
  for (uint64_t word = 0; word < arrayBytes / sizeof(uint64_t); ++word)
    ((uint64_t *)shared)[word] = UINT64_MAX;

  Thread *threads = (Thread *)(shared + arrayBytes);
  Workgroup group = {body, bindings, workgroup, workgroups, shared, words, threads};
  char *stacks = (char *)threads + threadCount * kThreadRecordBytes;
  for (uint32_t id = 0; id < threadCount; ++id)
    prepare(&threads[id], &group, stacks + (id + 1) * nncStackBytes);

  // Each warp runs alone from one barrier to the next, so that a missing barrier shows. They take
  // turns to be first, so that it shows whichever of them writes.
  uint32_t warps = (threadCount + kLanes - 1) / kLanes;
  for (bool backward = workgroup % 2; threads->meeting != kMeetEnd; backward = !backward) {
    for (uint32_t turn = 0; turn < warps; ++turn) {
      uint32_t first = (backward ? warps - 1 - turn : turn) * kLanes;
      runWarp(threads + first, threadCount - first < kLanes ? threadCount - first : kLanes);
    }
    for (uint32_t id = 0; id < threadCount; id += kLanes)
      if (threads[id].site != threads->site)
        FAIL("the warps of a workgroup wait at different barriers");
  }
}
