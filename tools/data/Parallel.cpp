#include "tools/data/Parallel.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <map>
#include <thread>
#include <vector>

namespace nnc::runtime {

size_t countCores() { return std::max(std::thread::hardware_concurrency(), 1U); }

void inParallel(size_t count, const std::function<void(size_t)> &action) {
  std::atomic<size_t> next = 0;
  std::mutex mutex;
  std::map<size_t, std::exception_ptr> failures;
  auto work = [&] {
    for (size_t i = next++; i < count; i = next++) {
      try {
        action(i);
      } catch (...) {
        next = count;
        std::scoped_lock lock(mutex);
        failures[i] = std::current_exception();
      }
    }
  };
  std::vector<std::future<void>> helpers;
  while (helpers.size() + 1 < std::min(countCores(), count))
    helpers.push_back(std::async(std::launch::async, work));
  work();
  helpers.clear();
  if (!failures.empty())
    std::rethrow_exception(failures.begin()->second);
}

} // namespace nnc::runtime
