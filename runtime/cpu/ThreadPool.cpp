#include "runtime/cpu/ThreadPool.h"

#include "runtime/core/Error.h"
#include "runtime/cpu/Machine.h"

#include <memory>

namespace nnc::runtime::cpu {
namespace {

/// Kernels keep tiles on the stack. Only the pages that they touch take memory.
constexpr size_t kStackBytes = size_t{64} << 20;
/// Some tens of microseconds: longer than the gap between two launches, and about what sleeping and
/// waking would cost.
constexpr int kSpins = 2000;

template <typename Condition>
bool spinUntil(Condition &&condition) {
  for (int spin = 0; spin < kSpins; ++spin) {
    if (condition())
      return true;
    pauseBriefly();
  }
  return false;
}

} // namespace

ThreadPool::ThreadPool(unsigned count) {
  threads.reserve(count);
  // Fewer threads than were asked for compute the same.
  while (threads.size() < count && start(threads.size())) {
  }
  if (threads.empty())
    fail(NNC_DEVICE_FAILED, "cannot start a thread");
}

bool ThreadPool::start(unsigned thread) {
  using Start = std::pair<ThreadPool *, unsigned>;
  auto run = [](void *argument) -> void * {
    auto [pool, thread] = *std::unique_ptr<Start>(static_cast<Start *>(argument));
    thread == 0 ? pool->runLeader() : pool->runHelper(thread);
    return nullptr;
  };
  auto *argument = new Start(this, thread);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  pthread_t handle;
  bool started = pthread_create(&handle, &attributes, run, argument) == 0;
  pthread_attr_destroy(&attributes);
  if (started)
    threads.push_back(handle);
  else
    delete argument;
  return started;
}

void ThreadPool::stop() {
  {
    std::scoped_lock lock(mutex);
    stopping = true;
  }
  changed.notify_all();
  unclaimed = kStop;
  unclaimed.notify_all();
  for (pthread_t thread : threads)
    pthread_join(thread, nullptr);
}

void ThreadPool::lead(const std::function<void()> &job) {
  std::unique_lock lock(mutex);
  currentJob = &job;
  changed.notify_all();
  changed.wait(lock, [&] { return !currentJob; });
}

void ThreadPool::share(uint32_t count, const Work &work) {
  currentWork = &work;
  items = count;
  unfinished = count;
  unclaimed = static_cast<int32_t>(count);
  unclaimed.notify_all();
  takeItems(0);
  if (!spinUntil([&] { return unfinished == 0; }))
    while (uint32_t left = unfinished)
      unfinished.wait(left);
}

void ThreadPool::runLeader() {
  std::unique_lock lock(mutex);
  while (true) {
    changed.wait(lock, [&] { return currentJob || stopping; });
    if (stopping)
      return;
    (*currentJob)();
    currentJob = nullptr;
    changed.notify_all();
  }
}

void ThreadPool::runHelper(unsigned thread) {
  while (unclaimed != kStop) {
    takeItems(thread);
    if (!spinUntil([&] { return unclaimed != 0; }))
      unclaimed.wait(0);
  }
}

void ThreadPool::takeItems(unsigned thread) {
  for (int32_t left = unclaimed; left > 0; left = unclaimed) {
    if (!unclaimed.compare_exchange_weak(left, left - 1))
      continue;
    (*currentWork)(items - left, thread);
    if (--unfinished == 0)
      unfinished.notify_one();
  }
}

} // namespace nnc::runtime::cpu
